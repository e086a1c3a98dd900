package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/analysis"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// An analyst puts the conditions of policies to package analysis, and has the
// engine judge the values that it comes up with.
type analyst struct {
	analysis.Solver
	tests map[testKey]*analysis.Test
	tools map[string]LintTool
}

func newAnalyst() *analyst {
	return &analyst{tests: map[testKey]*analysis.Test{}, tools: map[string]LintTool{}}
}

// An edition is one of the policies under analysis: the old one or the new one.
type edition struct {
	*Policy
	analyst   *analyst
	doc       *Document
	sources   map[string]Condition // by pointer
	detectors map[string]Detector  // the host's, as ones that find nothing
	uses      map[historyUse]effect
}

func (a *analyst) edition(p *Policy) *edition {
	e := &edition{Policy: p, analyst: a, doc: decodeDocument(p.tree), sources: map[string]Condition{}, detectors: map[string]Detector{}}
	for _, r := range e.doc.placedRules() {
		for _, c := range r.conditions() {
			e.sources[c.pointer] = c.Condition
		}
	}
	for _, kind := range e.doc.Detectors {
		e.detectors[kind] = func(string) [][2]int { return nil }
	}
	return e
}

// A testKey is the same for tests that always come out alike, in either policy.
type testKey struct {
	conditionKey
	every, defaults bool
	view, variant   string
	always          string
}

// A predicate is an entry, ready to be asked about.
type predicate struct {
	key   string // the same for entries that always come out alike
	any   bool
	tests []*analysis.Test
	fixed []operator.Outcome // of the conditions that the name alone decides
}

func (p predicate) atLeast(least operator.Outcome) analysis.Formula {
	var parts []analysis.Formula
	for _, outcome := range p.fixed {
		parts = append(parts, analysis.Of(outcome >= least))
	}
	for _, t := range p.tests {
		parts = append(parts, analysis.AtLeast(t, least))
	}
	if p.any {
		return analysis.Any(parts...)
	}
	return analysis.All(parts...)
}

func (p predicate) isFalse() analysis.Formula {
	return analysis.Not(p.atLeast(operator.FalseAsWritten))
}

// holds reports that the entry is true, if only as the call is written.
func (p predicate) holds() analysis.Formula { return p.atLeast(operator.TrueAsWritten) }

// decided is what approval_if and a limit's when need, not to refuse the call.
func (p predicate) decided() analysis.Formula { return analysis.Any(p.isFalse(), p.holds()) }

// predicate returns a true one for a nil entry. One that is late is decided once
// the result has come.
func (t *terms) predicate(en *entry, late bool) (p predicate) {
	if en == nil {
		return p
	}
	list := en.pointer + "/conditions"
	if strings.HasSuffix(en.pointer, "/when") {
		list = en.pointer
	}
	var keys []string
	for _, cond := range en.conditions {
		source := t.sources[itemPointer(list, cond.index)]
		test := t.test(cond, &source, en, late)
		if keys = append(keys, strconv.Itoa(test.ID)); t.Exact && t.isOnName(cond) {
			p.fixed = append(p.fixed, test.Run(nil))
		} else {
			p.tests = append(p.tests, test)
		}
	}
	slices.Sort(keys)
	joiner := "&"
	if p.any = en.any && len(keys) > 1; p.any {
		joiner = "|"
	}
	p.key = strings.Join(slices.Compact(keys), joiner)
	return p
}

// isOnName reports whether the name of the call decides a condition.
func (s *subject) isOnName(cond *condition) bool {
	return s.followsName(&cond.path) && (cond.from == nil || s.followsName(cond.from)) && cond.op.Histories == nil && cond.op.Detectors == nil
}

func (s *subject) followsName(path *jsonpath.Path) bool {
	return path != nil && (path.Root == jsonpath.Tool || path.Root == jsonpath.Args && s.kind == KindResource)
}

// keyFor starts the key of a test on these paths, which may be nil.
func (t *terms) keyFor(late bool, paths ...*jsonpath.Path) (key testKey) {
	for _, path := range paths {
		switch {
		case path == nil:
		case t.followsName(path):
			key.view += fmt.Sprintf("%s %q", t.kind, t.Name)
		case path.Root == jsonpath.Args:
			key.defaults = t.defaults
		case path.Root.OfTime():
			key.view += fmt.Sprint(t.timezone, late)
		case path.Root == jsonpath.History, path.Root == jsonpath.Facts:
			key.view += fmt.Sprint(late)
		}
	}
	return key
}

