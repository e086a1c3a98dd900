package replay

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy"
)

// needs is what the rules in force for a call read, and what they change.
type needs struct {
	pointers []string

	readsArguments, readsRights, readsHost, readsResult bool

	// What the call adds to the store: in all, from its result, and on success.
	effects, resultEffects, successEffects []effect
}

// An effect is the most that a call adds to a counter or a history.
type effect struct {
	name   string
	amount float64
}

// lacking says what the log lacks for the call to be judged, or "".
func (n *needs) lacking(hasValues bool) string {
	switch {
	case n.readsArguments && !hasValues:
		return lacksValues
	case n.readsRights:
		return lacksRights
	case n.readsHost:
		return lacksFacts
	}
	return ""
}

// ruleFacts holds the needs of each rule of a policy, by its JSON Pointer.
type ruleFacts struct {
	doc   policy.Document
	rules map[string]*needs
}

func newRuleFacts(p *policy.Policy) *ruleFacts {
	f := &ruleFacts{doc: p.Document(), rules: map[string]*needs{}}
	for pointer, rule := range f.doc.Rules() {
		f.rules[pointer] = f.needsOf(pointer, rule)
	}
	return f
}

// of adds up the needs of the rules in an explanation.
func (f *ruleFacts) of(explanation policy.Explanation) (all needs) {
	for _, call := range explanation.Calls {
		for _, rule := range call.Parts {
			if n := f.rules[rule.Rule]; n != nil {
				all.pointers = append(all.pointers, rule.Rule)
				all.readsArguments, all.readsRights = all.readsArguments || n.readsArguments, all.readsRights || n.readsRights
				all.readsHost, all.readsResult = all.readsHost || n.readsHost, all.readsResult || n.readsResult
				all.effects = append(all.effects, n.effects...)
				all.resultEffects = append(all.resultEffects, n.resultEffects...)
				all.successEffects = append(all.successEffects, n.successEffects...)
			}
		}
	}
	return all
}

func (f *ruleFacts) needsOf(pointer string, rule policy.Rule) *needs {
	n := &needs{readsArguments: rule.ValidateArgs || rule.Forwards != nil}
	for _, entry := range slices.Concat(rule.Require, rule.DenyIf, rule.ApprovalIf) {
		f.read(n, entry.Conditions)
	}
	if result := rule.Result; result != nil {
		n.readsResult = result.MaxBytes != "" || len(result.WithholdIf) > 0
		for _, redaction := range result.Redact {
			n.readsHost = n.readsHost || slices.ContainsFunc(redaction.Detect, func(kind string) bool { return slices.Contains(f.doc.Detectors, kind) })
		}
	}
	if rule.RateLimit != nil {
		n.effects = append(n.effects, effect{pointer, 1})
	}
	for _, limit := range rule.Limits {
		cost := effect{"limit/" + limit.Counter, math.Inf(1)}
		if limit.IncrementFrom == "" {
			cost.amount, _ = cmp.Or(limit.Increment, "1").Float64() // The policy has loaded.
		}
		n.add(cost, f.read(n, limit.When, limit.Per, limit.MaxFrom, limit.IncrementFrom), false)
	}
	items := slices.Clone(rule.Remembers)
	for _, history := range rule.Records {
		items = append(items, policy.Remember{History: history})
	}
	for _, item := range items {
		n.add(effect{"history/" + item.History, 1}, f.read(n, item.When, item.Value), f.doc.History[item.History].On == "success")
	}
	return n
}

func (n *needs) add(e effect, fromResult, onSuccess bool) {
	if n.effects = append(n.effects, e); fromResult {
		n.readsResult, n.resultEffects = true, append(n.resultEffects, e)
	} else if onSuccess {
		n.successEffects = append(n.successEffects, e)
	}
}

// read notes what conditions and paths read, and reports whether the result is among it.
func (f *ruleFacts) read(n *needs, conditions []policy.Condition, paths ...string) (result bool) {
	for _, c := range conditions {
		paths = append(paths, c.Path, c.ValueFrom)
		n.readsHost = n.readsHost || c.Op == "detects" && slices.ContainsFunc(f.doc.Detectors, func(kind string) bool {
			return bytes.Contains(c.Value, []byte(`"`+kind+`"`))
		})
	}
	for _, path := range paths {
		root := jsonpath.RootOf(path)
		n.readsArguments = n.readsArguments || root == jsonpath.Args
		n.readsRights = n.readsRights || root == jsonpath.Claims || root == jsonpath.Scopes
		n.readsHost = n.readsHost || root == jsonpath.Facts
		result = result || root.OfResult()
	}
	return result
}
