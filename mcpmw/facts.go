package mcpmw

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/toolbailiff/bailiff/policy"
)

// supplyFacts adds at least one missing fact, or refuses.
func (a *admission) supplyFacts(ctx context.Context) *Violation {
	if len(a.decision.MissingFacts) > 0 {
		return a.askHost(ctx)
	}
	names, before := a.decision.MissingTools, len(a.facts.Definitions)
	tools, err := a.guard.findTools(ctx, a.call.Caller, &a.adapter, names)
	if err != nil {
		refusal := a.guard.unavailable("The tool's definition, which the policy needs, cannot be fetched.", err)
		refusal.Rule = a.decision.Rule
		return refusal
	}
	for _, name := range names {
		tool, listed := tools[name]
		if !listed {
			return &Violation{Code: policy.NotListed, Tool: name, Reason: fmt.Sprintf("The server does not list the tool %q.", name)}
		}
		tool.addTo(&a.facts)
	}
	if len(a.facts.Definitions) == before {
		refusal := violationOf(&a.decision)
		refusal.cause = errNoDefinition
		return refusal
	}
	return nil
}

var errNoDefinition = errors.New("the server lists no usable definition of the tool")

type factFunc = func(ctx context.Context, call policy.Call) (any, error)

// WithFact supplies the value that rules read as facts.NAME: something that the
// host knows about a call or its caller, such as who owns an order. A rule sees
// the value as encoding/json would write it.
//
// The guard calls know only if a decision needs the fact, and at most once for
// each call, forwarded ones included. It must return when ctx ends. If it fails or
// is late, the call is refused as unavailable, and only the host is told why.
func WithFact(name string, know func(ctx context.Context, call policy.Call) (any, error)) Option {
	return func(c *config) {
		c.require(know != nil, "WithFact: the function for %q is nil", name)
		if c.hostFacts == nil {
			c.hostFacts = map[string]factFunc{}
		}
		c.hostFacts[name] = know
	}
}

// WithFactTimeout bounds the time for all the facts of one request. The default
// is two seconds.
func WithFactTimeout(d time.Duration) Option {
	return func(c *config) {
		c.require(d > 0, "WithFactTimeout: %v is not positive", d)
		c.factTimeout = d
	}
}

// askHost gets the facts that the decision lacks.
func (a *admission) askHost(ctx context.Context) *Violation {
	started := time.Now()
	ctx, cancel := context.WithTimeout(ctx, a.guard.factTimeout-a.timeOnFacts)
	defer cancel()
	for _, missing := range a.decision.MissingFacts {
		value, err := askFact(ctx, a.guard.hostFacts[missing.Name], missing.Call)
		if err != nil {
			refusal := violationOf(&a.decision)
			refusal.cause = fmt.Errorf("the fact %q: %w", missing.Name, err)
			a.guard.report(refusal.cause)
			return refusal
		}
		if a.facts.Host == nil {
			a.facts.Host = map[policy.FactKey]any{}
		}
		a.facts.Host[missing.FactKey] = value
	}
	a.timeOnFacts += time.Since(started)
	return nil
}

// askFact returns when ctx ends, even if know does not.
func askFact(ctx context.Context, know factFunc, call policy.Call) (any, error) {
	if know == nil {
		return nil, errors.New("nothing supplies it: see WithFact")
	}
	var value any
	failure := make(chan error, 1)
	go func() {
		err := errors.New("its function did not return")
		defer func() {
			if r := recover(); r != nil {
				err = fmt.Errorf("panic: %v", r)
			}
			failure <- err
		}()
		if value, err = know(ctx, call); err == nil {
			_, err = json.Marshal(value) // That is the host's fault too, and not the call's.
		}
	}()
	select {
	case err := <-failure:
		return value, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// supplyTime gives the policy the time in its own zone.
func (a *admission) supplyTime() {
	zone, err := a.guard.zone(a.policy.Timezone())
	if err != nil {
		a.guard.report(err) // Only the calls whose rules read the time are refused.
		a.facts.Time = time.Time{}
		return
	}
	a.facts.Time = a.guard.now().In(zone)
}

// zone loads a time zone once.
func (g *Guard) zone(name string) (*time.Location, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.zones[name] == nil {
		zone, err := time.LoadLocation(name)
		if err != nil {
			return nil, fmt.Errorf("the policy's time zone cannot be loaded; import time/tzdata if this system has no zones: %w", err)
		}
		g.zones[name] = zone
	}
	return g.zones[name], nil
}
