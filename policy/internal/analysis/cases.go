package analysis

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A prover works out all that the tests of one place can come to. The engine
// judges each sample. Where a sample cannot speak for the values that it stands
// for, as for a regex, the test takes every outcome that agrees with the others.
type prover struct {
	sampler
	relations map[[2]int]relation
	widened   map[string]bool
	absent    row
}

// casesOf returns nil if it cannot be sure to have every case.
func (s *Solver) casesOf(tests []*Test) *domain {
	s.begin()
	if tests[0].Op == "" || !s.spend(0) || slices.ContainsFunc(tests, equalsJSON) || casesOtherLetters(tests) {
		return nil
	}
	p := prover{sampler: s.samplerFor(tests), relations: map[[2]int]relation{}, widened: map[string]bool{}}
	p.absent = p.judge("null", false)
	cases := p.cases()
	if !p.within(cases) {
		return nil
	}
	return &domain{rows: cases.rows}
}

// equalsJSON reports whether a constant might be a string that is read twice.
func equalsJSON(t *Test) bool {
	return t.asks().equates() && t.Path.Root == jsonpath.Args && slices.ContainsFunc(t.asks().texts, func(text string) bool {
		text = strings.TrimSpace(text)
		return strings.EqualFold(text, "null") || strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]")
	})
}

// casesOtherLetters reports whether the tests ignore case among constants that
// are not all ASCII. Such letters have more casings than the samples show.
func casesOtherLetters(tests []*Test) bool {
	var ignoresCase, otherLetters bool
	for _, t := range tests {
		if o := t.asks(); o.equates() {
			ignoresCase = ignoresCase || o.IgnoreCase
			otherLetters = otherLetters || slices.ContainsFunc(o.texts, func(text string) bool { return utf8.RuneCountInString(text) < len(text) })
		}
	}
	return ignoresCase && otherLetters
}

// within reports whether the work is still within its bounds, and ends it if not.
func (p *prover) within(set *rowSet) bool {
	if len(set.rows) > maxRows {
		p.limit = 0
	}
	return p.spend(len(p.tests))
}

func (p *prover) cases() *rowSet {
	values := new(rowSet)
	samples, elements := p.values()
	for _, v := range samples {
		p.widen(values, p.judge(v.json, false), v.kind)
	}
	if p.mayBeUnreadable() {
		values.add(rowOf(p.tests, func(int, *Test) operator.Outcome { return operator.Undecidable }))
	}
	defaults := p.withDefaults(slices.Clone(values.rows))
	for _, r := range defaults {
		values.add(r)
	}

	if p.isArgument() {
		reread := p.rereadings(elements, append(defaults, p.absent))
		if p.path.Many() {
			reread = p.asDoubts(append(reread, values.rows...))
		}
		for _, r := range reread {
			values.add(r)
		}
	}
	if p.path.Many() || p.found {
		p.addLists(values)
	}
	if p.tests[0].OnURI {
		p.addDecodings(values)
	}
	return values
}

// addDecodings adds the cases of a URI that matches only as another, decoded one.
func (p *prover) addDecodings(values *rowSet) {
	written := slices.Clone(values.rows)
	for _, first := range written {
		for _, second := range written {
			if !p.within(values) {
				return
			}
			values.add(rowOf(p.tests, func(i int, t *Test) operator.Outcome {
				if t.asks().plain(first.at(i)) == operator.False && second.at(i) != first.at(i) && second.at(i) != operator.Undecidable {
					return first.at(i).Doubted()
				}
				return first.at(i)
			}))
		}
	}
}

func (p *prover) mayBeUnreadable() bool {
	root := p.path.Root
	return p.found || p.tests[0].From != nil || root == jsonpath.Args || root == jsonpath.Claims || root == jsonpath.Facts ||
		root.OfResult() && root != jsonpath.ResultBytes
}

// withDefaults returns the cases of an argument that is left out, or is null,
// and has one of the written values for its default.
func (p *prover) withDefaults(written []row) (cases []row) {
	if !slices.ContainsFunc(p.tests, func(t *Test) bool { return t.Defaults }) {
		return nil
	}
	for _, value := range written {
		for _, isNull := range [...]bool{false, true} {
			for _, unseen := range [...]bool{false, p.found || slices.ContainsFunc(p.path.Steps, descends)} {
				cases = append(cases, rowOf(p.tests, func(i int, t *Test) operator.Outcome {
					switch {
					case !t.Defaults && unseen: // a search passes over what is not there
						return operator.Of(t.Every)
					case !t.Defaults:
						return p.absent.at(i)
					case isNull && value.at(i) != p.absent.at(i):
						return operator.Undecidable
					}
					return value.at(i)
				}))
			}
		}
	}
	return cases
}

func descends(step jsonpath.Step) bool { return step.Kind == jsonpath.Descend }

// rereadings returns the cases of an argument that is a string with JSON in it.
func (p *prover) rereadings(elements []sample, leftOut []row) []row {
	var cases, nulls rowSet
	for _, v := range p.arrays(elements, true) {
		p.widen(&cases, p.judge(v.json, true), heldArray)
	}
	p.widen(&nulls, p.judge(`"null"`, false), heldNull)
	for _, first := range nulls.rows {
		for _, second := range leftOut {
			if !p.within(&cases) {
				return nil
			}
			cases.add(rowOf(p.tests, func(i int, _ *Test) operator.Outcome {
				if first.at(i) != second.at(i) {
					return first.at(i).Doubted()
				}
				return first.at(i)
			}))
		}
	}
	return cases.rows
}

