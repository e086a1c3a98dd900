package mcpmw

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// An Option configures a [Guard]. [New] reports the ones that cannot work.
type Option func(*config)

// WithClock sets the clock for windows, expiry and audit records, and for an
// approval queue that has none of its own. Time-outs always run on real time.
func WithClock(now func() time.Time) Option {
	return func(c *config) {
		c.require(now != nil, "WithClock: the clock is nil")
		c.now, c.ownClock = now, true
	}
}

// WithServerName names the server in counters, approvals and audit records.
// Replicas of one server use the same name.
func WithServerName(name string) Option {
	return func(c *config) { c.server = name }
}

// WithPolicyFor chooses the policy for each request by its caller. base is the
// guard's own policy, for choose to fall back on. A caller for whom it returns
// nil or an error is refused and sees no tools.
func WithPolicyFor(choose func(ctx context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error)) Option {
	return func(c *config) {
		c.require(choose != nil, "WithPolicyFor: the function is nil")
		c.policyFor = choose
	}
}

// WithMaxArgumentBytes sets the size of the largest arguments that are judged;
// larger ones are refused. The default is 4 MiB.
func WithMaxArgumentBytes(n int) Option {
	return func(c *config) {
		c.require(n > 0, "WithMaxArgumentBytes: %d is not positive", n)
		c.maxArgumentBytes = n
	}
}

// WithShadow audits what the policy would refuse, and lets it run. Lists are
// not filtered, nor results changed. Nobody is asked for approval: such a call is charged and
// recorded as if it had been approved. A message that an adapter cannot read or
// attribute to a caller is still refused.
func WithShadow() Option {
	return func(c *config) { c.shadow = true }
}

// WithRPCErrors sends refusals as JSON-RPC errors with this code, instead of
// tool results that the model can read. The code must not be zero, nor lie in
// the reserved range from -32768 to -32000.
func WithRPCErrors(code int) Option {
	return func(c *config) {
		c.require(code != 0 && (code < -32768 || code > -32000),
			"WithRPCErrors: the code must be non-zero and outside -32768..-32000, not %d", code)
		c.rpcCode = code
	}
}

// WithErrorHandler sets where the guard reports problems on the host's side: a
// failing store or sink, a broken policy file. handle may be called
// concurrently. The default logs to [log/slog.Default], at a limited rate.
func WithErrorHandler(handle func(error)) Option {
	return func(c *config) {
		c.require(handle != nil, "WithErrorHandler: the handler is nil")
		c.onError = handle
	}
}

// WithStore sets where counters and history live. Any store but a
// [ratelimit.Memory] counts as shared, and needs [WithServerName].
func WithStore(store ratelimit.Store) Option {
	return func(c *config) {
		c.require(store != nil, "WithStore: the store is nil")
		c.store = store
	}
}

// WithStoreTimeout bounds each use of a shared store or approval queue. The
// default is two seconds.
func WithStoreTimeout(d time.Duration) Option {
	return func(c *config) {
		c.require(d > 0, "WithStoreTimeout: %v is not positive", d)
		c.storeTimeout = d
	}
}

// WithLimitsFailOpen lets a call run uncounted while the store is down, if
// limits are all that it needs the store for. Its audit record says so. A call
// that involves history, an approval or a continuation is still refused.
func WithLimitsFailOpen() Option {
	return func(c *config) { c.failOpen = true }
}

// WithAudit adds sinks that get a [Record] of every decision.
func WithAudit(sinks ...Sink) Option {
	return func(c *config) {
		c.require(!slices.Contains(sinks, nil), "WithAudit: a sink is nil")
		c.sinks = append(c.sinks, sinks...)
	}
}

// WithAuditValues puts the arguments' values into audit records, which
// otherwise hold only their keys.
func WithAuditValues() Option {
	return func(c *config) { c.auditValues = true }
}

// WithAuditRedactedValues is [WithAuditValues] with what the kind "secret" finds
// replaced, and takes precedence over it. Arguments that cannot be read are left out.
func WithAuditRedactedValues() Option {
	return func(c *config) { c.auditRedacted = true }
}

