package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// poolOf returns a pool that has so many bytes left.
func poolOf(bytes int) *Pool {
	return &Pool{compiled: map[string]*Regexp{}, memory: newAllowance(bytes)}
}

// requireAgreement holds re to the answers of package regexp.
func requireAgreement(t *testing.T, re *Regexp, text string) (matched bool) {
	t.Helper()
	var want, got [][2]int
	for _, m := range re.standard.FindAllStringIndex(text, -1) {
		if m[0] < m[1] {
			want = append(want, [2]int{m[0], m[1]})
		}
	}
	if matched = re.Match([]byte(text), nil); matched != re.standard.MatchString(text) {
		t.Fatalf("%q on %q: Match is %t", re.standard, text, matched)
	}
	for start, end := range re.All([]byte(text), nil) {
		got = append(got, [2]int{start, end})
	}
	if !slices.Equal(want, got) {
		t.Fatalf("%q on %q: All gives %v, and regexp %v", re.standard, text, got, want)
	}
	return matched
}

var (
	atoms = strings.Fields(`a b k s K ab ask aab é ſ 世 😀 \n \x20 1 _ . . \w \W \d \s \S \pL [ab] [^a] [^\n] [é-世] [^\x00-\x{10FFFF}]
		\x{FFFD} \x{D800} [\x{D800}-\x{DFFF}] ^ $ \A \z \b \b \B (?:) (?i) (?m) (?s) (?U)`)
	repeats = []string{"", "", "", "", "*", "+", "?", "*?", "+?", "{2}", "{3,5}", "{4,}"}
	pieces  = []string{
		"a", "a", "b", "k", "s", "A", "S", "ab", "ask", "aaaa", "\u212a", "ſ", "é", "É", "世", "😀", "\ufffd", "\n", " ", " ", "1", "1111", "_",
		"\xff", "\x80", "\xe4\xb8", "\xed\xa0\x80", "----------------------------------------",
	}
)

// A chooser returns a number below n.
type chooser func(n int) int

func (choose chooser) of(list []string) string { return list[choose(len(list))] }

func (choose chooser) pattern(depth int) (pattern string) {
	for range 1 + choose(4) {
		part := choose.of(atoms)
		if depth > 0 && choose(5) == 1 {
			part = choose.of([]string{"(", "(?i:", "(?m:"}) + choose.pattern(depth-1) + choose.of([]string{"", "|"}) + choose.pattern(depth-1) + ")"
		}
		pattern += part + choose.of(repeats)
	}
	return pattern
}

func (choose chooser) text() (text string) {
	for range choose(2 << choose(6)) {
		text += choose.of(pieces)
	}
	return text
}

func TestAnswersAreThoseOfPackageRegexp(t *testing.T) {
	choose := chooser(rand.New(rand.NewPCG(1, 2)).IntN)
	seen := map[string]int{}
	for range 2500 {
		bytes := []int{bytesPerPool, 2800 + choose(2500)}[choose(2)]
		re, err := poolOf(bytes).Compile(choose.pattern(2))
		if err != nil {
			continue
		}
		for range 12 {
			text := choose.text()
			matched := requireAgreement(t, re, text)
			s := search{automaton: re.automaton, text: []byte(text), state: start}
			for what, happened := range map[string]bool{
				"a match": matched, "no match": !matched, "no automaton": re.automaton == nil,
				"a full automaton": re.automaton != nil && s.toMatch() == unknown,
				"an opening":       re.automaton != nil && re.automaton.opening.offsets != nil && matched,
			} {
				if happened {
					seen[what]++
				}
			}
		}
	}
	require.Len(t, seen, 5)
	for what, times := range seen {
		require.Greater(t, times, 200, what)
	}
}

func TestAMatchIsFoundWhereverASkipOrAReadEnds(t *testing.T) {
	for _, pattern := range []string{`\x{FFFD}abc`, `\b.abc\b`, `(?i)[^-]abc`, `(?m)^.abc`, `.a`} {
		re := compile(t, nil, pattern)
		for distance := range 50 {
			for _, filler := range []string{"-", "é", "ab"} {
				for _, first := range []string{"世", "😀", "\xff", "\nx"} {
					requireAgreement(t, re, strings.Repeat(filler, distance)+first+"abc")
				}
			}
		}
		requireAgreement(t, re, strings.Repeat("ab世", 3*longestRead)+"\n\xffabc")
	}
}

func TestErrorsAreThoseOfPackageRegexp(t *testing.T) {
	for _, pattern := range []string{"(", `\8`, "a{1001}", "(?=a)", "\xff"} {
		_, want := regexp.Compile(pattern)
		_, err := new(Pool).Compile(pattern)
		require.EqualError(t, err, want.Error())
	}
}

// FuzzAgainstRegexp tries the pattern as it is, and as the choices that build one
// which is well-formed. A small allowance makes the automaton run out of memory.
func FuzzAgainstRegexp(f *testing.F) {
	for _, pattern := range []string{
		`[0-9]{12,19}`, `(?i)\b(drop|truncate|alter)\s+(table|schema)\b`, `[A-Za-z0-9+/]{40,}`, `(?i)password`, `^(main|release/[a-z0-9.]+)$`,
		`[\w.+-]+@[\w-]+\.[\w.]+`, `(?m)^\s*#.*$`, `(?s)a.{3}\B`, `(^|\D)\d{4}(\D|$)`, `a*|\b`, `^\x{D800}$`, `[ab]*a[ab]{6}c`, `\pL{3}\x{FFFD}`,
	} {
		for _, bytes := range []uint16{0, 5000, 65535} {
			f.Add(pattern, "DROP  ſchema 123456789012 # paſſword\n a@b.c abbababbaabbbc é世界\xff", bytes)
			f.Add(pattern, "\ufffd", bytes)
		}
	}
	f.Fuzz(func(t *testing.T, pattern, text string, bytes uint16) {
		if len(pattern) > 100 || len(text) > 1000 {
			t.Skip()
		}
		for _, pattern := range []string{pattern, choicesIn(pattern).pattern(2)} {
			if re, err := poolOf(int(bytes)).Compile(pattern); err == nil {
				requireAgreement(t, re, text)
				requireAgreement(t, re, choicesIn(text).text())
			}
		}
	})
}

// choicesIn makes a choice of each byte, and then always the first.
func choicesIn(bytes string) chooser {
	return func(n int) (choice int) {
		if bytes != "" {
			choice, bytes = int(bytes[0])%n, bytes[1:]
		}
		return choice
	}
}
