package match_test

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/match"
)

func TestEveryRuneFoldsToOneOfItsOwnCases(t *testing.T) {
	for r := range rune(0x20000) { // the last cased letter is U+1E943
		if !utf8.ValidRune(r) {
			continue
		}
		folded := match.Fold(string(r))
		if !strings.EqualFold(folded, string(r)) || folded != match.Fold(string(unicode.SimpleFold(r))) {
			t.Fatalf("%U folds to %+q", r, folded)
		}
	}
}

func TestTextFoldsAsItsRunesDo(t *testing.T) {
	runes := rapid.OneOf(rapid.Map(rapid.Int32Range(0, 127), func(c int32) rune { return c }), rapid.RuneFrom([]rune("@AZ[`az{ſKİé")))
	rapid.Check(t, func(t *rapid.T) {
		text, want := rapid.StringOfN(runes, 0, 60, -1).Draw(t, "text"), "kept"
		for _, r := range text {
			want += match.Fold(string(r))
		}
		require.Equal(t, want, string(match.AppendFold([]byte("kept"), []byte(text))))
	})
	for c := range rune(128) {
		text := strings.Repeat(string(c), 9)
		require.Equal(t, strings.ToLower(text), match.Fold(text))
	}
}
