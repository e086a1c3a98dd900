package relay

import (
	"context"
	"encoding/json"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// ListTimeout is how long the server has to list its tools for the guard.
const ListTimeout = 10 * time.Second

// MetaKey is where a refusal's details go in a tool result's _meta.
const MetaKey = "bailiff/violation"

// A Guard is what a relay needs of mcpmw.Guard, for one server.
type Guard interface {
	Admit(context.Context, Request) (Ticket, *Refusal)
	Refuse(ctx context.Context, call policy.Call, id jsonrpc.ID, code policy.Code, reason string) *Refusal
	// Violation is like Refuse for what is not audited as a refusal.
	Violation(code policy.Code, reason string) *Refusal
	// FilterPage returns the items to send, or nil in their place. It relies on
	// tools for later calls only if current is true.
	FilterPage(ctx context.Context, caller policy.Caller, method string, items []json.RawMessage, current bool) ([]json.RawMessage, *Refusal)
	Governs(context.Context, policy.Caller, policy.Kind) bool
	// JudgesResults reports whether any rule of the caller's policy reads a result.
	JudgesResults(context.Context, policy.Caller) bool
	// RedactUntied applies the redactions of every rule, to what may be any call's.
	RedactUntied(ctx context.Context, caller policy.Caller, params []byte) ([]byte, *Refusal)
	ToolsChanged()
	OnPolicyChange(notify func()) (stop func())
	Report(error)
}

// A Request is a call, with what mcpmw's call options would say of it.
type Request struct {
	ID             jsonrpc.ID
	Call           policy.Call
	List           func(ctx context.Context, cursor string) (tools []json.RawMessage, next string, err error)
	Elicit         func(ctx context.Context, params json.RawMessage) (json.RawMessage, error)
	Progress       func(ctx context.Context, progress float64, message string) error
	RoundTrip      bool
	WaitSlots      chan struct{}
	State          string
	InputResponses json.RawMessage
}

// A Ticket is an mcpmw.Ticket.
type Ticket interface {
	Resumed() (toolState string, keepResponses bool)
	Done(context.Context, Outcome)
	// JudgesResult reports whether a rule may change or withhold the result.
	JudgesResult() bool
	// Finish returns the whole response to send: response.Raw if nothing changes.
	Finish(ctx context.Context, response *jsonrpc.Message, outcome Outcome) ([]byte, *Refusal)
	Redact(ctx context.Context, params []byte) ([]byte, *Refusal)
	// Withhold settles a call whose result cannot be read.
	Withhold(ctx context.Context, cause error) *Refusal
}

// An Outcome is an mcpmw.Outcome.
type Outcome string

// The outcomes that a relay can tell.
const (
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	Unknown   Outcome = "unknown"
	NotRun    Outcome = "not_run"
)

// A Refusal is an mcpmw.Reply.
type Refusal struct {
	Text          string
	Details       json.RawMessage
	RPCCode       int
	RequestState  string
	InputRequests json.RawMessage
}
