package mcpmw

import (
	"math"
	"net/http"

	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	envelopeAllowance  = 64 << 10 // what a message may hold beyond its arguments
	defaultReplyBytes  = 64 << 20
	defaultMaxInFlight = 1024
	defaultMaxSessions = 10_000
)

func (g *Guard) wireDefaults() relay.Config {
	return relay.Config{
		MessageBytes: min(g.maxArgumentBytes, math.MaxInt-envelopeAllowance) + envelopeAllowance,
		ReplyBytes:   defaultReplyBytes,
		InFlight:     defaultMaxInFlight,
		Sessions:     defaultMaxSessions,
	}
}

// An HTTPOption configures [Guard.HTTP].
type HTTPOption interface{ applyHTTP(*relay.Config) }

// A StdioOption configures [Guard.Stdio].
type StdioOption interface{ applyStdio(*relay.Config) }

// A WireOption configures either [Guard.HTTP] or [Guard.Stdio].
type WireOption interface {
	HTTPOption
	StdioOption
}

type wireOption func(*relay.Config)

func (o wireOption) applyHTTP(c *relay.Config)  { o(c) }
func (o wireOption) applyStdio(c *relay.Config) { o(c) }

// WithHTTPCaller says who sent a request; without it all share the anonymous
// grant. identify runs for every request and must rely only on what has been
// verified. If it fails, the request gets HTTP 401 and goes no further.
//
// An empty Session is filled in with the request's session id, provided that
// this handler saw the server give that id to the same grant.
//
// It panics if identify is nil.
func WithHTTPCaller(identify func(*http.Request) (policy.Caller, error)) HTTPOption {
	mustBeGiven("WithHTTPCaller", identify != nil)
	return wireOption(func(c *relay.Config) { c.HTTPCaller = identify })
}

// WithStdioCaller says who the client is. The default is the anonymous grant.
func WithStdioCaller(caller policy.Caller) StdioOption {
	return wireOption(func(c *relay.Config) { c.StdioCaller = caller })
}

// WithMaxMessageBytes limits a message from the client. The default is 64 KiB
// more than [WithMaxArgumentBytes] allows. It panics unless n is positive.
func WithMaxMessageBytes(n int) WireOption {
	mustBePositive("WithMaxMessageBytes", n)
	return wireOption(func(c *relay.Config) { c.MessageBytes = n })
}

// WithMaxReplyBytes limits a message from the server, after decompression and
// with its event framing. The default is 64 MiB. It panics unless n is positive.
func WithMaxReplyBytes(n int) WireOption {
	mustBePositive("WithMaxReplyBytes", n)
	return wireOption(func(c *relay.Config) { c.ReplyBytes = n })
}

// WithMaxInFlight limits the unanswered tool calls of a stdio connection, or of
// one grant over HTTP; half of them may be waiting for an approval. Over stdio
// the same number of other requests may be open. The default is 1,024. It
// panics unless n is positive.
func WithMaxInFlight(n int) WireOption {
	mustBePositive("WithMaxInFlight", n)
	return wireOption(func(c *relay.Config) { c.InFlight = n })
}

// WithMaxSessions limits how many sessions are remembered; those unused for the
// longest are forgotten first. A forgotten session still works, but is counted
// under its grant, cannot be asked for approval and earns no refunds. The
// default is 10,000. It panics unless n is positive.
//
// A grant that has over a tenth of the places loses one of its own sessions.
func WithMaxSessions(n int) HTTPOption {
	mustBePositive("WithMaxSessions", n)
	return wireOption(func(c *relay.Config) { c.Sessions = n })
}

func mustBeGiven(to string, given bool) {
	if !given {
		panic("mcpmw: " + to + " was given nil")
	}
}

func mustBePositive(option string, n int) {
	if n <= 0 {
		panic("mcpmw: " + option + " needs a positive number")
	}
}
