package approval

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/display/jsonview"
)

// These keep the list quick to load whatever agents put in the queue.
const (
	maxListed     = 50       // requests in each section
	maxListedSize = 16 << 10 // a larger request is shown only on a page of its own
	maxShown      = 200      // cards that an open page may ask about
)

// A view is what the template shows: a problem, one request, or the list.
type view struct {
	Approver string
	Problem  string
	Single   *card
	// Drafts are the notes typed in other requests, by id, on their way back to the list.
	Drafts map[string]string

	Waiting, Decided section
	// Settled are the requests that an open page shows, and that no longer wait.
	Settled []card
}

type section struct {
	Cards           []card
	Total, Unlisted int
}

func (s *section) add(c card) {
	if s.Total++; len(s.Cards) < maxListed {
		s.Cards = append(s.Cards, c)
	} else {
		s.Unlisted++
	}
}

// A card is a request, with its decision if it has one.
type card struct {
	Decision
	Live bool
	// Folded hides the arguments, and with them the buttons: nobody approves unseen.
	Folded bool
	Draft  string // the note typed so far
	now    time.Time
}

func viewOf(ctx context.Context, d approverQueue, query url.Values, drafts map[string]string) (view, error) {
	live, decisions, err := d.overview(ctx)
	if err != nil {
		return view{}, err
	}
	v, now, cards := view{Approver: d.approver}, d.queue.now(), map[string]card{}
	for _, decision := range decisions {
		cards[decision.ID] = card{Decision: decision, now: now}
	}
	for _, r := range live {
		c, decided := cards[r.ID]
		if !decided || r.Status != Pending { // It may have been decided between the two reads.
			c.Request = r
		}
		c.Live, c.now = true, now
		if cards[r.ID] = c; !decided {
			c.Folded, c.Draft = r.Size() > maxListedSize, drafts[r.ID]
			v.Waiting.add(c)
		}
	}

	if query.Has("id") || query.Has("decided") {
		c, ok := cards[cmp.Or(query.Get("id"), query.Get("decided"))]
		if !ok {
			return view{}, ErrNotFound
		}
		v.Single, v.Drafts = &c, drafts
		return v, nil
	}
	for _, decision := range decisions {
		v.Decided.add(cards[decision.ID])
	}
	shown := query["shown"]
	for _, id := range shown[:min(len(shown), maxShown)] {
		if c := cards[id]; c.Status != Pending {
			c.ID = id
			v.Settled = append(v.Settled, c)
		}
	}
	return v, nil
}

func (c card) Age() string  { return roughly(c.now.Sub(c.Created)) }
func (c card) Left() string { return roughly(c.Expires.Sub(c.now)) }
func (c card) When() string { return c.Decided.UTC().Format("2 Jan 15:04:05 UTC") }

func (c card) Withdrawable() bool { return c.Live && c.Status == Approved && c.Outcome == NotRun }

func (c card) Label() string {
	if c.Outcome == Withdrawn {
		return string(Withdrawn)
	}
	return string(c.Status)
}

// Fate says whether the call ran.
func (c card) Fate() string {
	switch {
	case c.Outcome == Ran:
		return "the call ran"
	case c.Withdrawable():
		return "not run yet"
	default:
		return "the call did not run"
	}
}

func roughly(d time.Duration) string {
	switch d = max(d, 0).Round(time.Second); {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	default:
		return fmt.Sprintf("%d h", d/time.Hour)
	}
}

// A passage is a stretch of the arguments. One with Lines is a single string, set
// apart so that its lines cannot pass for other arguments.
type passage struct {
	Lines bool
	Spans []jsonview.Span
}

// maxBreaks is the most line breaks in a row that are shown as such. More stay
// escapes, or they could push what follows out of sight.
const maxBreaks = 3

// layOut is [jsonview.JSON] with the line breaks of string values made real.
func layOut(arguments []byte) (passages []passage) {
	for spans := jsonview.JSON(arguments); len(spans) > 0; {
		isValue := spans[0].Kind == jsonview.String
		end := slices.IndexFunc(spans, func(s jsonview.Span) bool {
			return s.Kind != jsonview.Escape && (s.Kind == jsonview.String) != isValue
		})
		if end < 0 {
			end = len(spans)
		}
		p := passage{Spans: spans[:end]}
		if isValue {
			p = breakLines(p.Spans)
		}
		passages, spans = append(passages, p), spans[end:]
	}
	return passages
}

func breakLines(spans []jsonview.Span) (p passage) {
	breaks := 0 // since the last text that can be seen
	for _, span := range spans {
		if span.Kind != jsonview.Escape && strings.TrimSpace(span.Text) != "" {
			breaks = 0
		}
		for ; span.Kind == jsonview.Escape && breaks < maxBreaks; breaks++ {
			before, after, found := strings.Cut(span.Text, `\n`)
			if !found {
				break
			}
			p.Spans = append(p.Spans, jsonview.Span{Kind: jsonview.Escape, Text: before}, jsonview.Span{Kind: "break", Text: "\n"})
			p.Lines, span.Text = true, after
		}
		p.Spans = append(p.Spans, span)
	}
	p.Spans = slices.DeleteFunc(p.Spans, func(s jsonview.Span) bool { return s.Text == "" })
	return p
}