// WithDetector adds a kind for `detect` and `detects`, which a policy declares
// under `detectors`. A call whose rules need a kind that is not given is refused
// as unavailable.
func WithDetector(kind string, find policy.Detector) Option {
	return func(c *config) {
		c.require(find != nil, "WithDetector: the function for %q is nil", kind)
		if c.detectors == nil {
			c.detectors = map[string]policy.Detector{}
		}
		c.detectors[kind] = find
	}
}

// WithDefinitions supplies the tool definitions that `categories`, `pin` and
// `validate_args` need, so that the guard does not ask the server for them.
// list is called for each call that needs a definition, so it should be quick.
func WithDefinitions(list func(context.Context, policy.Caller) ([]*policy.Definition, error)) Option {
	return func(c *config) {
		c.require(list != nil, "WithDefinitions: the function is nil")
		c.hostDefinitions = list
	}
}

// WithInnerTools supplies the definitions of tools that the server reaches
// through a multiplexer and does not list. One that it does list takes precedence.
func WithInnerTools(definitions []*policy.Definition) Option {
	return func(c *config) {
		c.innerTools = map[string]*policy.Definition{}
		for _, definition := range definitions {
			if c.require(definition != nil, "WithInnerTools: a definition is nil"); definition != nil {
				c.require(c.innerTools[definition.Name()] == nil, "WithInnerTools: %q is given twice", definition.Name())
				c.innerTools[definition.Name()] = definition
			}
		}
	}
}

// WithCatalogueTTL sets how long a definition that came from the server is
// relied on. The default is 30 seconds; zero fetches it for every call.
func WithCatalogueTTL(d time.Duration) Option {
	return func(c *config) {
		c.require(d >= 0, "WithCatalogueTTL: %v is negative", d)
		c.catalogueTTL = d
	}
}

// WithTrustedAnnotations lets the server's annotations lower a tool's category.
// Without it they can only raise it.
func WithTrustedAnnotations() Option {
	return func(c *config) { c.classifyOptions = []classify.Option{classify.TrustAnnotations()} }
}

// WithApprover has approve decide on calls that need an approval, while the
// call waits. It must return when its context ends. It takes precedence over
// [WithClientApproval], and over [WithApprovalQueue] unless it returns
// [approval.ErrUseQueue]. A verdict that names nobody is audited as given by
// "callback".
func WithApprover(approve approval.Func) Option {
	return func(c *config) {
		c.require(approve != nil, "WithApprover: the function is nil")
		c.approver = approve
	}
}

// WithClientApproval asks the user of the MCP client to approve calls. That
// trusts the client: nothing proves that a person answered. A client that
// cannot be asked is refused, or goes to the queue if there is one.
func WithClientApproval() Option {
	return func(c *config) { c.askClient = true }
}

// WithApprovalQueue files calls that need an approval in queue and refuses them
// at once, unless [WithApprovalWait] is given. When a person has approved one, the
// same call, retried, runs once.
func WithApprovalQueue(queue *approval.Queue) Option {
	return func(c *config) {
		c.require(queue != nil, "WithApprovalQueue: the queue is nil")
		c.queue = queue
	}
}

// WithApprovalTimeout sets how long an approver or a client has to answer. The
// default is two minutes, and the most is a day.
func WithApprovalTimeout(d time.Duration) Option {
	return func(c *config) {
		c.require(d > 0 && d <= 24*time.Hour, "WithApprovalTimeout: %v is not between zero and a day", d)
		c.approvalTimeout = d
	}
}

// WithStateKey sets the secret, of at least 32 bytes, that signs the state of
// continued calls and client approvals. Replicas that share it and a name can
// finish each other's calls. A call with a limit, a history or an approval also
// needs them to share a store, which is what makes its state single-use. The
// default is random for each guard.
func WithStateKey(key []byte) Option {
	return func(c *config) {
		c.require(len(key) >= minStateKeyBytes, "WithStateKey: the key has %d bytes and needs %d", len(key), minStateKeyBytes)
		c.stateKey = bytes.Clone(key)
	}
}
