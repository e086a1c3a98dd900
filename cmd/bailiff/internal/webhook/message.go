package webhook

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

// The agent chose most of a request, so what is sent of it is bounded.
const (
	maxArguments = 64 << 10
	maxField     = 2000 // characters
	maxName      = 80   // characters, in the text
)

// A message is the body of a delivery.
type message struct {
	ID      string             `json:"id"`
	Event   approval.EventType `json:"event"`
	Time    time.Time          `json:"time"`
	By      string             `json:"by,omitempty"`
	Link    string             `json:"link"`
	Request sentRequest        `json:"request"`

	// These are for Slack, which must not fetch the link.
	Text        string `json:"text"`
	UnfurlLinks bool   `json:"unfurl_links"`
}

// A sentRequest has fields that stand in for some of the request's.
type sentRequest struct {
	approval.Request
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Tool      string          `json:"tool,omitempty"`
	Reason    string          `json:"reason,omitempty"`
	Digest    string          `json:"digest,omitempty"` // Never set: arguments that can be guessed could be checked against it.
}

func (s *Sender) encode(id string, e approval.Event) ([]byte, error) {
	r := s.sent(e.Request)
	link := s.config.Page + "?id=" + url.QueryEscape(r.ID)

	call := "a call to " + quoted(r.Tool)
	if isForResource(e.Request) {
		call = "a request for a resource"
	}
	call += fmt.Sprintf(" by %s on %s", quoted(cmp.Or(r.Grant, "anonymous")), quoted(r.Server))
	text := "Approval is needed for " + call
	switch e.Type {
	case approval.EventApproved, approval.EventDenied:
		text = fmt.Sprintf("%s %s %s", quoted(e.By), e.Type, call)
	case approval.EventWithdrawn:
		text = fmt.Sprintf("%s withdrew the approval of %s", quoted(e.By), call)
	}
	text += fmt.Sprintf(". <%s|Open the request>", linkEscaper.Replace(link))
	return json.Marshal(message{ID: id, Event: e.Type, Time: e.Time, By: e.By, Link: link, Request: r, Text: text})
}

// sent leaves out the values unless they are wanted. A resource's URI is one, and
// a reason can quote the URI of a resource that was read before.
func (s *Sender) sent(request approval.Request) sentRequest {
	r := sentRequest{Request: request}
	r.Session = cut(request.Session, maxField)
	if s.config.Values || !isForResource(request) {
		r.Tool = cut(request.Tool, maxField)
	}
	if s.config.Values {
		r.Reason = cut(request.Reason, maxField)
		if len(request.Arguments) <= maxArguments {
			r.Arguments = request.Arguments
		}
	}
	return r
}

// isForResource goes by the rule, since only those of that section judge a resource.
func isForResource(r approval.Request) bool { return strings.HasPrefix(r.Rule, "/resources/") }

var (
	linkEscaper = strings.NewReplacer("&", "&amp;", "<", "%3C", ">", "%3E", "|", "%7C")
	// Slack makes links of bare addresses, even in code.
	nameEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "`", "'", ".", "[.]", ":", "[:]", "@", "[@]")
)

// quoted returns a name as Slack code, in which it can mention, link and format nothing.
func quoted(name string) string {
	visible := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return unicode.ReplacementChar
		}
		return r
	}, cut(name, maxName))
	return "`" + nameEscaper.Replace(cmp.Or(strings.TrimSpace(visible), "?")) + "`"
}

func cut(s string, characters int) string {
	if short := fmt.Sprintf("%.*s", characters, s); len(short) < len(s) {
		return short + "…"
	}
	return s
}
