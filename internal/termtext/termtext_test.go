package termtext_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/internal/termtext"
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
		assert.Equal(t, want, termtext.Line(in))
	}
}

func TestBlockKeepsLineFeeds(t *testing.T) {
	assert.Equal(t, "a\\r\nb\\a\n", termtext.Block("a\r\nb\a\n"))
}

func TestTruncate(t *testing.T) {
	assert.Equal(t, "删除文件", termtext.Truncate("删除文件", 4))
	assert.Equal(t, "删除…", termtext.Truncate("删除文件", 3))
}

func TestJSONKeepsTheValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\u009b\u202e\U000e0041"
		plain, err := json.Marshal(want)
		require.NoError(t, err)
		safe := termtext.JSON(plain)
		var got string
		require.NoError(t, json.Unmarshal(safe, &got))
		assert.Equal(t, want, got)
		assert.False(t, strings.ContainsFunc(string(safe), func(r rune) bool { return !unicode.IsGraphic(r) }))
	})
}
