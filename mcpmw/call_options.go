package mcpmw

import (
	"context"
	"encoding/json"
)

// A CallOption gives [Guard.Admit] something that only an adapter has. A nil
// one gives nothing.
type CallOption func(adapter) adapter

// adapter is what the call options set. They pass it by value, which keeps it
// off the heap.
type adapter struct {
	judgesResults bool
	requestID     string

	catalogue *Catalogue
	list      ListFunc

	elicit    ElicitFunc
	roundTrip bool
	waitSlots chan struct{}
	progress  func(ctx context.Context, progress float64, message string) error

	requestState   string
	inputResponses json.RawMessage
}

func adapterOf(opts []CallOption) (a adapter) {
	for _, opt := range opts {
		if opt != nil {
			a = opt(a)
		}
	}
	return a
}

// A ListFunc returns one unfiltered page of the server's tools, as the current
// caller sees them, and the cursor of the next page. The first page has the
// cursor "", and so has the one after the last. It must return when ctx ends.
type ListFunc func(ctx context.Context, cursor string) (tools []json.RawMessage, next string, err error)

// An ElicitFunc sends elicitation/create to the client and returns the result.
// It must return when ctx ends.
type ElicitFunc func(ctx context.Context, params json.RawMessage) (result json.RawMessage, err error)

// CanJudgeResults promises that the adapter does what [Ticket.JudgesResult] asks.
// Without it, a call whose result a rule reads is refused as unavailable.
func CanJudgeResults() CallOption {
	return func(a adapter) adapter {
		a.judgesResults = true
		return a
	}
}

// RequestID gives the JSON-RPC id of the request, for its audit record.
func RequestID(id string) CallOption {
	return func(a adapter) adapter {
		a.requestID = id
		return a
	}
}

// ListWith offers a way to list the server's tools, and the cache that belongs
// to that server; nil caches nothing. It is used only if the policy needs a
// definition.
func ListWith(catalogue *Catalogue, list ListFunc) CallOption {
	return func(a adapter) adapter {
		a.catalogue, a.list = catalogue, list
		return a
	}
}

// AskByElicitation offers a way to ask the client's user while the call waits,
// for clients before 2026-07-28 that declared form elicitation.
func AskByElicitation(elicit ElicitFunc) CallOption {
	return func(a adapter) adapter {
		a.elicit = elicit
		return a
	}
}

// AskByRoundTrip says that the client declared form elicitation and understands
// input_required. The question then comes back in the violation's [Reply].
func AskByRoundTrip() CallOption {
	return func(a adapter) adapter {
		a.roundTrip = true
		return a
	}
}

// Resume passes on the requestState and inputResponses of a repeated call. A
// state that this guard did not issue for this very call refuses it.
// [Ticket.Resumed] says what the tool is to get instead.
func Resume(requestState string, inputResponses json.RawMessage) CallOption {
	return func(a adapter) adapter {
		a.requestState, a.inputResponses = requestState, inputResponses
		return a
	}
}

// WaitSlots is for servers with a fixed number of workers. A call holds a place
// in the buffer of slots while it waits for an approval; when there is none, it
// is treated as if nobody could be asked.
func WaitSlots(slots chan struct{}) CallOption {
	return func(a adapter) adapter {
		a.waitSlots = slots
		return a
	}
}
