package regex

import (
	"math"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"github.com/toolbailiff/bailiff/internal/work"
)

// An alphabet sorts characters into classes that a program treats alike. Most
// programs have a dozen or so, which keeps the rows of an automaton short.
type alphabet struct {
	ascii   [utf8.RuneSelf]class
	starts  []rune  // of the runs of other characters that are in one class, in order
	classes []class // of those runs
	samples []rune  // a member of each class
}

type class uint8

// endOfText is the class of edgeOfText alone.
const endOfText class = 0

// assertedSets are what assertions look for, as ranges.
var assertedSets = [...]string{"\n\n", "09AZ__az"}

// classify fills in the alphabet. It reports false if the program tells too many
// characters apart.
func (a *alphabet) classify(p program, meter *work.Meter) bool {
	const mostComparisons = 1 << 18
	sets, starts := characterSets(p)
	if len(sets)*len(starts) > mostComparisons {
		return false
	}
	meter.Spend(len(sets) * len(starts))
	a.samples = []rune{endOfText: edgeOfText}
	known, membership := map[string]class{}, make([]byte, len(sets))
	for i, r := range starts {
		for j, set := range sets {
			if membership[j] = 0; set.MatchRune(r) {
				membership[j] = 1
			}
		}
		c, ok := known[string(membership)]
		if !ok {
			if len(a.samples) > math.MaxUint8 {
				return false
			}
			c, a.samples = class(len(a.samples)), append(a.samples, r)
			known[string(membership)] = c
		}
		if r >= utf8.RuneSelf {
			a.starts, a.classes = append(a.starts, r), append(a.classes, c)
			continue
		}
		for ; r < starts[i+1]; r++ {
			a.ascii[r] = c
		}
	}
	return true
}

// characterSets returns each set of characters that a program looks for, as an
// instruction, and in order the characters where one of them starts or stops.
func characterSets(p program) (sets []*syntax.Inst, starts []rune) {
	starts = []rune{0, utf8.RuneSelf}
	add := func(set *syntax.Inst) {
		ranges := rangesOf(set)
		if len(ranges) == 0 || slices.ContainsFunc(sets, func(known *syntax.Inst) bool { return known.Arg == set.Arg && slices.Equal(known.Rune, set.Rune) }) {
			return
		}
		sets = append(sets, set)
		for r := range slices.Chunk(ranges, 2) {
			starts = append(starts, r[0], r[1]+1)
		}
	}
	for i := range p.Inst {
		add(&p.Inst[i])
	}
	if p.assertions != 0 {
		for _, ranges := range assertedSets {
			add(&syntax.Inst{Rune: []rune(ranges)})
		}
	}
	slices.Sort(starts)
	return sets, slices.Compact(starts)
}

// classAt returns the class and the size of the character that text starts with.
// As in package regexp, a byte that is not UTF-8 is U+FFFD.
func (a *alphabet) classAt(text []byte) (c class, size int) {
	if len(text) == 0 {
		return endOfText, 0
	}
	r, size := utf8.DecodeRune(text)
	if r < utf8.RuneSelf {
		return a.ascii[r], size
	}
	i, _ := slices.BinarySearch(a.starts, r+1)
	return a.classes[i-1], size
}
