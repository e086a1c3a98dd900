package policy

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
)

// A FactKey names one of the host's facts, for one call of a request. A request
// has several calls if its tool forwards to others.
type FactKey struct {
	// Name is among those that the policy declares under "facts".
	Name string `json:"name"`

	// Inner is 0 for the client's own call, and n for the nth that it forwards.
	Inner int `json:"inner,omitempty"`
}

// A MissingFact is one of the host's facts that a decision needs, with the call
// that it is about. Put the answer into [Facts.Host], under its FactKey.
type MissingFact struct {
	FactKey
	Call Call `json:"-"`
}

// FactNames returns the names that the policy declares under "facts", sorted.
func (p *Policy) FactNames() []string {
	if p == nil {
		return nil
	}
	return slices.Clone(p.factNames)
}

func (c *compiler) addFacts(names []string) {
	c.policy.factNames = slices.Compact(slices.Sorted(slices.Values(names)))
	c.policy.readFacts = map[string]bool{}
}

func (c *compiler) readFact(name string) error {
	if _, declared := slices.BinarySearch(c.policy.factNames, name); !declared {
		return fmt.Errorf(`%s is not declared under "facts"%s`, document.Quote(name), match.Hint(name, c.policy.factNames))
	}
	c.policy.readFacts[name] = true
	return nil
}

// fact returns what the host knows, and asks for it if that was not given. It
// cannot be known for a call whose arguments the policy does not see.
func (c *judgement) fact(name string) (value any, known bool) {
	if c.raw.unknown {
		return nil, false
	}
	fact := FactKey{name, c.number}
	if value, known = c.e.facts.Host[fact]; !known && !c.missesFact {
		call := Call{Kind: c.e.kind, CheckOnly: c.e.checkOnly, Tool: c.tool, Arguments: bytes.Clone(c.raw.raw), Caller: c.e.caller}
		c.missesFact, c.e.missingFacts = true, append(c.e.missingFacts, MissingFact{fact, call})
	}
	return value, known
}
