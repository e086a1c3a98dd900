package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/internal/seal"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A Guard enforces a policy on tool calls. It is safe for concurrent use and
// needs no closing: no goroutine that it starts outlives a call or a connection.
// Make one with [New].
type Guard struct {
	config
	policy   atomic.Pointer[policy.Policy]
	throttle *ratelimit.Throttle
	sealer   *seal.Sealer[callState]
	known    knownTools

	mu        sync.Mutex
	listeners map[*func()]struct{}
	zones     map[string]*time.Location
}

// New returns a guard that enforces p. With no options its counters live in
// memory, nothing is audited and calls that need an approval are refused.
// The policy may be nil only together with [WithPolicyFor].
func New(p *policy.Policy, opts ...Option) (*Guard, error) {
	cfg, err := newConfig(opts)
	if err != nil {
		return nil, fmt.Errorf("mcpmw: %w", err)
	}
	if p == nil && cfg.policyFor == nil {
		return nil, errors.New("mcpmw: no policy: pass one, or choose it for each caller with WithPolicyFor")
	}
	g := &Guard{
		config:    cfg,
		throttle:  ratelimit.NewThrottle(),
		sealer:    seal.New[callState](cfg.stateKey),
		listeners: map[*func()]struct{}{},
		zones:     map[string]*time.Location{},
	}
	if _, err := g.zone(p.Timezone()); err != nil {
		return nil, fmt.Errorf("mcpmw: %w", err)
	}
	g.policy.Store(p)
	return g, nil
}

// Policy returns the policy last given to [New] or [Guard.SetPolicy].
func (g *Guard) Policy() *policy.Policy { return g.policy.Load() }

// SetPolicy replaces the policy atomically. Counters carry over, and calls that
// are already running finish. A nil policy refuses everything, except where
// [WithPolicyFor] chooses another.
func (g *Guard) SetPolicy(p *policy.Policy) {
	g.policy.Store(p)
	g.announcePolicyChange()
}

func (g *Guard) announcePolicyChange() {
	g.mu.Lock()
	listeners := slices.Collect(maps.Keys(g.listeners))
	g.mu.Unlock()
	for _, notify := range listeners {
		(*notify)()
	}
}

// OnPolicyChange has [Guard.SetPolicy] and [Guard.Watch] call notify, which must
// not block, until stop is called. Adapters use it to tell clients that the tool
// list changed.
func (g *Guard) OnPolicyChange(notify func()) (stop func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners[&notify] = struct{}{}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.listeners, &notify)
	}
}

// PolicyFor returns the policy in force for a caller: the one that
// [WithPolicyFor] chooses, or else the guard's own. It may be nil.
func (g *Guard) PolicyFor(ctx context.Context, caller policy.Caller) (*policy.Policy, error) {
	if g.policyFor == nil {
		return g.Policy(), nil
	}
	return g.policyFor(ctx, caller, g.Policy())
}

// policyOf is [Guard.PolicyFor], with a failure as a refusal.
func (g *Guard) policyOf(ctx context.Context, caller *policy.Caller) (*policy.Policy, *Violation) {
	if g.policyFor == nil {
		return g.Policy(), nil
	}
	p, err := g.PolicyFor(ctx, *caller)
	if err != nil {
		return nil, g.unavailable("The policy for this caller cannot be found.", fmt.Errorf("choosing a policy: %w", err))
	}
	return p, nil
}

// unavailable refuses for a fault on the host's side. The cause goes to the
// host, and only the reason to the agent.
func (g *Guard) unavailable(reason string, cause error) *Violation {
	g.report(cause)
	return &Violation{Code: policy.Unavailable, Reason: reason, cause: cause}
}

// report tells the host of a problem. Not even a panic in the host's handler
// changes a decision.
func (g *Guard) report(err error) {
	defer func() { _ = recover() }()
	g.onError(err)
}

// refuseOnPanic, when deferred, turns a panic into a refusal.
func (g *Guard) refuseOnPanic(refusal **Violation) {
	if r := recover(); r != nil {
		*refusal = g.unavailable("The request could not be judged.", fmt.Errorf("panic while judging a request: %v", r))
	}
}

// reportPanic, when deferred, reports a panic and goes on.
func (g *Guard) reportPanic(doing string) {
	if r := recover(); r != nil {
		g.report(fmt.Errorf("panic while %s: %v", doing, r))
	}
}
