package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A ruleBuilder compiles the parts of one rule, and gathers what they read.
type ruleBuilder struct {
	*compiler
	rule        *rule
	reads       []jsonpath.Path // of the arguments
	resultReads []jsonpath.Path
}

// path parses a path that the rule reads. It returns nil after a fault.
func (b *ruleBuilder) path(pointer, text string) *jsonpath.Path {
	path, err := b.parsePath(text)
	if err != nil {
		b.report(pointer, err.Error())
		return nil
	}
	b.read(path)
	return &path
}

func (b *ruleBuilder) read(path jsonpath.Path) {
	if path.Root == jsonpath.Args {
		b.reads = append(b.reads, path)
	} else if path.Root.OfResult() {
		b.resultReads = append(b.resultReads, path)
	}
}

func (b *ruleBuilder) shape() *arguments.Shape {
	if len(b.reads) == 0 {
		return nil
	}
	var identity strings.Builder
	for _, path := range b.reads {
		identity.WriteString(path.String() + "\n")
	}
	shape := b.shapes[identity.String()]
	if shape == nil {
		shape = new(arguments.Shape)
		for _, path := range b.reads {
			shape.Add(path.Steps)
		}
		b.shapes[identity.String()] = shape
	}
	return shape
}

func (b *ruleBuilder) entries(field string, sources []Entry, every bool) []entry {
	entries := make([]entry, len(sources))
	for i, source := range sources {
		pointer := b.rule.pointer + field + strconv.Itoa(i)
		entries[i] = entry{conditions: b.conditionList(pointer, "/conditions/", source.Conditions), every: every, pointer: pointer, onDeny: source.OnDeny}
		if entries[i].any = source.Match == "any"; entries[i].any && len(source.Conditions) == 0 {
			b.report(pointer+"/conditions", `an entry with "match": "any" needs at least one condition`)
		}
	}
	return entries
}

// conditionList puts last the conditions that depend on the store, and after
// them those that depend on the host, so that an entry which another condition
// settles asks neither.
func (b *ruleBuilder) conditionList(owner, field string, sources []Condition) (conditions []*condition) {
	for i := range sources {
		if cond := b.sharedCondition(owner, field, i, &sources[i]); cond != nil {
			conditions = append(conditions, cond)
		}
	}
	slices.SortStableFunc(conditions, func(a, b *condition) int { return a.cost() - b.cost() })
	return conditions
}

func (cond *condition) cost() int {
	switch {
	case cond.path.Root == jsonpath.Facts || cond.from != nil && cond.from.Root == jsonpath.Facts:
		return 2
	case cond.history != nil || cond.fromHistory != nil || cond.op.Histories != nil:
		return 1
	}
	return 0
}

type conditionKey struct {
	index                            int
	path, op, value, valueFrom, find string
	ignoreCase, not, optional        bool
}

func (b *ruleBuilder) sharedCondition(owner, field string, index int, s *Condition) *condition {
	key := conditionKey{index, s.Path, s.Op, string(s.Value), s.ValueFrom, s.Find, s.IgnoreCase, s.Not, s.Optional}
	cond := b.conditions[key]
	if cond == nil {
		if cond = b.condition(owner+field+strconv.Itoa(index), s); cond == nil {
			return nil
		}
		cond.index, b.conditions[key] = index, cond
	}
	b.readAlong(cond.path, cond.op.Elements && cond.find == nil)
	if cond.from != nil {
		b.readAlong(*cond.from, cond.op.Members)
	}
	b.rule.detectors = append(b.rule.detectors, cond.op.Detectors...)
	if cond.op.Schema != nil && cond.path.Root == jsonpath.Args && cond.find == nil {
		b.rule.schemas = append(b.rule.schemas, schemaCondition{cond, owner})
	}
	return cond
}

// readAlong notes a path that is read, perhaps with the elements of its value.
func (b *ruleBuilder) readAlong(path jsonpath.Path, elements bool) {
	if elements {
		path.Steps = append(slices.Clip(path.Steps), jsonpath.Step{Kind: jsonpath.Each})
	}
	b.read(path)
}

func (c *compiler) parsePath(text string) (path jsonpath.Path, err error) {
	path, known := c.paths[text]
	if !known {
		if path, err = jsonpath.Parse(text); err == nil && path.Root == jsonpath.Facts {
			err = c.readFact(path.Steps[0].Key)
		}
		if err == nil {
			c.paths[text] = path
		}
	}
	c.policy.readsTime = c.policy.readsTime || path.Root.OfTime()
	return path, err
}

