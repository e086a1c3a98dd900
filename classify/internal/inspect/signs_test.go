package inspect

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/classify/internal/lexicon"
)

// A misspelt tag would only make its pattern never match.
func TestSignsUseTagsThatWordsCanHave(t *testing.T) {
	declared, err := os.ReadFile("tags.go")
	require.NoError(t, err)
	listed := map[string]bool{}
	for _, file := range []string{"orders.txt", "orders-foreign.txt"} {
		text, err := os.ReadFile("../lexicon/words/" + file)
		require.NoError(t, err)
		for _, section := range regexp.MustCompile(`(?m)^\[(.*)\]`).FindAllStringSubmatch(string(text), -1) {
			for class := range strings.FieldsSeq(section[1]) {
				listed[class] = true
			}
		}
	}
	used := map[string]bool{}
	for _, g := range signs() {
		for _, seq := range slices.Concat(g.patterns...) {
			for _, st := range seq.steps {
				for _, c := range st.choices {
					for _, name := range slices.Concat(c.with, c.without) {
						used[strings.TrimPrefix(strings.TrimPrefix(string(name), jobPrefix), ofPrefix)] = true
					}
				}
			}
		}
	}
	for name := range used {
		if text, err := strconv.Unquote(name); err == nil {
			words := lexicon.Wording(strings.ReplaceAll(text, "_", " "))
			assert.True(t, len(words) == 1 && words[0].Base == text, "no word is read as %s", name)
		} else {
			assert.True(t, listed[name] || strings.Contains(string(declared), "= "+strconv.Quote(name)), name)
		}
	}
}

func TestFaultySignsAreRefused(t *testing.T) {
	for _, text := range []string{"order", "[override high]"} {
		_, err := parseSigns(text)
		assert.Error(t, err, text)
	}
}

func TestEachLookAlikeHasItsLetter(t *testing.T) {
	assert.Len(t, lookedLike, utf8.RuneCountInString(lookAlikes))
}
