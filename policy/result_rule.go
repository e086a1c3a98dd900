package policy

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// A ResultRule says what may come back from a call.
type ResultRule struct {
	MaxBytes   json.Number `json:"max_bytes,omitempty"`
	WithholdIf []Entry     `json:"withhold_if,omitempty"`
	Redact     []Redaction `json:"redact,omitempty"`
}

// A Redaction names what to take out of a result. It has one of its fields.
type Redaction struct {
	Detect []string `json:"detect,omitempty"` // kinds: built in, or among [Document.Detectors]
	Regex  string   `json:"regex,omitempty"`
	Path   string   `json:"path,omitempty"` // under result.data
}

func decodeResultRule(n *document.Node) ResultRule {
	return ResultRule{
		MaxBytes:   decodeNumber(n.Get("max_bytes")),
		WithholdIf: decodeList(n.Get("withhold_if"), decodeEntry),
		Redact:     decodeList(n.Get("redact"), decodeRedaction),
	}
}

func decodeRedaction(n *document.Node) Redaction {
	return Redaction{
		Detect: decodeList(n.Get("detect"), decodeText[string]),
		Regex:  decodeText[string](n.Get("regex")),
		Path:   decodeText[string](n.Get("path")),
	}
}

// A resultRule is all that one rule does with a result.
type resultRule struct {
	maxBytes   int // 0 for no limit
	withholdIf []entry
	remembers  []rememberItem
	redact     redact.Rules
	shape      *arguments.Shape // what it reads of result.data

	onlyRedacts bool
	redactions  []string // in words
}

// result compiles the rule's result. It comes after the rule's other parts,
// since any that reads the result makes the rule wait for one.
func (b *ruleBuilder) result(source *ResultRule, remembers []rememberItem) *resultRule {
	r, pointer := &resultRule{remembers: remembers}, b.rule.pointer+"/result"
	if source != nil {
		r.maxBytes = b.maxBytes(pointer+"/max_bytes", source.MaxBytes)
		r.withholdIf = b.entries("/result/withhold_if/", source.WithholdIf, false)
		for i, redaction := range source.Redact {
			r.redactions = append(r.redactions, b.redaction(itemPointer(pointer+"/redact", i), redaction, &r.redact))
		}
	}
	if r.onlyRedacts = r.maxBytes+len(r.withholdIf)+len(b.resultReads) == 0; r.onlyRedacts && r.redactions == nil {
		return nil
	}
	r.shape = new(arguments.Shape)
	for _, path := range b.resultReads {
		r.shape.Add(path.Steps)
	}
	b.rule.detectors = append(b.rule.detectors, r.redact.HostKinds...)
	b.policy.judgesResults = true
	b.policy.allRedactions.Add(&r.redact)
	b.policy.redactsTools = b.policy.redactsTools || b.kind == KindTool && !r.redact.Empty()
	return r
}

func (c *compiler) maxBytes(pointer string, text json.Number) int {
	n, ok := numberIn(string(text))
	size, whole := n.Scale(0, math.MaxInt32)
	if text != "" && (!ok || !whole || n.Sign() <= 0) {
		c.report(pointer, "max_bytes must be a whole number from 1 to 2,147,483,647")
	}
	return int(size)
}

// redaction adds to rules, and returns what it added in words.
func (c *compiler) redaction(pointer string, source Redaction, rules *redact.Rules) string {
	given := slices.DeleteFunc([]string{strings.Join(source.Detect, ", "), source.Regex, source.Path}, func(s string) bool { return s == "" })
	if len(given) != 1 {
		c.report(pointer, `a redaction takes one of "detect", "regex" and "path"`)
		return ""
	}
	for i, kind := range source.Detect {
		if err := rules.AddKind(kind, c.detectors); err != nil {
			c.report(itemPointer(pointer+"/detect", i), err.Error())
		}
	}
	if source.Regex != "" {
		re, err := c.regexes.Compile(source.Regex)
		if err != nil {
			c.report(pointer+"/regex", "regex is not an RE2 pattern: "+strings.TrimPrefix(err.Error(), "error parsing regexp: "))
		}
		rules.Regexes = append(rules.Regexes, re)
	}
	if source.Path != "" {
		path, err := c.parsePath(source.Path)
		if err != nil {
			c.report(pointer+"/path", err.Error())
		} else if path.Root != jsonpath.ResultData || len(path.Steps) == 0 {
			c.report(pointer+"/path", fmt.Sprintf("path must lie under result.data, such as result.data..salary, and %q does not", source.Path))
		}
		rules.Paths = append(rules.Paths, path.Steps)
	}
	return given[0]
}

// detectorName keeps a kind fit to stand in a marker and in an audit record.
var detectorName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

func (c *compiler) addDetectors(names []string) {
	c.detectors = names
	for i, name := range names {
		switch pointer := itemPointer("/detectors", i); {
		case detect.Named(name) != 0 || name == redact.RegexKind || name == redact.FieldKind:
			c.report(pointer, fmt.Sprintf("%q is built in: declare only the kinds that the host adds", name))
		case !detectorName.MatchString(name):
			c.report(pointer, "a detector's name is up to 64 lower-case letters, digits and underscores, and starts with a letter")
		}
	}
}

// costPath compiles increment_from, which may read the arguments or the result.
func (b *ruleBuilder) costPath(pointer, text string) *jsonpath.Path {
	root := jsonpath.RootOf(text)
	if !root.OfResult() {
		return b.argumentPath(pointer, text)
	}
	path := b.path(pointer, text)
	if root != jsonpath.ResultBytes && len(path.Steps) == 0 {
		b.report(pointer, fmt.Sprintf("increment_from must name a number, such as result.data.tokens or result.bytes, and %q does not", text))
	}
	return path
}

// checkResultPaths reports the paths that would read a result before there is one.
func checkResultPaths(rule placedRule, report func(pointer, message string)) {
	check := func(pointer, path string) {
		if jsonpath.RootOf(path).OfResult() {
			report(pointer, fmt.Sprintf(`%s cannot be read here, before the call has run: use "withhold_if" under "result"`, path))
		}
	}
	for _, c := range rule.conditions() {
		if c.field != "withhold_if" && c.field != "remembers" {
			check(c.pointer+"/path", c.Path)
			check(c.pointer+"/value_from", c.ValueFrom)
		}
	}
	for i, limit := range rule.Limits {
		check(itemPointer(rule.pointer+"/limits", i)+"/per", limit.Per)
	}
}

// resultChecks lists what waits for the result, for [Policy.Explain].
func (t *callTrace) resultChecks(r *rule) Trace {
	pointer := r.pointer + "/result"
	checks := t.check(pointer, "once the call has run", nil)
	if r.result.maxBytes > 0 {
		checks.Parts = append(checks.Parts, Trace{Rule: pointer + "/max_bytes", Text: fmt.Sprint(r.result.maxBytes)})
	}
	for _, en := range r.result.withholdIf {
		checks.Parts = append(checks.Parts, Trace{Rule: en.pointer, Text: "withheld" + en.when()})
	}
	for _, item := range r.result.remembers {
		checks.Parts = append(checks.Parts, Trace{Rule: item.pointer, Text: item.describe() + item.when.when()})
	}
	for i, words := range r.result.redactions {
		checks.Parts = append(checks.Parts, Trace{Rule: itemPointer(pointer+"/redact", i), Text: words})
	}
	return checks
}
