package policy

import "github.com/toolbailiff/bailiff/ratelimit"

// A ledger adds up the charges of a request, one for each counter.
type ledger struct {
	charges []Charge
	shares  []share               // beside charges
	index   map[ratelimit.Key]int // once charges are too many to search
	limits  int                   // how many limits have been met
}

// A share is the part of a charge that the latest call to reach it has made.
type share struct {
	call   int
	amount ratelimit.Amount
	kept   bool // one of its limits gives no refund
}

const fewCharges = 16

// reset does not reuse the charges, since a [Decision] may have them.
func (l *ledger) reset() {
	if *l = (ledger{shares: l.shares[:0]}); cap(l.shares) > 16*fewCharges {
		l.shares = nil
	}
}

// add charges a limit for a call. Within a call the largest amount for a counter
// counts, and over the calls of a request the amounts add up.
func (l *ledger) add(c *judgement, met ceiling, key *ratelimit.Key, amount ratelimit.Amount) {
	if l.charges == nil {
		expected := len(c.e.reads) + len(c.e.recorded)
		for _, r := range c.rules {
			expected += len(r.limits)
		}
		l.charges = make([]Charge, 0, min(expected, fewCharges))
	}
	charge, own := l.open(key)
	if own.call != c.number {
		*own = share{call: c.number}
	}
	if amount > own.amount {
		charge.Amount = min(charge.Amount+amount-own.amount, overAnyLimit)
		own.amount = amount
	}
	// The client's own call is charged last, after those that it forwards.
	if own.kept = own.kept || !met.limit.refund; own.kept || c.depth > 0 {
		charge.Refund = 0
	} else {
		charge.Refund = own.amount
	}

	met.tool, met.order = c.tool, l.limits
	if l.limits++; charge.first.limit == nil {
		charge.first = met
	} else if met.admits() < charge.Max {
		charge.tighter = append(charge.tighter, met)
	}
	charge.Max = min(charge.Max, met.admits())
}

// open returns the charge for a counter, and adds an empty one if there is none.
func (l *ledger) open(key *ratelimit.Key) (*Charge, *share) {
	i, found := l.find(key)
	if !found {
		i = len(l.charges)
		l.charges, l.shares = append(l.charges, Charge{}), append(l.shares, share{})
		l.charges[i].Key, l.charges[i].Max = *key, ratelimit.MaxAmount
	}
	return &l.charges[i], &l.shares[i]
}

func (l *ledger) find(key *ratelimit.Key) (i int, found bool) {
	if len(l.charges) <= fewCharges {
		for i := range l.charges {
			if l.charges[i].Key == *key {
				return i, true
			}
		}
		return 0, false
	}
	if l.index == nil {
		l.index = make(map[ratelimit.Key]int)
	}
	for i := len(l.index); i < len(l.charges); i++ {
		l.index[l.charges[i].Key] = i
	}
	i, found = l.index[*key]
	return i, found
}
