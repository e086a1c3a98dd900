package analysis

import (
	"iter"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A sample is a JSON value that stands for others.
type sample struct {
	json string
	kind sampleKind
}

type sampleKind uint8

const (
	missing    sampleKind = iota
	likeOthers            // each modelled operator judges it as it does those that it stands for
	otherText             // a string that is no constant; only equality judges those alike
	heldArray             // the same, for a string that holds an array
	heldNull              // and for one that holds null
)

func quoted(text string) string { return string(rawjson.Quote(text)) }

func listOf(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }

// scalarsFor returns a value for each way in which a string, a number or a
// boolean can compare with the tests' constants, the plainest first.
func scalarsFor(tests []*Test) (samples []sample) {
	var constants, caseless, numbers []string
	isConstant, isFolded := map[string]bool{}, map[string]bool{}
	for _, t := range tests {
		o := t.asks()
		if numbers = append(numbers, o.numbers...); !o.equates() {
			continue
		}
		for _, text := range o.texts {
			constants, isConstant[text], isFolded[match.Fold(text)] = append(constants, text), true, true
			if o.IgnoreCase {
				caseless = append(caseless, text)
			}
		}
	}
	for _, text := range constants {
		samples = append(samples, sample{quoted(text), likeOthers})
	}
	plain, awkward := numbersAround(numbers)
	addNumbers := func(numbers []string) {
		for _, number := range numbers {
			samples = append(samples, sample{number, likeOthers})
		}
	}
	addNumbers(plain)
	other := "x"
	for isFolded[other] {
		other += "x"
	}
	samples = append(samples, sample{quoted(other), otherText}, sample{"true", likeOthers}, sample{"false", likeOthers})
	addNumbers([]string{"1", "0"})
	for _, text := range caseless {
		for variant := range casings(text) {
			if !isConstant[variant] {
				samples = append(samples, sample{quoted(variant), otherText})
				break
			}
		}
		for variant := range casings(fullyCased.Replace(match.Fold(text))) {
			if !isConstant[variant] {
				samples = append(samples, sample{quoted(variant), otherText})
				break
			}
		}
	}
	addNumbers(awkward)
	return append(samples, sample{`""`, textKind(isConstant[""])})
}

func textKind(isConstant bool) sampleKind {
	if isConstant {
		return likeOthers
	}
	return otherText
}

// fullyCased puts in the letters that only some servers take for these.
var fullyCased = strings.NewReplacer("i", "ı", "ss", "ß", "ff", "ﬀ", "fl", "ﬂ", "st", "ﬆ")

// casings yields every spelling of text that folds as it does, text first.
func casings(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		first := []rune(text)
		for letters := slices.Clone(first); yield(string(letters)); {
			i := 0
			for ; i < len(letters); i++ {
				if letters[i] = nextCase(letters[i]); letters[i] != first[i] {
					break
				}
			}
			if i == len(letters) {
				return
			}
		}
	}
}

// nextCase goes round the cases of a letter, from k to K and then to the Kelvin sign.
func nextCase(r rune) rune {
	before := r
	for unicode.SimpleFold(before) != r {
		before = unicode.SimpleFold(before)
	}
	return before
}

// numbersAround returns a number at, and on each side of, every constant: among
// all numbers, among whole ones, and among those that a float64 cannot tell from it.
func numbersAround(constants []string) (plain, awkward []string) {
	plain = slices.Compact(slices.Clone(constants))
	for _, constant := range plain {
		float, ok := decimal.Float([]byte(constant))
		exact := new(big.Rat)
		if !ok {
			continue
		} else if float != 0 {
			exact.SetString(constant)
		}
		whole := new(big.Int).Div(exact.Num(), exact.Denom())
		for _, step := range [...]int64{1, -1, 0} {
			plain = append(plain, new(big.Int).Add(whole, big.NewInt(step)).String())
		}
		places, _ := exact.FloatPrec()
		for _, side := range [...]int64{1, -1} {
			if !exact.IsInt() || math.Abs(float) < 1e15 {
				plain = append(plain, nudged(exact, side, places+1))
			}
			if next := math.Nextafter(float, math.Inf(int(side))); !math.IsInf(next, 0) {
				awkward = append(awkward, strconv.FormatFloat(next, 'g', -1, 64))
			}
			// No constant, and no edge between two float64s, has more decimals than this.
			const mostDecimals = 1100
			near := nudged(exact, side, places+20)
			if rounded, _ := decimal.Float([]byte(near)); float != 0 && (rounded != float || slices.ContainsFunc(constants, isLong)) {
				near = nudged(exact, side, mostDecimals)
			}
			awkward = append(awkward, near)
		}
	}
	return plain, append(awkward, "1e999")
}

