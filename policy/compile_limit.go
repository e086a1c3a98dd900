package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/ratelimit"
)

func newCounter(family, name, scope string, window ratelimit.Window) counter {
	scope = cmp.Or(scope, "grant")
	return counter{kind: family + "/" + scope, name: storable(name), scope: scope, window: window}
}

// storable returns text, or its digest if it is too long for every key to hold.
func storable(text string) string {
	if len(text) > maxStoredText {
		return digestOf([]byte(text))
	}
	return text
}

func (b *ruleBuilder) limits(source *Rule, place string) (limits []*limit) {
	for i := range source.Limits {
		limits = append(limits, b.limit(b.rule.pointer+"/limits/"+strconv.Itoa(i), "limit", &source.Limits[i]))
	}
	if r := source.RateLimit; r != nil {
		private := Limit{Counter: place, Max: r.Max, Window: r.Window, Scope: cmp.Or(r.Scope, "session"), OnDeny: r.OnDeny}
		limits = append(limits, b.limit(b.rule.pointer+"/rate_limit", "rate_limit", &private))
	}
	return limits
}

func (b *ruleBuilder) limit(pointer, family string, source *Limit) *limit {
	window, period := b.window(pointer, source.Window, source.Align == "calendar")
	l := &limit{
		counter:   newCounter(family, source.Counter, source.Scope, window),
		max:       b.amount(pointer, "max", source.Max),
		increment: ratelimit.Unit,
		refund:    source.Refund == "on_error",
		pointer:   pointer,
		onDeny:    source.OnDeny,
		period:    period,
	}
	if len(source.When) > 0 {
		l.when = &entry{conditions: b.conditionList(pointer, "/when/", source.When), pointer: pointer + "/when"}
	}
	if source.Per != "" {
		if l.per = b.perPath(pointer+"/per", source.Per); l.per != nil {
			l.perText = storable(l.per.String())
			if l.per.Root == jsonpath.Tool { // a prompt can have the name of a tool
				l.perText = b.kind.noun()
			}
		}
	}
	if source.MaxFrom != "" {
		l.maxFrom = b.maxPath(pointer+"/max_from", source.MaxFrom)
	}
	if source.Increment != "" {
		l.increment = b.amount(pointer, "increment", source.Increment)
	}
	if source.IncrementFrom != "" {
		l.incrementFrom = b.costPath(pointer+"/increment_from", source.IncrementFrom)
	}
	if source.Increment != "" && source.IncrementFrom != "" {
		b.report(pointer+"/increment_from", `a limit takes "increment" or "increment_from", not both`)
	}
	return l
}

func (b *ruleBuilder) maxPath(pointer, text string) *jsonpath.Path {
	path := b.path(pointer, text)
	if path != nil && (path.Root != jsonpath.Claims && path.Root != jsonpath.Facts || path.Many() || len(path.Steps) == 0) {
		b.report(pointer, fmt.Sprintf("max_from must name one number among the claims or the facts, such as caller.claims.quota, and %q does not", text))
	}
	return path
}

func (b *ruleBuilder) perPath(pointer, text string) *jsonpath.Path {
	path := b.path(pointer, text)
	if path == nil {
		return nil
	}
	if path.Many() || path.Root == jsonpath.History || !path.CanBeScalar() {
		b.report(pointer, fmt.Sprintf("per must name one string or number, such as args.repo, caller.claims.org or tool, and %q does not", text))
	}
	return path
}

// numberIn reads text if it is a JSON number.
func numberIn(text string) (n decimal.Number, ok bool) {
	if text == "" || text != strings.TrimSpace(text) || !strings.ContainsAny(text[:1], "-0123456789") || !json.Valid([]byte(text)) {
		return n, false
	}
	return decimal.Parse([]byte(text)), true
}

func (c *compiler) amount(owner, field string, text json.Number) ratelimit.Amount {
	n, ok := numberIn(string(text))
	amount, exact := n.Scale(amountPlaces, int64(ratelimit.MaxAmount))
	if !ok || !exact || n.Sign() < 0 {
		c.report(owner+"/"+field, field+" must be a number from 0 to 900,000,000,000, with at most four decimals")
	}
	return ratelimit.Amount(amount)
}

// window compiles the window of a limit or a history, and puts it into words.
func (c *compiler) window(owner string, source Window, calendar bool) (window ratelimit.Window, words string) {
	text, pointer := string(source), owner+"/window"
	var names []string
	for period := ratelimit.Second; period <= ratelimit.Month; period++ {
		switch names = append(names, period.String()); {
		case text != period.String():
		case calendar:
			return ratelimit.Calendar(period), "calendar " + text
		case period == ratelimit.Month:
			c.report(pointer, `months differ in length, so "month" is only for a limit with "align": "calendar"; "30d" is a window that slides`)
			return window, ""
		default:
			return ratelimit.Sliding(ratelimit.Calendar(period).Length()), text
		}
	}
	switch length, ok := lengthOf(text); {
	case !ok:
		c.report(pointer, fmt.Sprintf(`%s is not a window: use second, minute, hour, day, week, a number of seconds or a duration such as "15m"%s`,
			document.Quote(text), match.Hint(text, names)))
	case calendar:
		c.report(pointer, "a calendar window must be one of "+strings.Join(names, ", "))
	case length < time.Second || length > ratelimit.MaxWindow:
		c.report(pointer, "a window must be from 1 second to 366 days")
	default:
		window = ratelimit.Sliding(length)
	}
	return window, window.String()
}

// lengthOf reads a number of seconds, a number of days such as "30d", or a Go
// duration. A length that is too long for a window may be cut to one that still is.
func lengthOf(text string) (length time.Duration, ok bool) {
	const day, nanosecondPlaces = 24 * time.Hour, 9
	if seconds, ok := numberIn(text); ok {
		size, _ := seconds.Scale(nanosecondPlaces, int64(ratelimit.MaxWindow))
		return time.Duration(size * int64(seconds.Sign())), true
	}
	if count, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(count, 10, 16)
		return time.Duration(days) * day, err == nil
	}
	length, err := time.ParseDuration(text)
	return length, err == nil
}

func (b *ruleBuilder) throttle(source *Throttle, place string) *Bucket {
	if source == nil {
		return nil
	}
	pointer := b.rule.pointer + "/throttle"
	perSecond, err := source.PerSecond.Float64()
	if err != nil || perSecond <= 0 {
		b.report(pointer+"/per_second", "per_second must be a number above 0")
	}
	n, ok := numberIn(string(source.Burst))
	burst, whole := n.Scale(0, math.MaxInt32)
	if !ok || !whole || n.Sign() <= 0 {
		b.report(pointer+"/burst", "burst must be a whole number from 1 to 2,147,483,647")
	}
	// Two restrictions can list the same tools, and each needs its own bucket.
	name := storable(place)
	if b.throttles[name]++; b.throttles[name] > 1 {
		name += "#" + strconv.Itoa(b.throttles[name])
	}
	b.policy.hasThrottles = true
	return &Bucket{Name: name, Rule: pointer, Rate: ratelimit.Rate{PerSecond: perSecond, Burst: int(burst)}}
}
