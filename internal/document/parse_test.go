package document

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPositions(t *testing.T) {
	root, faults := Parse([]byte("\uFEFF{\r\n  \"é😀\": [1.50, {\"a/b\": null}],\r\t\"Read \": true\n}"))
	require.Empty(t, faults)
	assert.Equal(t, `{"é😀":[1.50,{"a/b":null}],"Read ":true}`, string(root.JSON()))
	for pointer, want := range map[string]Position{
		"": {1, 1}, "/é😀": {2, 3}, "/é😀/0": {2, 10}, "/é😀/1/a~1b": {2, 17}, "/read": {3, 2},
		"/é😀/1/missing/deeper": {2, 16}, "/é😀/7": {2, 3},
	} {
		assert.Equal(t, want, root.Locate(pointer), pointer)
	}
	assert.Nil(t, root.At("/é😀/7/x"))
}

func TestSyntaxFaults(t *testing.T) {
	for text, want := range map[string][]string{
		"":                          {"1:1: the document is empty"},
		`{"a": 1`:                   {"1:8: the document ends too soon"},
		`{"a": 1} {}`:               {"1:10: there is more text"},
		"{\"a\": 1\n \"b\": 2}":     {"2:2: a comma is missing"},
		`[1 "b"]`:                   {"1:4: a comma is missing"},
		`{'a': 1}`:                  {"1:2: JSON strings take double quotes"},
		`{a: 1}`:                    {"1:2: not valid JSON"},
		`{"a": "C:\Users"}`:         {"1:10: a backslash in a JSON string must be doubled"},
		"{\"a\": \"b\n}":            {"1:9: a string is not closed"},
		"{\"a\": \"b”\n}":           {"1:10: a string is not closed before the end of the line; curly quotes"},
		"```json\n{}\n```":          {"1:1: the document is in a Markdown code fence"},
		`{"a": "\ud83d"}`:           {"1:8: not valid JSON"},
		"{\n\"caf\xe9\": 1}":        {"2:5: the text is not valid UTF-8"},
		`{"a": 1, "\u0061": 2}`:     {`1:10: "a" is repeated; it is first given on line 1`},
		`{"a": [1,], }`:             {"1:9: a trailing comma", "1:11: a trailing comma"},
		"{“a”: “b”,\u00a0\"c\": 1}": {"1:2: curly quotes", "1:7: curly quotes", "1:11: a no-break space"},
		"// x\n{\"a\": \"//,]“\", /* y */ # z\n}": {
			"1:1: JSON has no comments", "2:14: a trailing comma", "2:16: JSON has no comments", "2:24: JSON has no comments",
		},
	} {
		_, faults := Parse([]byte(text))
		if assert.Len(t, faults, len(want), "%s: %v", text, faults) {
			for i, fault := range faults {
				assert.True(t, strings.HasPrefix(fault.Error(), want[i]), "%s: got %v, want %s", text, fault, want[i])
			}
		}
	}
}

func TestRepeatedNameInALargeObject(t *testing.T) {
	var text strings.Builder
	for i := range 3 * indexFrom {
		fmt.Fprintf(&text, "\"k%d\": %d,\n", i, i)
	}
	root, faults := Parse([]byte("{" + text.String() + `"k3": 0, "k40": 0}`))
	require.Len(t, faults, 2)
	assert.Equal(t, "/k3", faults[0].Pointer)
	assert.Equal(t, "40", root.Get("k40").Text)
}

func TestBounds(t *testing.T) {
	for _, c := range []struct {
		bound   int
		text    func(n int) string
		message string
	}{
		{MaxBytes, func(n int) string { return "1" + strings.Repeat(" ", n-1) }, "larger than 16 MiB"},
		{MaxDepth, func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }, "nested more than 256 deep"},
		{MaxNameBytes, func(n int) string { return `{"` + strings.Repeat("a", n) + `":1}` }, "longer than 4096 bytes"},
	} {
		_, faults := Parse([]byte(c.text(c.bound)))
		assert.Empty(t, faults)
		root, faults := Parse([]byte(c.text(c.bound + 1)))
		assert.Nil(t, root)
		require.Len(t, faults, 1)
		assert.Contains(t, faults[0].Message, c.message)
	}
}

// FuzzParse holds Parse to encoding/json: what it accepts is JSON, with the same value.
func FuzzParse(f *testing.F) {
	f.Add(`{"a": [1e2, "\u00e9", null, true], "b": {}}`)
	f.Add("{“a”: 1, /* c */ }")
	f.Fuzz(func(t *testing.T, text string) {
		root, faults := Parse([]byte(text))
		if len(faults) > 0 {
			return
		}
		plain, _ := Text([]byte(text))
		require.True(t, json.Valid(plain))
		var want any
		decoder := json.NewDecoder(strings.NewReader(string(plain)))
		decoder.UseNumber()
		require.NoError(t, decoder.Decode(&want))
		require.Equal(t, want, root.Value())
	})
}
