package glob_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/glob"
)

func TestAPatternMatchesAsItsRegexpDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := rapid.StringMatching(`[ab?*]{0,6}`).Draw(t, "pattern")
		re := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`[ab?]{0,6}`), 20, 20).Draw(t, "texts") {
			require.Equal(t, re.MatchString(text), glob.Compile(pattern).Match(text), text)
		}
	})
}

func TestManyStarsDoNotBacktrack(t *testing.T) {
	require.False(t, glob.Compile(strings.Repeat("*a", 100)+"*b*").Match(strings.Repeat("a", 100_000)))
}
