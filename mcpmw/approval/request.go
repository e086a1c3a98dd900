// Package approval lets a person decide on a tool call that a policy will not
// allow by itself.
//
// A host with an approval system of its own supplies a [Func]. Any other can
// use a [Queue]: the call is refused at once, a person approves or denies it on
// the page that [Queue.Handler] serves, and the agent's retry then runs.
package approval

import (
	"context"
	"encoding/json"
	"errors"
	"time"
)

// A Request is a tool call that needs a person's decision.
type Request struct {
	// ID names the request. The agent is told it, so it is no secret.
	ID string `json:"id"`

	// Server, Grant and Session say who is calling, and where.
	Server  string `json:"server"`
	Grant   string `json:"grant"`
	Session string `json:"session"`

	// Scopes and Claims are what the host has verified of the caller. Only a
	// [Func] gets them, and must not modify them: a queue does not keep them.
	Scopes []string       `json:"-"`
	Claims map[string]any `json:"-"`

	// Tool and Arguments are the call, exactly as it would run. The agent
	// chose them: show them as text, and do not modify them.
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`

	// Digest binds the server, the grant, the tool and the arguments. Two
	// requests with one digest are the same call.
	Digest string `json:"digest"`

	// Rule is a JSON Pointer to the part of the policy that asks for approval,
	// and Reason says why it does.
	Rule   string `json:"rule"`
	Reason string `json:"reason"`

	// The request is live from Created until just before Expires. Deciding
	// moves Expires, once.
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires"`

	// Verdict is zero while Status is [Pending].
	Status  Status  `json:"status"`
	Verdict Verdict `json:"verdict,omitzero"`
}

// Size returns the bytes that r counts against a [Quota]: the length of its
// arguments and of the text that came with them. Deciding does not change it.
func (r Request) Size() int {
	return len(r.Server) + len(r.Grant) + len(r.Session) + len(r.Tool) + len(r.Arguments) +
		len(r.Digest) + len(r.Rule) + len(r.Reason)
}

// Status says whether a request has been decided, and how.
type Status string

// A request starts as Pending and changes at most once.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Denied   Status = "denied"
)

// A Verdict is a person's answer. The zero Verdict denies.
type Verdict struct {
	Approved bool `json:"approved"`
	// By names who decided, for the audit record.
	By string `json:"by"`
	// Note is the approver's optional comment. The agent is shown that of a
	// denial, and that of an approval in a queue.
	Note string `json:"note,omitempty"`
}

// Status returns the status of a request that was given this verdict.
func (v Verdict) Status() Status {
	if v.Approved {
		return Approved
	}
	return Denied
}

// A Func asks for a verdict while the call waits. It must return when ctx is
// done, and may be called concurrently. Any error but [ErrUseQueue] refuses
// the call.
type Func func(ctx context.Context, r Request) (Verdict, error)

// ErrUseQueue is what a [Func] returns to leave a request to the guard's queue.
// It is asked again when the call is repeated.
var ErrUseQueue = errors.New("approval: the request is left to the queue")
