package policy

import (
	"cmp"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A counter is the part of a counter's identity that the policy gives.
type counter struct {
	kind   string // its family and its scope, such as "limit/grant"
	name   string
	scope  string
	window ratelimit.Window
}

func (c *counter) key(e *evaluation) ratelimit.Key {
	key := ratelimit.Key{Namespace: e.facts.Server, Kind: c.kind, Name: c.name, Window: c.window}
	switch c.scope {
	case "grant":
		key.Subject = e.caller.Grant
	case "session":
		key.Subject, key.Session = e.caller.Grant, e.caller.Session
	case "caller":
		key.Namespace, key.Subject = "", e.caller.Grant
	case "global":
		key.Namespace = ""
	}
	return key
}

// A limit is a compiled [Limit] or [RateLimit].
type limit struct {
	counter
	max           ratelimit.Amount
	maxFrom       *jsonpath.Path
	when          *entry
	per           *jsonpath.Path
	perText       string
	increment     ratelimit.Amount
	incrementFrom *jsonpath.Path
	refund        bool

	pointer string
	onDeny  string
	period  string // the window, in words
}

// waits reports whether it is the result that says what a call costs.
func (l *limit) waits() bool { return l.incrementFrom != nil && l.incrementFrom.Root.OfResult() }

func (l *limit) reason(most ratelimit.Amount) string {
	if l.onDeny != "" {
		return l.onDeny
	}
	return fmt.Sprintf("The call would exceed the limit of %s.", l.rate(most))
}

func (l *limit) rate(most ratelimit.Amount) string {
	if l.incrementFrom != nil {
		return fmt.Sprintf("%v per %s on %v", most, l.period, l.incrementFrom)
	}
	return fmt.Sprintf("%v per %s", most, l.period)
}

func (c *judgement) chargeLimits() bool {
	for _, r := range c.rules {
		for _, l := range r.limits {
			if !c.e.checkOnly && !c.charge(l) {
				return false
			}
		}
	}
	return true
}

func (c *judgement) charge(l *limit) bool {
	if l.when != nil {
		switch outcome, cause := c.check(l.when); outcome {
		case operator.False:
			c.trace.note(l.pointer, "", resultSkipped)
			return true
		case operator.Undecidable:
			return c.refuse(InvalidCall, l.pointer, c.undecidedReason(cause))
		}
	}
	amount, ok := c.cost(l)
	if !ok {
		return c.refuse(InvalidCall, l.pointer, c.uncountedReason(l.incrementFrom))
	}
	key, alias := l.key(c.e), ""
	if key.Partition, alias, ok = c.partition(l); !ok {
		need := cmp.Or(c.misfit(l.per), fmt.Sprintf("%v must be a string or a number", l.per))
		return c.refuse(InvalidCall, l.pointer, "The call cannot be counted: "+need+".")
	}
	met := ceiling{limit: l, max: l.max}
	if l.maxFrom != nil && !c.readMax(&met) {
		return c.refuse(InvalidCall, l.pointer, fmt.Sprintf("The call cannot be counted: %v must be a number from 0 up.", l.maxFrom))
	}
	c.chargeCounter(met, &key, amount)
	if alias != "" {
		key.Partition = alias
		c.chargeCounter(met, &key, amount)
	}
	c.trace.note(l.pointer, "", resultApplies)
	return true
}

// readMax replaces a limit's max with what max_from gives, if it gives anything,
// rounded down to an amount.
func (c *judgement) readMax(met *ceiling) bool {
	at := c.one(met.limit.maxFrom, &c.e.subject)
	if !at.countable() {
		return at.absent()
	}
	n := decimal.Parse(at.value.Raw())
	most, exact := n.Scale(amountPlaces, int64(ratelimit.MaxAmount))
	if !exact {
		most--
	}
	met.max = ratelimit.Amount(most)
	return n.Sign() >= 0
}

func (c *judgement) chargeCounter(met ceiling, key *ratelimit.Key, amount ratelimit.Amount) {
	if l := met.limit; l.waits() {
		pending := c.e.pendingResult()
		pending.costs = append(pending.costs, pendingCost{l, *key})
	}
	c.e.ledger.add(c, met, key, amount)
}

// overAnyLimit is where sums stop growing, so that they cannot overflow.
const overAnyLimit = ratelimit.MaxAmount + 1

// amountPlaces is the number of decimals in a [ratelimit.Amount].
const amountPlaces = 4

func (c *judgement) cost(l *limit) (sum ratelimit.Amount, ok bool) {
	if l.incrementFrom == nil {
		return l.increment, true
	}
	if l.waits() && c.e.result == nil {
		return 0, true
	}
	start, steps := c.root(l.incrementFrom, &c.e.subject)
	ok = start.each(steps, func(at cursor) bool {
		if !at.countable() || !c.e.scratch.Read(at.value) {
			return false
		}
		n := decimal.Parse(at.value.Raw())
		amount, _ := n.Scale(amountPlaces, int64(ratelimit.MaxAmount))
		sum = min(sum+ratelimit.Amount(amount), overAnyLimit)
		return n.Sign() >= 0
	})
	return sum, ok
}

// countable reports whether the cursor is at a number that is short enough for
// every parser to agree on its size. Go's clips an exponent past four digits,
// which thousands of zeros can turn into any other value.
func (c cursor) countable() bool {
	return c.is(jsonkind.Number) && len(c.value.Raw()) <= schema.MaxNumberLength
}
