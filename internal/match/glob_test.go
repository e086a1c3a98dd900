package match_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/match"
)

func TestAPatternMatchesAsItsRegexpDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab?*]{0,6}`).Draw(t, "pattern")
		re := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[ab?]{0,6}`), 20, 20).Draw(t, "texts") {
			require.Equal(t, re.MatchString(text), match.CompileGlob(pattern).Match(text), text)
		}
	})
}

func TestManyStarsDoNotBacktrack(t *testing.T) {
	require.False(t, match.CompileGlob(strings.Repeat("*a", 100)+"*b*").Match(strings.Repeat("a", 100_000)))
}