// condition returns nil after a fault.
func (c *compiler) condition(pointer string, source *Condition) *condition {
	path, pathErr := c.parsePath(source.Path)
	if pathErr != nil {
		c.report(pointer+"/path", pathErr.Error())
	}
	cond := &condition{path: path, not: source.Not, optional: source.Optional, exists: source.Op == "exists", find: finders[source.Find]}
	ok := c.addOperator(pointer, cond, source) && pathErr == nil
	if path.Root == jsonpath.History {
		cond.history = c.history(pointer+"/path", path.Steps[0].Key)
		ok = ok && cond.history != nil && c.findFlips(pointer, cond, source)
	}
	if ok && cond.from != nil && cond.from.Root == jsonpath.History {
		cond.fromHistory = c.history(pointer+"/value_from", cond.from.Steps[0].Key)
		ok = cond.fromHistory != nil
	}
	for _, name := range cond.op.Histories {
		ok = c.history(pointer+"/value", name) != nil && ok
	}
	if !ok || !c.checkTimeCondition(pointer, cond, source) {
		return nil
	}
	if path.Root == jsonpath.Args && len(path.Steps) == 1 && !path.Many() && cond.from == nil && cond.find == nil && !cond.not && cond.op.Histories == nil {
		cond.key = path.Steps[0].Key
	}
	if cond.op.Schema != nil {
		cond.strings = stringsOfSchema(source.Value)
	}
	cond.statement = statementOf(cond, source)
	return cond
}

func (c *compiler) addOperator(pointer string, cond *condition, source *Condition) bool {
	options := operator.Options{IgnoreCase: source.IgnoreCase, Words: cond.path.Root == jsonpath.Claims, Detectors: c.detectors, Regexes: c.regexes}
	var err error
	switch {
	case !operator.Known(source.Op):
		pointer, err = pointer+"/op", fmt.Errorf("%q is not an operator", source.Op)
	case len(source.Value) == 0 && source.ValueFrom == "":
		err = fmt.Errorf(`%s needs a "value"`, source.Op)
	case len(source.Value) > 0 && source.ValueFrom != "":
		err = fmt.Errorf(`%s takes "value" or "value_from", not both`, source.Op)
	case source.ValueFrom == "":
		pointer += "/value"
		cond.op, err = operator.Compile(source.Op, bytes.Clone(source.Value), options)
	default:
		pointer += "/value_from"
		if cond.from, err = c.sourcePath(source.ValueFrom); err == nil {
			cond.op, err = operator.CompileComparison(source.Op, options)
		}
	}
	if err != nil {
		c.report(pointer, err.Error())
	}
	return err == nil
}

func (c *compiler) sourcePath(text string) (*jsonpath.Path, error) {
	path, err := c.parsePath(text)
	if err == nil && (path.Many() || path.Root == jsonpath.Args && len(path.Steps) == 0) {
		err = fmt.Errorf("value_from must name one value, such as caller.claims.tenant, and %q does not", text)
	}
	return &path, err
}

// findFlips works out the counts at which a condition on history changes its
// outcome. They can only be next to the numbers in its value.
func (c *compiler) findFlips(pointer string, cond *condition, source *Condition) bool {
	if cond.from != nil || cond.find != nil || cond.op.Schema != nil || cond.op.Histories != nil {
		return true
	}
	var encoder arguments.Encoder
	outcomeAt := func(count int64) operator.Outcome {
		value, _ := encoder.Int(count) // which cannot fail
		return cond.op.Test(value, new(operator.Scratch))
	}
	if outcomeAt(0) == operator.Undecidable {
		c.report(pointer, fmt.Sprintf("%v is a number, but with this value %s needs %s", cond.path, source.Op, cond.op.Needs))
		return false
	}
	cond.flips = []int64{}
	for _, number := range numbersIn(source.Value) {
		above, _ := number.Scale(0, maxCount)
		for count := max(above-1, 1); count <= above+1; count++ {
			if outcomeAt(count) != outcomeAt(count-1) {
				cond.flips = append(cond.flips, count)
			}
		}
	}
	slices.Sort(cond.flips)
	return true
}

// numbersIn returns the numbers of a compiled value: itself, or its elements.
func numbersIn(raw []byte) (numbers []decimal.Number) {
	value, _ := arguments.Parse(raw)
	if value.Kind() == jsonkind.Number {
		return append(numbers, decimal.Parse(value.Raw()))
	}
	for _, element := range value.Children() {
		if element.Kind() == jsonkind.Number {
			numbers = append(numbers, decimal.Parse(element.Raw()))
		}
	}
	return numbers
}

// statementOf puts a condition into words: "args.amount is at most 500".
func statementOf(cond *condition, source *Condition) string {
	text := cond.subject() + " is "
	if cond.not {
		text += "not "
	}
	text += cond.op.Phrase
	if cond.from != nil {
		text += " " + cond.from.String()
	} else if !cond.exists {
		text += " " + abridged(source.Value)
	}
	if source.IgnoreCase {
		text += " (in any case)"
	}
	switch {
	case cond.optional && cond.not:
		text += " (and is given)"
	case cond.optional:
		text += " (or is left out)"
	}
	return text
}

func abridged(value json.RawMessage) string {
	const most = 200
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil || compact.Len() <= most {
		return compact.String()
	}
	return strings.ToValidUTF8(compact.String()[:most], "") + "…"
}
