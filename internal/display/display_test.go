package display_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/display"
)

func TestLine(t *testing.T) {
	for in, want := range map[string]string{
		`plain "text" C:\dir`: `plain "text" C:\dir`,
		"删除 é 🙂":              "删除 é 🙂",
		"\x1b[2Jgone":         `\x1b[2Jgone`,
		"a\r\nb\tc":           `a\r\nb\tc`,
		"\u009b31m\x7f":       `\u009b31m\x7f`,
		"pay\u202eexe":        `pay\u202eexe`,
		"a\u200bb\u3164":      `a\u200bb\u3164`,
		"\U000e0041":          `\U000e0041`,
		"\x9b\xff":            `\x9b\xff`,
	} {
		assert.Equal(t, want, display.Line(in))
	}
}

func TestOrdinaryWritingIsLeftAlone(t *testing.T) {
	for name, text := range map[string]string{
		"Persian":    "می\u200cخواهم",
		"Arabic":     "اللَّٰه",
		"Hebrew":     "\u05e9\u05bc\u05c1\u05b8\u0596",
		"Sinhala":    "ශ්\u200dරී",
		"Burmese":    "ကျော် လျှို့",
		"Tibetan":    "བསྒྲུབས",
		"Thai":       "ที่นี่",
		"Vietnamese": "Vie\u0323\u0302t",
		"Japanese":   "山田\u3000たろう",
		"emoji":      "⚠\ufe0f",
	} {
		assert.Equal(t, text, display.Line(text), name)
		assert.Equal(t, text, string(display.JSON([]byte(text))), name)
	}
}

func TestBlanksThatNoWritingNeedsAreEscaped(t *testing.T) {
	for in, want := range map[string]string{
		"a\u00a0b\u2003\u2800":       `a\u00a0b\u2003\u2800`,
		"a\ufe0f\U000e0100":          `a\ufe0f\U000e0100`,
		"⚠\ufe0f\ufe0f":              "⚠\ufe0f" + `\ufe0f`,
		"a\u200cb ی\u200cb ی\u200c":  `a\u200cb ی\u200cb ی\u200c`,
		"ی\u200c\u200dی":             `ی\u200c\u200dی`,
		"a\u3000山\u3000\u3000山":      `a\u3000山\u3000\u3000山`,
		"e\u0301\u0301\u0301\u0301":  "e\u0301\u0301\u0301" + `\u0301`,
		"ก" + strings.Repeat("้", 7): "ก" + strings.Repeat("้", 6) + `\u0e49`,
	} {
		assert.Equal(t, want, display.Line(in))
	}
}

func TestBlockKeepsLineFeeds(t *testing.T) {
	assert.Equal(t, "a\\r\nb\\a\n", display.Block("a\r\nb\a\n"))
}

func TestTruncate(t *testing.T) {
	assert.Equal(t, "删除文件", display.Truncate("删除文件", 4))
	assert.Equal(t, "删除…", display.Truncate("删除文件", 3))
}

func TestJSONKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\u009b\u202e\U000e0041"
		plain, err := json.Marshal(want)
		require.NoError(t, err)
		safe := display.JSON(plain)
		var got string
		require.NoError(t, json.Unmarshal(safe, &got))
		assert.Equal(t, want, got)
		assert.False(t, strings.ContainsFunc(string(safe), func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }))
	})
}
