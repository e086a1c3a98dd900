package policy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// ValueSet returns what a store needs in order to remember values in one of the
// policy's histories, for a caller of the named server. Its Key is also that of
// the history's count.
func (p *Policy) ValueSet(history, server string, caller Caller, values ...string) (ratelimit.ValueSet, error) {
	if p == nil || p.histories[history] == nil {
		return ratelimit.ValueSet{}, fmt.Errorf("the policy declares no history %q", history)
	}
	h := p.histories[history]
	set := ratelimit.ValueSet{Key: h.key(&evaluation{request: request{caller: caller, facts: Facts{Server: server}}})}
	distinct := map[ratelimit.Hash]bool{}
	for _, text := range values {
		if value := h.hash([]byte(text)); !distinct[value] {
			distinct[value], set.Keep = true, append(set.Keep, value)
		}
	}
	return set, nil
}

// hash returns what stands for a value in the store.
func (h *history) hash(text []byte) ratelimit.Hash {
	if h.ignoreCase { // Only in ASCII: a letter that looks like another is not that letter.
		text = bytes.Clone(text)
		for i, b := range text {
			if 'A' <= b && b <= 'Z' {
				text[i] += 'a' - 'A'
			}
		}
	}
	return sha256.Sum256(text)
}

// always compiles the pattern of the values that a history always has.
func (c *compiler) always(name string, h History) *operator.Operator {
	if h.Always == "" {
		return nil
	}
	compile := func(pattern string) (operator.Operator, error) {
		return operator.Compile("regex", rawjson.Quote(pattern), operator.Options{IgnoreCase: h.IgnoreCase, Regexes: c.regexes})
	}
	// It must stand by itself, or a ")" in it could close the group around it.
	op, err := compile(h.Always)
	if err == nil {
		op, err = compile("^(?:" + h.Always + ")$")
	}
	if err != nil {
		c.report(document.Append("/history", name)+"/always", err.Error())
	}
	return &op
}

// textOf returns a string or a number as it is remembered. A fraction that a
// float64 would round could stand for another value: it fails, with that one's text.
func (e *evaluation) textOf(v arguments.Value) (text []byte, ok bool) {
	const stepsToHash = 40
	if !e.scratch.Read(v) || !e.meter.Spend(stepsToHash) {
		return nil, false
	}
	if v.Kind() != jsonkind.Number {
		if v.Kind() != jsonkind.String {
			return nil, false
		}
		return v.Text(&e.values.text), true
	}
	if text = v.Raw(); !bytes.ContainsAny(text, ".eE") && string(text) != "-0" {
		return text, true
	}
	number, ok := decimal.Float(text)
	text = appendNumber(nil, number)
	return text, ok && decimal.Parse(text).Compare(decimal.Parse(v.Raw())) == 0
}

// usedValues is what a request asks of the remembered values, and adds to them.
type usedValues struct {
	sets, onSuccess []ratelimit.ValueSet
	lookups         map[historyValue]int // their places in their sets
	keptBy          map[historyValue]int // the first call of the request to keep each
	text            []byte

	// While a condition is tested: whose it is, and the outcome of seen_in that
	// goes against that call.
	caller  int
	against operator.Outcome
}

type historyValue struct {
	history *history
	value   ratelimit.Hash
}

func setFor(sets *[]ratelimit.ValueSet, key ratelimit.Key) *ratelimit.ValueSet {
	i := slices.IndexFunc(*sets, func(set ratelimit.ValueSet) bool { return set.Key == key })
	if i < 0 {
		i, *sets = len(*sets), append(*sets, ratelimit.ValueSet{Key: key})
	}
	return &(*sets)[i]
}

func (u *usedValues) noteKept(h *history, values []ratelimit.Hash, call int) {
	for _, value := range values {
		if u.keptBy == nil {
			u.keptBy = map[historyValue]int{}
		}
		if _, earlier := u.keptBy[historyValue{h, value}]; !earlier {
			u.keptBy[historyValue{h, value}] = call
		}
	}
}

// Seen answers seen_in. A value of which the facts say nothing is guessed to be
// as suits the call, so that one reservation checks all that the call needs.
func (e *evaluation) Seen(histories []string, v arguments.Value) operator.Outcome {
	for _, name := range histories {
		if always := e.policy.histories[name].always; always != nil && always.Test(v, &e.scratch) == operator.True {
			return operator.True
		}
	}
	u := &e.values
	text, ok := e.textOf(v)
	if !ok || len(u.lookups)+len(histories) > ratelimit.MaxLookups {
		return operator.Undecidable
	}
	guess := ratelimit.Absent
	if u.against == operator.False {
		guess = ratelimit.Present
	}

	outcome := operator.False
	for _, name := range histories {
		h := e.policy.histories[name]
		value := historyValue{h, h.hash(text)}
		if keeper, kept := u.keptBy[value]; kept && keeper < u.caller {
			outcome = operator.True
			continue
		}
		// Once the value is found the others are only asked, in case that was a guess.
		lookup := e.lookUp(value)
		if outcome == operator.True {
			continue
		}
		lookup.Expect = cmp.Or(lookup.Expect, e.facts.Seen[h.key(e)][value.value], guess)
		if lookup.Expect == ratelimit.Present || lookup.Expect == ratelimit.MaybeDropped && u.against == operator.True {
			outcome = operator.True
		}
	}
	return outcome
}

func (e *evaluation) lookUp(value historyValue) *ratelimit.Lookup {
	u := &e.values
	set := setFor(&u.sets, value.history.key(e))
	i, asked := u.lookups[value]
	if !asked {
		if u.lookups == nil {
			u.lookups = map[historyValue]int{}
		}
		i, set.Lookups = len(set.Lookups), append(set.Lookups, ratelimit.Lookup{Value: value.value})
		u.lookups[value] = i
	}
	return &set.Lookups[i]
}

// conclude gives a decision its values. One that refuses keeps none.
func (u *usedValues) conclude(passed bool, d *Decision) {
	if passed {
		d.Values, d.ValuesOnSuccess = u.sets, u.onSuccess
		return
	}
	for _, set := range u.sets {
		if len(set.Lookups) > 0 {
			d.Values = append(d.Values, ratelimit.ValueSet{Key: set.Key, Lookups: set.Lookups})
		}
	}
}
