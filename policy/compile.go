package policy

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/match/regex"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A compiler turns a Document into a Policy. It reports the faults that the
// format's schema cannot, and goes on past them so that all are found at once.
type compiler struct {
	policy *Policy
	report func(pointer, message string)

	kind      Kind // of the rules being compiled
	detectors []string
	rules     int // how many have been compiled
	histories map[string]*history
	throttles map[string]int // how often each name has been given out

	// Large policies repeat themselves. Sharing what is equal keeps them small.
	conditions map[conditionKey]*condition
	paths      map[string]jsonpath.Path
	shapes     map[string]*arguments.Shape
	regexes    *regex.Pool
}

// compile returns a Policy that must not be used if report was called.
func compile(doc *Document, report func(pointer, message string)) *Policy {
	c := compiler{
		policy:     &Policy{tools: newRuleIndex(doc.Default), listCallable: doc.List == "callable"},
		report:     report,
		histories:  map[string]*history{},
		throttles:  map[string]int{},
		regexes:    new(regex.Pool),
		conditions: map[conditionKey]*condition{},
		paths:      map[string]jsonpath.Path{},
		shapes:     map[string]*arguments.Shape{},
	}
	// Rules are ranked as they are compiled.
	c.addHistories(doc.History)
	c.addFacts(doc.Facts)
	c.addTimezone(doc.Timezone)
	c.addDetectors(doc.Detectors)
	c.addHidden(doc.Hide)
	c.addTools(doc.Tools)
	c.addCategories(doc.Categories)
	c.addRestrictions(doc.Restrictions)
	c.addAllTools(doc.AllTools)
	c.addSections(doc)
	return c.policy
}

func (c *compiler) addHistories(histories map[string]History) {
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		window, _ := c.window(document.Append("/history", name), h.Window, false)
		c.histories[name] = &history{newCounter("history", name, h.Scope, window), name, h.On == "success", h.IgnoreCase, c.always(name, h)}
	}
	c.policy.histories = c.histories
}

func (c *compiler) history(pointer, name string) *history {
	h := c.histories[name]
	if h == nil {
		hint := match.Hint(name, slices.Sorted(maps.Keys(c.histories)))
		c.report(pointer, fmt.Sprintf(`%s is not declared under "history"%s`, document.Quote(name), hint))
	}
	return h
}

func (c *compiler) addHidden(names []string) {
	for i, name := range names {
		r := c.rule(c.kind.pointer()+"/hide/"+strconv.Itoa(i), "", &Rule{Action: Hide})
		r.actionPointer = r.pointer
		c.attach(r, name)
	}
}

func (c *compiler) addTools(tools Tools) {
	for _, exact := range [...]bool{true, false} {
		for i := range tools {
			name := tools[i].Name
			if match.IsGlob(name) == exact {
				continue
			}
			pointer := document.Append(c.kind.rulesPointer(), name)
			c.checkWildcard(pointer, name)
			r := c.rule(pointer, c.kind.noun()+"s/"+name, &tools[i].Rule)
			r.covers, r.exact = true, exact
			c.attach(r, name)
		}
	}
}

func (c *compiler) addCategories(rules map[Category]Rule) {
	for _, category := range slices.Sorted(maps.Keys(rules)) {
		source := rules[category]
		r := c.rule(document.Append("/categories", string(category)), "categories/"+string(category), &source)
		r.covers = true
		c.policy.tools.categories[category], c.policy.needsDefinitions = r, true
	}
}

func (c *compiler) addRestrictions(restrictions []Restriction) {
	for i := range restrictions {
		source := &restrictions[i]
		tools := slices.Compact(slices.Sorted(slices.Values(source.Tools)))
		categories := slices.Compact(slices.Sorted(slices.Values(source.Categories)))
		place := fmt.Sprintf("restrictions/%+q%+q", tools, categories)
		except := slices.Compact(slices.Sorted(slices.Values(source.Except)))
		if len(except) > 0 {
			place += fmt.Sprintf("%+q", except)
		}
		r := c.rule("/restrictions/"+strconv.Itoa(i), place, &source.Rule)
		for _, name := range except {
			r.except, c.policy.tools.hasExceptions = append(r.except, match.CompileGlob(name)), true
		}
		for _, name := range tools {
			c.policy.tools.attach(r, name)
		}
		for _, category := range categories {
			c.policy.tools.byCategory[category] = append(c.policy.tools.byCategory[category], r)
			c.policy.needsDefinitions = true
		}
	}
}

func (c *compiler) addAllTools(source *Rule) {
	if source != nil {
		c.policy.tools.allTools = c.rule("/all_tools", "all_tools", source)
	}
}

// rule compiles a rule. Its private counters are named after place, which does
// not change when the document is reordered.
func (c *compiler) rule(pointer, place string, source *Rule) *rule {
	b := ruleBuilder{compiler: c, rule: &rule{
		rank:         c.rules,
		action:       source.Action,
		validateArgs: source.ValidateArgs,
		pin:          strings.ToLower(source.Pin),
		pointer:      pointer,
		reason:       source.Reason,
	}}
	r := b.rule
	if r.action != "" {
		r.actionPointer = pointer + "/action"
	}
	r.require = b.entries("/require/", source.Require, true)
	r.denyIf = b.entries("/deny_if/", source.DenyIf, false)
	r.approvalIf = b.entries("/approval_if/", source.ApprovalIf, false)
	r.limits = b.limits(source, place)
	if r.throttle = b.throttle(source.Throttle, place); r.throttle != nil {
		r.throttles = []Bucket{*r.throttle}
	}
	r.forwards = b.forwards(source.Forwards)
	for i, name := range source.Records {
		r.records = append(r.records, c.history(pointer+"/records/"+strconv.Itoa(i), name))
	}
	var fromResult []rememberItem
	r.remembers, fromResult = b.remembers(source.Remembers)
	r.result = b.result(source.Result, fromResult)
	r.shape, r.simple = b.shape(), isSimple(*source) && r.schemas == nil && r.detectors == nil && r.result == nil
	c.rules++
	c.policy.needsDefinitions = c.policy.needsDefinitions || r.pin != "" || r.validateArgs
	return r
}

// isSimple names the fields that may be set, so that a new one counts as a check.
func isSimple(r Rule) bool {
	r.Description, r.Require, r.DenyIf, r.Throttle, r.Limits, r.RateLimit = "", nil, nil, nil, nil, nil
	return reflect.ValueOf(r).IsZero()
}
