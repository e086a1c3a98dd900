package policy

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/jsonpath"
)

// A compiler turns a Document into a Policy. It reports the faults that the
// format's schema cannot, and goes on past them so that all are found at once.
type compiler struct {
	policy *Policy
	report func(pointer, message string)

	rules     []*rule
	histories map[string]*history
	patterns  map[string]*pattern // by folded text
	throttles map[string]int      // how often each name has been given out

	// Large policies repeat themselves. Sharing what is equal keeps them small,
	// and keeps the work for one tool in the processor's cache for the next.
	conditions map[conditionKey]*condition
	paths      map[string]jsonpath.Path
	shapes     map[string]*arguments.Shape
}

// compile returns a Policy that must not be used if report was called.
func compile(doc *Document, report func(pointer, message string)) *Policy {
	c := compiler{
		policy: &Policy{
			allowByDefault: doc.Default == Allow,
			listCallable:   doc.List == "callable",
			byName:         make(map[string][]*rule, len(doc.Tools)),
			foldedNames:    make(map[string]bool, len(doc.Tools)),
			byCategory:     map[Category][]*rule{},
			categories:     map[Category]*rule{},
		},
		report:     report,
		histories:  map[string]*history{},
		patterns:   map[string]*pattern{},
		throttles:  map[string]int{},
		conditions: map[conditionKey]*condition{},
		paths:      map[string]jsonpath.Path{},
		shapes:     map[string]*arguments.Shape{},
	}
	// Rules are ranked as they are compiled.
	c.addHistories(doc.History)
	c.addHidden(doc.Hide)
	c.addTools(doc.Tools)
	c.addCategories(doc.Categories)
	c.addRestrictions(doc.Restrictions)
	c.addAllTools(doc.AllTools)
	return c.policy
}

func (c *compiler) addHistories(histories map[string]History) {
	for _, name := range slices.Sorted(maps.Keys(histories)) {
		h := histories[name]
		window, _ := c.window(document.Append("/history", name), h.Window, false)
		c.histories[name] = &history{newCounter("history", name, h.Scope, window), name, h.On == "success"}
	}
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
		r := c.rule("/hide/"+strconv.Itoa(i), "", &Rule{Action: Hide})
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
			pointer := document.Append("/tools", name)
			if !exact && strings.Trim(name, "*") == "" {
				c.report(pointer, `a bare "*" is not a tool: use "all_tools" for a rule on every call, and "default" to allow or deny the tools that are not named`)
			}
			r := c.rule(pointer, "tools/"+name, &tools[i].Rule)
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
		c.policy.categories[category], c.policy.needsDefinitions = r, true
	}
}

func (c *compiler) addRestrictions(restrictions []Restriction) {
	for i := range restrictions {
		source := &restrictions[i]
		tools := slices.Compact(slices.Sorted(slices.Values(source.Tools)))
		categories := slices.Compact(slices.Sorted(slices.Values(source.Categories)))
		r := c.rule("/restrictions/"+strconv.Itoa(i), fmt.Sprintf("restrictions/%+q%+q", tools, categories), &source.Rule)
		for _, name := range tools {
			c.attach(r, name)
		}
		for _, category := range categories {
			c.policy.byCategory[category] = append(c.policy.byCategory[category], r)
			c.policy.needsDefinitions = true
		}
	}
}

func (c *compiler) addAllTools(source *Rule) {
	if source == nil {
		return
	}
	all := c.rule("/all_tools", "all_tools", source)
	for _, r := range c.rules {
		if r != all && r.throttles != nil {
			r.throttles = append(r.throttles, all.throttles...)
		}
	}
	c.policy.allTools = all
}

// attach puts a rule in force for a tool name or a pattern.
func (c *compiler) attach(r *rule, name string) {
	folded := match.Fold(name)
	if !match.IsGlob(name) {
		c.policy.byName[name] = append(c.policy.byName[name], r)
		c.policy.foldedNames[folded] = true
		return
	}
	p := c.patterns[folded]
	if p == nil {
		p = &pattern{folded: match.CompileGlob(folded)}
		c.patterns[folded], c.policy.patterns = p, append(c.policy.patterns, p)
	}
	p.spellings = append(p.spellings, patternRule{match.CompileGlob(name), r})
}

// rule compiles a rule. Its private counters are named after place, which does
// not change when the document is reordered.
func (c *compiler) rule(pointer, place string, source *Rule) *rule {
	b := ruleBuilder{compiler: c, rule: &rule{
		rank:         len(c.rules),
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
	r.throttles = b.throttle(source.Throttle, place)
	r.forwards = b.forwards(source.Forwards)
	for i, name := range source.Records {
		r.records = append(r.records, c.history(pointer+"/records/"+strconv.Itoa(i), name))
	}
	r.shape, r.parts = b.shape(), partsOf(r)
	c.rules = append(c.rules, r)
	c.policy.needsDefinitions = c.policy.needsDefinitions || r.pin != "" || r.validateArgs
	return r
}
