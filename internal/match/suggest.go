package match

import (
	"fmt"
	"strings"
)

// maxWord bounds the cost of one comparison. Nobody mistypes a longer word.
const maxWord = 128

// Hint returns ` (did you mean "x"?)` for the candidate nearest to word, and
// "" if none is near.
func Hint(word string, candidates []string) string {
	if meant, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf(" (did you mean %q?)", meant)
	}
	return ""
}

// Nearest returns the candidate that is the fewest slips away from word, if
// one is near enough. Letter case and separators do not count. A tie goes to
// the candidate that sorts first, so the order of candidates does not matter.
func Nearest(word string, candidates []string) (meant string, ok bool) {
	if len(word) > maxWord {
		return "", false
	}
	typed := letters(word)
	if len(typed) == 0 {
		return "", false
	}
	best := min((len(typed)+1)/3, 3)
	for _, candidate := range candidates {
		if candidate == word || len(candidate) > maxWord {
			continue
		}
		d := distance(typed, letters(candidate), best)
		if d < best || d == best && (!ok || candidate < meant) {
			best, meant, ok = d, candidate, true
		}
	}
	return meant, ok
}

func letters(word string) []rune {
	out := make([]rune, 0, len(word))
	for _, r := range strings.ToLower(word) {
		if r != '_' && r != '-' && r != ' ' {
			out = append(out, r)
		}
	}
	return out
}

// distance counts the insertions, deletions, substitutions and swaps of
// neighbours that turn a into b. Beyond limit it only says so.
func distance(a, b []rune, limit int) int {
	if len(a) > len(b)+limit || len(b) > len(a)+limit {
		return limit + 1
	}
	var rows [3][maxWord + 1]int
	older, previous, row := rows[0][:], rows[1][:], rows[2][:]
	for j := range len(b) + 1 {
		previous[j] = j
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		least := i
		for j := 1; j <= len(b); j++ {
			row[j] = previous[j-1]
			if a[i-1] != b[j-1] {
				row[j] = 1 + min(previous[j-1], previous[j], row[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
			least = min(least, row[j])
		}
		if least > limit {
			return limit + 1
		}
		older, previous, row = previous, row, older
	}
	return previous[len(b)]
}
