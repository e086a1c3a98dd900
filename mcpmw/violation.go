package mcpmw

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/policy"
)

// MetaKey is where a refusal's [Reply.Details] go in a tool result's _meta.
const MetaKey = relay.MetaKey

// maxNameBytes is the longest tool name that a policy allows. Longer ones are
// cut to it wherever they are repeated.
const maxNameBytes = match.MaxNameBytes

// refusalCode is the JSON-RPC code of a refused resource or prompt, unless
// [WithRPCErrors] gives another. MCP has none, and leaves this range to applications.
const refusalCode = -31403

// ErrPolicyViolation matches every [*Violation] under [errors.Is].
var ErrPolicyViolation = errors.New("policy violation")

// A Violation says why a call was refused. Its fields are for the host; what
// the agent may see is in [Violation.Error] and [Violation.Reply].
type Violation struct {
	Code policy.Code
	// Kind says whether Tool names a tool, a resource or a prompt.
	Kind policy.Kind
	// Tool is the refused tool. Behind a multiplexer it is the inner one.
	Tool string
	// Rule is a JSON Pointer into the policy, or "" if no rule refused.
	Rule   string
	Reason string
	// RetryAfter is how long until the call would fit its limits. It is zero
	// where waiting does not help.
	RetryAfter time.Duration
	// ApprovalID names the approval request that is pending or was denied.
	ApprovalID string

	cause         error
	rpcCode       int
	inputRequests json.RawMessage
	requestState  string
}

// A Reply is what an adapter sends for a refused call: a tool result with
// isError, Text as its content and Details under [MetaKey], unless RequestState
// or RPCCode is set.
type Reply struct {
	Text string
	// Details is an object with code, tool and rule and, where they apply,
	// kind, retry_after_ms and approval_id.
	Details json.RawMessage
	// RPCCode, if not zero, asks for a JSON-RPC error with Text as its message
	// and Details as its data.
	RPCCode int
	// RequestState, if not "", asks for an input_required result with these two
	// members. That happens only after [AskByRoundTrip].
	RequestState  string
	InputRequests json.RawMessage
}

func violationOf(d *policy.Decision) *Violation {
	return &Violation{Code: d.Code, Tool: d.Tool, Rule: d.Rule, Reason: d.Reason}
}

// address fills in what every violation that leaves the guard has.
func (g *Guard) address(v *Violation, kind policy.Kind, tool string) *Violation {
	if v.Tool == "" {
		v.Tool = tool
	}
	v.Tool, v.rpcCode = shorten(v.Tool, maxNameBytes), cmp.Or(v.rpcCode, g.rpcCode)
	if v.Kind = kind; kind != policy.KindTool { // Only a tool's result can say that it is an error.
		v.rpcCode = cmp.Or(v.rpcCode, refusalCode)
	}
	return v
}

// orNil keeps a nil violation from becoming an error that is not nil.
func (v *Violation) orNil() error {
	if v == nil {
		return nil
	}
	return v
}

// Error returns the text for the agent, which starts with "Policy violation:".
func (v *Violation) Error() string {
	text := "Policy violation: " + v.forAgent().Reason
	if v.RetryAfter > 0 {
		text = sentences(text, fmt.Sprintf("Retry in %v.", roundUp(v.RetryAfter, time.Second)))
	}
	return text
}

// Is reports whether target is [ErrPolicyViolation].
func (v *Violation) Is(target error) bool { return target == ErrPolicyViolation }

// Unwrap returns the fault behind the refusal, such as a store's error, or nil.
func (v *Violation) Unwrap() error { return v.cause }

// Reply returns what to send to the agent.
func (v *Violation) Reply() Reply {
	shown := v.forAgent()
	details, _ := json.Marshal(struct { // strings and an integer always encode
		Code         policy.Code `json:"code"`
		Kind         policy.Kind `json:"kind,omitempty"`
		Tool         string      `json:"tool"`
		Rule         string      `json:"rule"`
		RetryAfterMS int64       `json:"retry_after_ms,omitempty"`
		ApprovalID   string      `json:"approval_id,omitempty"`
	}{shown.Code, v.Kind, shown.Tool, shown.Rule, roundUp(v.RetryAfter, time.Millisecond).Milliseconds(), v.ApprovalID})
	return Reply{Text: v.Error(), Details: details, RPCCode: v.rpcCode, RequestState: v.requestState, InputRequests: v.inputRequests}
}

// forAgent makes a hidden tool indistinguishable from an unlisted one.
func (v *Violation) forAgent() Violation {
	if v.Code != policy.Hidden && v.Code != policy.NotListed {
		return *v
	}
	noun, rule := "tool", "/default"
	if v.Kind != policy.KindTool {
		noun, rule = string(v.Kind), "/"+string(v.Kind)+"s/default"
	}
	return Violation{Code: policy.NotListed, Tool: v.Tool, Rule: rule, Reason: fmt.Sprintf("The %s %q is not available.", noun, v.Tool)}
}

func roundUp(d, unit time.Duration) time.Duration {
	if whole := d.Truncate(unit); whole < d && whole+unit > whole {
		return whole + unit
	}
	return d
}

// sentences joins two sentences, of which the first may be a policy author's
// and lack its full stop.
func sentences(first, second string) string {
	switch {
	case first == "" || second == "":
		return first + second
	case strings.ContainsAny(first[len(first)-1:], ".!?"):
		return first + " " + second
	}
	return first + ". " + second
}

func shorten(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