// asDoubts turns values into elements that only cast doubt, as one does that
// ..key finds within a string.
func (p *prover) asDoubts(values []row) []row {
	for n, value := range values {
		values[n] = rowOf(p.tests, func(i int, t *Test) operator.Outcome {
			if value.at(i) == operator.Of(t.Every) {
				return value.at(i)
			}
			return operator.Of(t.Every).Doubted()
		})
	}
	return values
}

// addLists adds the cases of several values to those of one.
func (p *prover) addLists(values *rowSet) {
	elements := slices.Clone(values.rows)
	for n := 0; n < len(values.rows); n++ {
		for _, element := range elements {
			if !p.within(values) {
				return
			}
			values.add(rowOf(p.tests, func(i int, t *Test) operator.Outcome {
				if t.Every {
					return min(values.rows[n].at(i), element.at(i))
				}
				return max(values.rows[n].at(i), element.at(i))
			}))
		}
	}
}

// widen adds the rows of all the values that a sample stands for.
func (p *prover) widen(set *rowSet, judged row, kind sampleKind) {
	key := string(rune(kind)) + string(judged)
	if p.widened[key] {
		return
	}
	p.widened[key] = true
	outcomes := make([]operator.Outcome, len(p.tests))
	var open, settled []int
	for i, t := range p.tests {
		if outcomes[i] = t.asks().plain(judged.at(i)); t.asks().outcomesFor(kind) != nil {
			open = append(open, i)
		} else {
			settled = append(settled, i)
		}
	}
	var choose func(open, settled []int)
	choose = func(open, settled []int) {
		if len(open) == 0 {
			set.add(rowOf(p.tests, func(i int, t *Test) operator.Outcome { return t.asks().plain(outcomes[i]) }))
			return
		}
		i := open[0]
		for _, outcomes[i] = range p.tests[i].asks().outcomesFor(kind) {
			conflicts := func(j int) bool {
				held := kind == heldArray
				return !p.relation(i, j).allows(outcomes[i], outcomes[j], held) || !p.relation(j, i).allows(outcomes[j], outcomes[i], held)
			}
			if p.within(set) && !slices.ContainsFunc(settled, conflicts) {
				choose(open[1:], append(settled, i))
			}
		}
	}
	choose(open, settled)
}

func (p *prover) relation(i, j int) relation {
	r, known := p.relations[[2]int{i, j}]
	if a, b := p.tests[i].asks(), p.tests[j].asks(); !known && p.spend(stepsPerTrial*(len(a.texts)+len(b.texts))+len(a.texts)*len(b.texts)/8) {
		r = relate(a, b)
		p.relations[[2]int{i, j}] = r
	}
	return r
}

// outcomesFor returns what op may make of the values that a sample stands for,
// or nil if it judges them all as it does the sample.
func (o *operand) outcomesFor(kind sampleKind) []operator.Outcome {
	const no, doubtfulNo, undecided, doubtfulYes, yes = operator.False, operator.FalseAsWritten, operator.Undecidable, operator.TrueAsWritten, operator.True
	switch {
	case kind == missing:
		return nil
	case (o.op == "seen_in" || o.op == "detects") && kind != heldArray:
		return []operator.Outcome{no, undecided, yes}
	case o.opaque:
		return []operator.Outcome{no, doubtfulNo, undecided, doubtfulYes, yes}
	case kind == likeOthers, !o.readsText():
		return nil
	case kind != otherText && (o.op == "host_in" || o.op == "path_within"):
		return nil // JSON is neither a URL nor an absolute path
	case o.op == "path_within", o.op == "path_glob":
		return []operator.Outcome{no, doubtfulNo, undecided, doubtfulYes, yes}
	case o.op == "host_in" && o.hasAliases():
		return []operator.Outcome{no, doubtfulNo, undecided, yes}
	case o.op == "host_in":
		return []operator.Outcome{no, undecided, yes}
	case kind == heldNull && o.searches() && strings.Trim(match.Fold(o.texts[0]), "nul \t\r\n") != "":
		return nil
	case kind == heldArray && o.missesArrays():
		return []operator.Outcome{no, doubtfulNo}
	case kind == heldArray:
		return []operator.Outcome{no, doubtfulNo, doubtfulYes, yes}
	case o.doubtsCasing():
		return []operator.Outcome{no, doubtfulNo, yes}
	}
	return []operator.Outcome{no, yes}
}

// doubtsCasing reports whether op may doubt a mismatch, because some servers turn
// a letter of the value into ASCII when they ignore case: ß into ss, or ﬁ into fi.
func (o *operand) doubtsCasing() bool {
	if o.op == "regex" {
		return o.IgnoreCase || operator.HasCaseFlag(o.texts[0])
	}
	return o.IgnoreCase && strings.ContainsAny(match.Fold(o.texts[0]), "filst")
}

// missesArrays reports whether op is false for the text of every JSON array.
func (o *operand) missesArrays() bool {
	if !o.searches() {
		return false
	}
	text := strings.TrimSpace(o.texts[0])
	return text != "" && (o.op == "starts_with" && text[0] != '[' || o.op == "ends_with" && text[len(text)-1] != ']')
}
