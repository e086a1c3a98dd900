package adapt

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw"
)

// A Results says how an SDK writes one type of result.
type Results[R any] struct {
	// Decode reads back a result that has been redacted. Nil stands for json.Unmarshal.
	Decode func(json.RawMessage) (*R, error)
	// Asking returns the requestState of a result that asks for input, or else nil.
	Asking func(*R) *string
	// Failure reports whether a result is a tool error, and its cause if that is known.
	Failure func(*R) (failed bool, cause error)
	// ErrorObject returns the JSON-RPC error that the SDK would send for an error.
	ErrorObject func(context.Context, error) RPCError
}

// An RPCError is a JSON-RPC error object.
type RPCError struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

func (e *RPCError) Error() string { return e.Message }

// ErrorOf returns the JSON-RPC error for a refusal.
func ErrorOf(reply mcpmw.Reply) *RPCError {
	return &RPCError{cmp.Or(reply.RPCCode, jsonrpc.CodeInternal), reply.Text, reply.Details}
}

// End settles a ticket on what a handler returned, and returns what may be sent.
// Every call that an SDK adapter has admitted ends here. The error is the
// handler's own, a [*Withheld], or an [*RPCError] to send in its place.
func (r Results[R]) End(ctx context.Context, ticket *mcpmw.Ticket, result *R, err error) (*R, error) {
	outcome := mcpmw.Unknown
	switch {
	case err != nil:
		outcome = mcpmw.OutcomeOf(ctx, err, false)
	case result == nil:
		ticket.Done(ctx, outcome)
		return nil, nil
	case r.Asks(result):
		if result, err = r.Question(ctx, ticket, result); err == nil {
			*r.Asking(result) = ticket.Continue(ctx, *r.Asking(result))
		}
		return result, err
	case r.Failure != nil:
		failed, cause := r.Failure(result)
		if outcome = mcpmw.Succeeded; failed {
			outcome = mcpmw.OutcomeOf(ctx, cause, true)
		}
	default:
		outcome = mcpmw.Succeeded
	}
	if !ticket.JudgesResult() {
		ticket.Done(ctx, outcome)
		return result, err
	}

	if outcome == mcpmw.Unknown { // Finish takes a failure for that once its context has ended.
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		cancel()
	}
	if err == nil {
		result, err = r.pass(ctx, result, ticket.Finish)
		return result, withheld(ctx, ticket, err)
	}
	object := r.ErrorObject(ctx, err)
	judged, refusal := Results[RPCError]{}.pass(ctx, &object, ticket.FinishError)
	switch {
	case refusal != nil:
		return nil, withheld(ctx, ticket, refusal)
	case judged == &object:
		return nil, err
	}
	return nil, judged
}

// Asks reports whether a result, which may be nil, asks for input.
func (r Results[R]) Asks(result *R) bool {
	return result != nil && r.Asking != nil && r.Asking(result) != nil
}

// Question returns a redacted copy of a result that asks for input. It leaves
// the ticket open, unless it fails.
func (r Results[R]) Question(ctx context.Context, ticket *mcpmw.Ticket, result *R) (*R, error) {
	redacted, err := r.Redact(ctx, ticket, result)
	if err == nil && !r.Asks(redacted) {
		err = errors.New("it no longer asks for input once it is redacted")
	}
	if err != nil {
		return nil, &Withheld{ticket.Withhold(ctx, err).Reply()}
	}
	return new(*redacted), nil // The tool may use its own again.
}

// Redact returns what may be sent of something that a call sends while it runs.
func (r Results[R]) Redact(ctx context.Context, ticket *mcpmw.Ticket, message *R) (*R, error) {
	if !ticket.JudgesResult() {
		return message, nil
	}
	return r.pass(ctx, message, ticket.Redact)
}

// A Withheld is a refusal to send in place of what a handler returned.
type Withheld struct{ Reply mcpmw.Reply }

func (w *Withheld) Error() string { return w.Reply.Text }

// withheld turns an error of Finish, or of reading back what that returned, into a [*Withheld].
func withheld(ctx context.Context, ticket *mcpmw.Ticket, err error) error {
	if err == nil {
		return nil
	}
	refusal, audited := errors.AsType[*mcpmw.Violation](err)
	if !audited {
		refusal = ticket.Withhold(ctx, err)
	}
	return &Withheld{refusal.Reply()}
}

// AsRPCError turns a [*Withheld] into the [*RPCError] that carries it, and returns
// any other error as it is.
func AsRPCError(err error) error {
	if withheld, ok := errors.AsType[*Withheld](err); ok {
		return ErrorOf(withheld.Reply)
	}
	return err
}

// pass takes a value through judge as JSON. It returns the value itself if
// nothing has changed.
func (r Results[R]) pass(ctx context.Context, value *R, judge func(context.Context, json.RawMessage) (json.RawMessage, error)) (*R, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		encoded = []byte("unreadable") // The guard withholds and audits it.
	}
	judged, err := judge(ctx, encoded)
	switch {
	case err != nil:
	case bytes.Equal(judged, encoded):
		return value, nil
	case r.Decode != nil:
		value, err = r.Decode(judged)
	default:
		value = new(R)
		err = json.Unmarshal(judged, value)
	}
	if err != nil {
		return nil, err
	}
	return value, nil
}
