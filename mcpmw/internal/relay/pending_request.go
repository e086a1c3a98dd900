package relay

import (
	"context"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A PendingRequest is a request of the client that has not been answered. Its
// conversation's lock guards it until it ends.
type PendingRequest struct {
	ID     jsonrpc.ID
	method string
	abort  context.CancelFunc // stops a call's admission
	Ticket Ticket
	Hold   *Hold            // released when a call is settled
	call   *jsonrpc.Message // nil unless it has a ticket
	tools  *ownList         // nil unless its admission has listed them
	task   string           // the task that it asks about

	open        bool // it is among its conversation's pending requests
	sent        bool // it has gone to the server
	Cancelled   bool // it must not go to the server any more
	Interrupted bool // the client may have made it fail, so it earns no refund
	doubtful    bool // a response under its id may be another request's
	// TurnedAway is set by its own goroutine if the transport shows that it did not run.
	TurnedAway bool

	judged    bool // a rule may change or withhold its response
	untieable bool // a response on another stream is not to be taken for its own

	wanted     Lists // whose changes it asks to hear of
	subscribed atomic.Uint32
	KeptOpen   atomic.Bool // it is served by the relay alone
}

// Is reports whether req, which may be nil, has that method.
func (req *PendingRequest) Is(method string) bool { return req != nil && req.method == method }

// Settle settles the ticket, if there is one, of a request that has ended with no
// response to judge.
func (req *PendingRequest) Settle(ctx context.Context, outcome Outcome) {
	if req == nil || req.Ticket == nil {
		return
	}
	req.Ticket.Done(ctx, req.trusted(outcome))
	req.Hold.Release()
}

// trusted corrects an outcome by what the relay has seen.
func (req *PendingRequest) trusted(outcome Outcome) Outcome {
	switch {
	case !req.sent, req.TurnedAway:
		return NotRun
	case req.doubtful, req.Interrupted && outcome == Failed:
		return Unknown
	}
	return outcome
}

// IsJudged reports whether a rule may change or withhold the response to req, which may be nil.
func (req *PendingRequest) IsJudged() bool { return req != nil && req.judged }

// Stop keeps req from going to the server.
func (req *PendingRequest) Stop() {
	req.Cancelled = true
	req.StopAdmission()
}

// StopAdmission has a call that is still being judged give up.
func (req *PendingRequest) StopAdmission() {
	if req.abort != nil {
		req.abort()
	}
}