// test returns the one Test for a condition of an entry.
func (t *terms) test(cond *condition, source *Condition, en *entry, late bool) *analysis.Test {
	var value bytes.Buffer
	_ = json.Compact(&value, source.Value) // It has loaded, or is left out.
	key := t.keyFor(late, &cond.path, cond.from)
	key.conditionKey = conditionKey{0, cond.path.String(), source.Op, value.String(), "", source.Find, source.IgnoreCase, cond.not, cond.optional}
	key.every = en.every && (cond.path.Many() || cond.find != nil)
	if cond.from != nil {
		key.valueFrom = cond.from.String()
	}
	var always []string
	for _, name := range cond.op.Histories {
		if h := t.doc.History[name]; h.Always != "" && h.IgnoreCase {
			always = append(always, "(?i)"+h.Always)
		} else if h.Always != "" {
			always = append(always, h.Always)
		}
		// A value that may have been dropped counts against the call.
		key.variant, key.always = fmt.Sprint(late, (en.every || en.grants) == cond.not), fmt.Sprintf("%q", always)
	}
	return t.analyst.testFor(key, func() *analysis.Test {
		return &analysis.Test{
			Path: cond.path, From: cond.from, Find: source.Find, Op: source.Op, Value: value.Bytes(),
			IgnoreCase: source.IgnoreCase, Not: cond.not, Every: key.every, Always: always,
			OnURI: t.kind == KindResource && cond.path.Root == jsonpath.Args, Defaults: key.defaults, View: key.view, Variant: key.variant,
			One: t.judgeOfValues(cond),
			Run: t.judgeOfScenes(func(c *judgement) operator.Outcome { return c.test(cond, key.every) }, cond),
		}
	})
}

// check returns a test that the analysis can only try, on the values given.
func (t *terms) check(what string, path *jsonpath.Path, passes func(*judgement) bool, values ...json.RawMessage) *analysis.Test {
	key := t.keyFor(path.Root.OfResult(), path)
	key.path, key.variant = path.String(), what
	return t.analyst.testFor(key, func() *analysis.Test {
		run := t.judgeOfScenes(func(c *judgement) operator.Outcome { return operator.Of(passes(c)) }, &condition{path: *path})
		return &analysis.Test{Path: *path, Value: rawjson.Array(values), Run: run}
	})
}

// bound returns the test that the number at a path is at most most.
func (t *terms) bound(path *jsonpath.Path, most string) *analysis.Test {
	source := Condition{Op: "lte", Value: json.RawMessage(most)}
	op, _ := operator.Compile(source.Op, source.Value, operator.Options{}) // which takes any amount
	return t.test(&condition{path: *path, op: op}, &source, &entry{every: true}, false)
}

func (a *analyst) testFor(key testKey, build func() *analysis.Test) *analysis.Test {
	if a.tests[key] == nil {
		test := build()
		test.ID, a.tests[key] = len(a.tests), test
	}
	return a.tests[key]
}

// judgeOfValues returns the [analysis.Test.One] of a condition.
func (t *terms) judgeOfValues(cond *condition) func(arguments.Value, bool) operator.Outcome {
	onArgument := *cond
	onArgument.key, onArgument.path.Steps = "", []jsonpath.Step{{Key: "v"}}
	return func(value arguments.Value, wholeArgument bool) operator.Outcome {
		e := newEvaluation(t.Policy, &Caller{}, &Facts{Detectors: t.detectors}, nil)
		defer e.release()
		e.scratch.Memory = nil
		at := cursor{value: value}
		switch {
		case cond.from != nil && at.present():
			return operator.Undecidable // for want of the other value
		case wholeArgument && at.present():
			c := &e.calls[0]
			c.e, c.missesFact = e, false
			c.args.value, _ = c.tree.ReadAll(rawjson.Object(rawjson.Field{Name: "v", Value: value.Raw()})) // which has been read once
			return c.test(&onArgument, false)
		case cond.exists && cond.find == nil && e.caller.lacks(&cond.path) && len(cond.path.Steps) == 0 && at.present() && len(value.Raw()) == len(`""`):
			at = cursor{} // no grant, or no scopes
		}
		return cond.test(at, arguments.Value{}, &e.scratch)
	}
}

// judgeOfScenes returns an [analysis.Test.Run] that sets up the call in a scene,
// with its result if cond reads that, and then calls judge.
func (t *terms) judgeOfScenes(judge func(*judgement) operator.Outcome, cond *condition) func(analysis.Scene) operator.Outcome {
	return func(scene analysis.Scene) operator.Outcome {
		w := t.witnessOf(scene)
		call, facts := w.call(), t.factsOf(w)
		e := newEvaluation(t.Policy, &call.Caller, &facts, nil)
		defer e.release()
		e.kind, e.scratch.Memory = t.kind, rememberedTexts{e, w.Remembered}
		c := e.begin(0, call.Tool)
		c.raw = argumentsOf(&call)
		c.args.value, _ = c.tree.ReadAll(c.raw.raw) // What cannot be read is missing, and fails as a witness.
		if cond.path.Root.OfResult() || cond.from != nil && cond.from.Root.OfResult() {
			shape := new(arguments.Shape)
			shape.Add([]jsonpath.Step{{Kind: jsonpath.Descend}}) // which keeps every value
			e.result = viewOf(Response{Result: resultOf(scene)})
			e.result.pendingResult = &pendingResult{calls: []pendingCall{{rules: []*rule{{result: &resultRule{shape: shape}}}}}}
			if !c.readResult() {
				return operator.Undecidable
			}
		}
		return judge(c)
	}
}

// rememberedTexts answers seen_in from a witness.
type rememberedTexts struct {
	e    *evaluation
	kept map[string][]string
}

func (m rememberedTexts) Seen(histories []string, v arguments.Value) operator.Outcome {
	text, ok := m.e.textOf(v)
	if !ok {
		return operator.Undecidable
	}
	return operator.Of(slices.ContainsFunc(histories, func(name string) bool {
		always := m.e.policy.histories[name].always
		return slices.Contains(m.kept[name], string(text)) || always != nil && always.Test(v, &m.e.scratch) == operator.True
	}))
}
