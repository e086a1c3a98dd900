package jsonview

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// show joins spans, with the escapes between the given brackets.
func show(spans []Span, open, end string) string {
	var b strings.Builder
	for _, s := range spans {
		if s.Kind == Escape {
			s.Text = open + s.Text + end
		}
		b.WriteString(s.Text)
	}
	return b.String()
}

func TestJSON(t *testing.T) {
	for raw, want := range map[string]string{
		`{"b":[1,{}],"a":[],"b":null}`:     "{\n  \"b\": [\n    1,\n    {}\n  ],\n  \"a\": [],\n  \"b\": null\n}",
		`[9007199254740993,1.50,-0,1E400]`: "[\n  9007199254740993,\n  1.50,\n  -0,\n  1E400\n]",
		`"\u0072m \/ \"é\" \\u202e"`:       `"rm / \"é\" \\u202e"`,
		"\"a\u202eb\\u200b\\n\"":           `"a«\u202e»b«\u200b\n»"`,
		`{"a":`:                            `{"a":`,
		"1\n2":                             `1«\n»2`,
		`"\ud800"`:                         `"\ud800"`,
	} {
		assert.Equal(t, want, show(JSON([]byte(raw)), "«", "»"), raw)
	}
	assert.Equal(t, []Span{{Plain, "{\n  "}, {Key, `"a"`}, {Plain, ": "}, {String, `"1"`}, {Plain, "\n}"}}, JSON([]byte(`{"a":"1"}`)))
}

func TestText(t *testing.T) {
	for s, want := range map[string]string{
		"plain, שלום, 日本, \U0001F600": "plain, שלום, 日本, \U0001F600",
		"\x00\x1b\x7f\u0085":          `«\u0000\u001b\u007f\u0085»`,
		"a\u00a0\u2003\u3000\u2028b":  `a«\u00a0\u2003\u3000\u2028»b`,
		"\u2066\u061c\u00ad\ufeff":    `«\u2066\u061c\u00ad\ufeff»`,
		"\ufe0f\u3164\u2800\u034f":    `«\ufe0f\u3164\u2800\u034f»`,
		"\U000E0041\ue000":            `«\udb40\udc41\ue000»`,
		"a\xffb":                      `a«\xff»b`,
		"e\u0301\u0301\u0301":         "e\u0301\u0301\u0301",
		"e\u0301\u0301\u0301\u0301":   "e\u0301\u0301\u0301«\\u0301»",
	} {
		assert.Equal(t, want, show(Text(s), "«", "»"), "%q", s)
	}
}

func TestDeepValuesShareALine(t *testing.T) {
	lines := func(depth int) int {
		raw := strings.Repeat("[", depth) + "1,2" + strings.Repeat("]", depth)
		return strings.Count(show(JSON([]byte(raw)), "", ""), "\n")
	}
	assert.Equal(t, 2*maxIndent+1, lines(maxIndent))
	assert.Equal(t, 2*maxIndent, lines(maxIndent+1))
	assert.Equal(t, 2*maxIndent, lines(128))
}

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1e9,"\u202e\\",{"\n":null}]}`, "\"\U000E0041\"", `[[[[[[[[[[1,2]]]]]]]]]]`, "\xff{", `[1,]`} {
		f.Add([]byte(seed))
	}
	decode := func(t *testing.T, text string) (v any) {
		dec := json.NewDecoder(strings.NewReader(text))
		dec.UseNumber()
		require.NoError(t, dec.Decode(&v))
		return v
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		shown := show(JSON(raw), "", "")
		const allowed = "\n\u200c\u200d\u3000" // the last three only where a script needs them
		require.False(t, strings.ContainsFunc(shown, func(r rune) bool { return !strings.ContainsRune(allowed, r) && !unicode.IsPrint(r) }))
		if json.Valid(raw) && shown != show(Text(string(raw)), "", "") {
			require.Equal(t, decode(t, string(raw)), decode(t, shown))
		}
	})
}