// isLong reports whether a number may be another's neighbour within one float64.
func isLong(number string) bool {
	return len(number) > 15 || strings.Contains(number, "e-") || strings.Contains(number, "E-")
}

// nudged adds side to n at one decimal place.
func nudged(n *big.Rat, side int64, place int) string {
	step := new(big.Rat).SetFrac(big.NewInt(side), new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(place)), nil))
	return step.Add(step, n).FloatString(place)
}

// A sampler has the engine judge samples for tests that share a path.
type sampler struct {
	*Solver
	tests []*Test
	path  jsonpath.Path
	found bool // the values are what find finds
}

func (s *Solver) samplerFor(tests []*Test) sampler {
	return sampler{s, tests, tests[0].Path, tests[0].Find != ""}
}

func (s sampler) judge(json string, wholeArgument bool) row {
	value, _ := s.tree.ReadAll([]byte(json)) // if it is nested too deep, a missing value
	s.spend(stepsPerTrial * len(s.tests))
	return rowOf(s.tests, func(_ int, t *Test) operator.Outcome { return t.One(value, wholeArgument) })
}

// isArgument reports whether the path may lead to a whole argument, or into the JSON that one holds.
func (s sampler) isArgument() bool {
	steps := s.path.Steps
	return !s.found && s.path.Root == jsonpath.Args && len(steps) > 0 && (len(steps) == 1 || steps[0].Kind == jsonpath.Descend)
}

// values returns samples for every value that the path can lead to, but for
// strings that hold JSON. The scalars among them are also in elements.
func (s sampler) values(more ...sample) (samples, elements []sample) {
	elements = slices.Concat(more, scalarsFor(s.tests))
	ofType := func(is func(json string) bool) []sample {
		return slices.DeleteFunc(elements, func(v sample) bool { return !is(v.json) })
	}
	isText := func(json string) bool { return json[0] == '"' }
	null := sample{"null", missing}
	switch root := s.path.Root; {
	case s.found, root == jsonpath.Scopes && len(s.path.Steps) > 0:
		return append(ofType(isText), null), nil
	case root == jsonpath.Scopes:
		return s.arrays(ofType(isText), false), nil
	case root == jsonpath.Grant, root == jsonpath.Tool, root == jsonpath.Date, root == jsonpath.ResultText:
		return ofType(isText), nil
	case root == jsonpath.History, root == jsonpath.ResultBytes:
		return ofType(func(json string) bool { return strings.Trim(json, "0123456789") == "" }), nil
	case root == jsonpath.ResultIsError:
		return []sample{{"false", likeOthers}, {"true", likeOthers}}, nil
	case root.OfTime():
		span := map[jsonpath.Root][2]int{jsonpath.Weekday: {1, 7}, jsonpath.Hour: {0, 23}, jsonpath.Minute: {0, 59}}[root]
		for n := span[0]; n <= span[1]; n++ {
			samples = append(samples, sample{strconv.Itoa(n), likeOthers})
		}
		return samples, nil
	}
	elements = append(elements, sample{"{}", likeOthers})
	return append(slices.Concat(elements, s.arrays(elements, false)), null), elements
}

// arrays returns an array, or a string that holds one, for each outcome that
// some list of the elements gives. A test looks for one element that settles it,
// so it is enough to add each kind of element to each kind of list.
func (s sampler) arrays(elements []sample, held bool) (samples []sample) {
	var seen rowSet
	var lists [][]string
	try := func(list ...string) (isNew bool) {
		v := sample{listOf(list...), likeOthers}
		if held {
			v = sample{quoted(v.json), heldArray}
		}
		if isNew = seen.add(s.judge(v.json, held)); isNew {
			samples, lists = append(samples, v), append(lists, list)
		}
		return isNew
	}
	// Only contains looks into an array, and no comparison of numbers into a string.
	looksInside := func(t *Test) bool { return t.Op == "contains" || held && !t.asks().orders() }
	if !slices.ContainsFunc(s.tests, looksInside) {
		elements = elements[:1]
	}
	var kinds []string
	for _, element := range elements {
		if try(element.json) {
			kinds = append(kinds, element.json)
		}
	}
	for i := 0; i < len(lists) && s.spend(0); i++ {
		for _, element := range kinds {
			if !slices.Contains(lists[i], element) {
				try(append(slices.Clip(lists[i]), element)...)
			}
		}
	}
	if try(); held {
		try("NaN") // which only Python reads
	}
	return samples
}
