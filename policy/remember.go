package policy

import (
	"fmt"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A Remember is the long form of an item of [Rule.Records]. It adds one to a
// history if When holds, and can keep values there for seen_in to find.
type Remember struct {
	History string      `json:"history"`
	When    []Condition `json:"when,omitempty"`
	// Value is a path. The item then applies only if that gives a string or a number.
	Value string `json:"value,omitempty"`
	Find  string `json:"find,omitempty"` // as in [Condition]
}

func decodeRemember(n *document.Node) Remember {
	return Remember{
		History: decodeText[string](n.Get("history")),
		When:    decodeList(n.Get("when"), decodeCondition),
		Value:   decodeText[string](n.Get("value")),
		Find:    decodeText[string](n.Get("find")),
	}
}

// A rememberItem is a compiled [Remember].
type rememberItem struct {
	history *history
	when    *entry
	value   *jsonpath.Path
	find    *finder
	pointer string
}

// remembers compiles the items, and parts those that read the result from the rest.
func (b *ruleBuilder) remembers(sources []Remember) (ofCall, ofResult []rememberItem) {
	for i, source := range sources {
		pointer, resultReads := itemPointer(b.rule.pointer+"/remembers", i), len(b.resultReads)
		item := rememberItem{history: b.history(pointer+"/history", source.History), find: finders[source.Find], pointer: pointer}
		if len(source.When) > 0 {
			item.when = &entry{conditions: b.conditionList(pointer, "/when/", source.When), pointer: pointer + "/when"}
			item.when.grants = item.history != nil && item.history.onSuccess
		}
		if source.Value != "" {
			item.value = b.path(pointer+"/value", source.Value)
		} else if source.Find != "" {
			b.report(pointer+"/find", `"find" needs a "value" to search`)
		}
		if item.value != nil && item.value.Root == jsonpath.History {
			b.report(pointer+"/value", "a count is no value to remember")
		} else if item.value != nil && item.find == nil {
			b.readAlong(*item.value, true)
		}
		if len(b.resultReads) > resultReads {
			ofResult = append(ofResult, item)
		} else {
			ofCall = append(ofCall, item)
		}
	}
	return ofCall, ofResult
}

// rememberCall applies the items that read only the call. How a forwarded call
// ends is not known, so it earns none on success.
func (c *judgement) rememberCall() bool {
	for _, r := range c.rules {
		for i := range r.remembers {
			item := &r.remembers[i]
			if c.remember(item, !item.history.onSuccess || c.depth == 0, item.history.onSuccess); c.missesFact {
				return c.refuse(Unavailable, item.pointer, "")
			}
		}
	}
	return true
}

// rememberResult applies the items that read the result.
func (c *judgement) rememberResult(own *Call) bool {
	result := c.e.result
	for i := range result.calls {
		if !c.resume(&result.calls[i], own) {
			return false
		}
		succeeded := c.number == 0 && result.failed == operator.False
		for _, r := range c.rules {
			for j := range r.result.remembers {
				item := &r.result.remembers[j]
				if c.remember(item, !item.history.onSuccess || succeeded, false); c.missesFact {
					return c.refuse(Unavailable, item.pointer, "")
				}
			}
		}
	}
	c.tool = result.name
	return true
}

// remember applies an item if it is due and holds: with the call's charges, or
// once the tool has succeeded.
func (c *judgement) remember(item *rememberItem, due, onSuccess bool) {
	var values []ratelimit.Hash
	applies := due
	// What is in doubt counts in a history that forbids, and not in one that permits.
	if applies && item.when != nil {
		outcome, _ := c.decide(item.when)
		applies = outcome == operator.True || outcome == operator.Undecidable && !item.history.onSuccess
	}
	if applies && item.value != nil {
		var inDoubt bool
		values, inDoubt = c.valuesOf(item)
		applies = len(values) > 0 || inDoubt && !item.history.onSuccess
	}
	if c.trace.applies(item.pointer, applies); !applies {
		return
	}

	e := c.e
	sets := &e.values.sets
	if onSuccess {
		sets = &e.values.onSuccess
		e.recordOnSuccess(item.history)
	} else {
		e.recorded = append(e.recorded, item.history)
		e.values.noteKept(item.history, values, c.number)
	}
	if item.value != nil {
		set := setFor(sets, item.history.key(e))
		set.Keep, set.Source = append(set.Keep, values...), sourceOf(c.tool, e.facts.Server)
	}
}

// valuesOf returns the distinct values at an item's path. It stops at one more
// than a store takes, so that the store knows that it has dropped some.
func (c *judgement) valuesOf(item *rememberItem) (values []ratelimit.Hash, inDoubt bool) {
	distinct := map[ratelimit.Hash]bool{}
	add := func(at cursor) bool {
		text, ok := c.e.textOf(at.value)
		rounded := !ok && at.value.Kind() == jsonkind.Number
		inDoubt = inDoubt || at.unreadable || rounded
		if ok && !at.orAbsent || (ok || rounded) && !item.history.onSuccess {
			if value := item.history.hash(text); !distinct[value] {
				distinct[value], values = true, append(values, value)
			}
		}
		return len(values) <= ratelimit.MaxValuesPerRequest && !c.e.meter.Stopped()
	}
	start, steps := c.root(item.value, &c.e.subject)
	start.each(steps, func(at cursor) bool {
		switch {
		case item.find != nil && at.present():
			return c.e.eachFound(item.find, at, add)
		case at.value.Kind() == jsonkind.Array:
			return at.each([]jsonpath.Step{{Kind: jsonpath.Each}}, add)
		}
		return add(at)
	})
	return values, inDoubt
}

// sourceOf names a tool for whoever asks what last added to a history.
func sourceOf(tool, server string) string {
	if server != "" {
		tool += " on " + server
	}
	return strings.ToValidUTF8(tool[:min(len(tool), ratelimit.MaxSourceBytes)], "")
}

// describe is for [Policy.Explain].
func (item *rememberItem) describe() string {
	switch {
	case item.find != nil:
		return fmt.Sprintf("%s, with %s in %v", item.history.declared, item.find.noun, item.value)
	case item.value != nil:
		return fmt.Sprintf("%s, with %v", item.history.declared, item.value)
	}
	return item.history.declared
}
