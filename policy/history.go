package policy

import (
	"slices"

	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// maxCount is the most calls that a history can hold.
const maxCount = int64(ratelimit.MaxAmount / ratelimit.Unit)

// A history is a compiled [History].
type history struct {
	counter
	declared   string // its name in the document
	onSuccess  bool
	ignoreCase bool
	always     *operator.Operator
}

// A historyRead is a range of stored counts over which a condition comes out as
// it did.
type historyRead struct {
	history   *history
	low, high int64
}

// count returns a history as this call sees it: what is stored, and what the
// calls before it in the same request will record.
func (c *judgement) count(name string) int64 {
	return c.e.stored(name) + c.recordedBefore(name)
}

// stored takes a missing count for 0. Unless the host's reservation checks that
// guess, it only lets the evaluation go on and find what else is missing.
func (e *evaluation) stored(name string) int64 {
	return min(max(e.facts.History[name], 0), maxCount)
}

func (c *judgement) recordedBefore(name string) (n int64) {
	for _, h := range c.e.recorded[:c.sees] {
		if h.declared == name {
			n++
		}
	}
	return n
}

// noteRead notes that the decision rests on a history, for as long as its count
// passes none of the flips; if they are nil, for as long as it does not change.
func (c *judgement) noteRead(h *history, flips []int64) {
	stored := c.e.stored(h.declared)
	read := historyRead{h, stored, stored}
	if flips != nil {
		pending := c.recordedBefore(h.declared)
		read.low, read.high = 0, maxCount
		next, _ := slices.BinarySearch(flips, stored+pending+1)
		if next > 0 {
			read.low = max(flips[next-1]-pending, 0)
		}
		if next < len(flips) {
			read.high = min(flips[next]-1-pending, maxCount)
		}
	}
	c.e.reads = append(c.e.reads, read)
}

// recordHistory makes the call's records, once each however many rules name
// them. How a forwarded call ends is not known, so it earns none on success.
func (c *judgement) recordHistory() bool {
	e := c.e
	for _, r := range c.rules {
		for i, h := range r.records {
			c.trace.record(r, i, !h.onSuccess || c.depth == 0)
			switch {
			case !h.onSuccess && !slices.Contains(e.recorded[c.sees:], h):
				e.recorded = append(e.recorded, h)
			case h.onSuccess && c.depth == 0 && e.onSuccessIndex(h) < 0:
				e.recordOnSuccess(h)
			}
		}
	}
	return true
}

func (e *evaluation) onSuccessIndex(h *history) int {
	key := h.key(e)
	return slices.IndexFunc(e.onSuccess, func(record ratelimit.Charge) bool { return record.Key == key })
}

func (e *evaluation) recordOnSuccess(h *history) {
	if i := e.onSuccessIndex(h); i >= 0 {
		e.onSuccess[i].Amount += ratelimit.Unit
	} else {
		e.onSuccess = append(e.onSuccess, ratelimit.Charge{Key: h.key(e), Amount: ratelimit.Unit, Max: ratelimit.MaxAmount})
	}
}

func (e *evaluation) missingHistory() (names []string) {
	for _, read := range e.reads {
		name := read.history.declared
		if _, given := e.facts.History[name]; !given && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// chargeHistory adds the records, if the call passed, and has the reservation
// check that the counts which were read are still in range.
func (e *evaluation) chargeHistory(passed bool) {
	if passed {
		for _, h := range e.recorded {
			e.historyCharge(h).Amount += ratelimit.Unit
		}
	}
	for _, read := range e.reads {
		charge := e.historyCharge(read.history)
		charge.Min = max(charge.Min, ratelimit.Amount(read.low)*ratelimit.Unit)
		charge.Max = min(charge.Max, ratelimit.Amount(read.high)*ratelimit.Unit+charge.Amount)
	}
}

func (e *evaluation) historyCharge(h *history) *Charge {
	charge, _ := e.ledger.open(new(h.key(e)))
	charge.History = h.declared
	return charge
}
