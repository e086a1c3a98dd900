package regex

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/work"
)

// explosive has a state for each choice of its last 16 letters.
const explosive = `[ab]*a[ab]{15}c`

func randomText(seed uint64, letters string, size int) []byte {
	random, text := rand.New(rand.NewPCG(seed, 0)), make([]byte, size)
	for i := range text {
		text[i] = letters[random.IntN(len(letters))]
	}
	return text
}

func compile(t testing.TB, pool *Pool, pattern string) *Regexp {
	re, err := pool.Compile(pattern)
	require.NoError(t, err)
	return re
}

// heapGrowth returns the bytes that are still in use after f, and were not before.
func heapGrowth(f func()) int {
	inUse := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // which empties the pools of package regexp
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := inUse()
	f()
	return inUse() - before
}

func TestAFullAutomatonStaysWithinItsBoundAndStillAnswers(t *testing.T) {
	re, text := compile(t, nil, explosive), randomText(1, "ab", 20_000)
	grown := heapGrowth(func() { requireAgreement(t, re, string(text)+"abbbbbbbbbbbbbbbc") })
	assert.Greater(t, grown, bytesPerPattern/4)
	assert.Less(t, grown, bytesPerPattern)
	s := search{automaton: re.automaton, text: text, state: start}
	assert.Equal(t, unknown, s.toMatch())
}

func TestPatternsShareTheBoundOfTheirPool(t *testing.T) {
	const bound = 1 << 20
	words := strings.Join(strings.Fields(string(randomText(2, "abcdefg ", 400))), "|")
	for _, pattern := range []string{explosive, `(?i)\bdrop\s+table`, `\pL\pN\pL`, words} {
		pool, text := poolOf(bound), randomText(1, "ab", 100)
		var all []*Regexp
		for i := range 300 {
			all = append(all, compile(t, pool, fmt.Sprintf("(?:%s)%d", pattern, i)))
		}
		grown := heapGrowth(func() {
			for _, re := range all {
				require.False(t, re.Match(text, nil))
			}
		})
		assert.Less(t, grown, bound, pattern)
		assert.NotNil(t, all[0].automaton, pattern)
		assert.Nil(t, all[len(all)-1].automaton, pattern)
		assert.Same(t, all[0], compile(t, pool, all[0].String()))
	}
}

func TestAPatternOfTooManyCharactersIsLeftToPackageRegexp(t *testing.T) {
	var word []rune
	for r := range rune(300) {
		word = append(word, '一'+r)
	}
	re := compile(t, nil, string(word))
	assert.True(t, requireAgreement(t, re, "a"+string(word)))
	assert.Nil(t, re.automaton)
}

func TestCallersBuildOneAutomatonTogether(t *testing.T) {
	re := compile(t, poolOf(200_000), explosive)
	var callers sync.WaitGroup
	for caller := range uint64(8) {
		callers.Go(func() {
			for i := range uint64(100) {
				text := randomText(caller<<8|i, "aaaaaabbbbbbc", 40)
				assert.Equal(t, re.standard.Match(text), re.Match(text, nil))
			}
		})
	}
	callers.Wait()
}

func TestASearchDoesNotAllocateOnceItsMovesAreBuilt(t *testing.T) {
	re, text := compile(t, nil, `(?i)\b\w+@\w+\.com`), []byte(prose+russian)
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		re.Match(text, nil)
		for range re.All(text, nil) {
			t.Error("there is no match")
		}
	}))
}

func TestOnlyTheStretchesAroundMatchesReachPackageRegexp(t *testing.T) {
	for pattern, want := range map[string][]string{
		`\b\d{3}-\d{4}\b`: {"555-0100 ", "555-0199"},
		`[a-z]+@[a-z.]+`:  {"ann@example.com "},
		`(?m)^to: .*`:     {"to: ann@example.com or\n"},
	} {
		re := compile(t, nil, pattern)
		re.prepare(nil)
		s := search{automaton: re.automaton, text: []byte(prose + " 555-0100 " + prose + "\nto: ann@example.com or\n" + prose + " 555-0199"), state: start}
		var got []string
		for s.from < len(s.text) {
			if from, to := s.nextStretch(); from < to {
				got = append(got, string(s.text[from:to]))
			}
		}
		assert.Equal(t, want, got, pattern)
	}
}

func TestEveryKindOfWorkSpendsFromTheMeter(t *testing.T) {
	for what, c := range map[string]struct {
		pattern string
		text    []byte
	}{
		"skipping":       {`\d{12}`, bytes.Repeat([]byte("a"), 2<<20)},
		"reading":        {`^a*$`, bytes.Repeat([]byte("a"), 1<<20)},
		"decoding":       {`^é*$`, bytes.Repeat([]byte("é"), 200_000)},
		"building":       {explosive, randomText(1, "ab", 10_000)},
		"package regexp": {`\x{D800}|[ab]c`, bytes.Repeat([]byte("a"), 100_000)},
	} {
		meter := &work.Meter{Quick: true}
		assert.False(t, compile(t, nil, c.pattern).Match(c.text, meter), what)
		assert.True(t, meter.Stopped(), what)

		meter = &work.Meter{Quick: true}
		for range compile(t, nil, c.pattern).All(c.text, meter) {
			t.Error("a match after the meter stopped, in", what)
		}
		assert.True(t, meter.Stopped(), what)
	}
}
