package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/document"
)

func TestValues(t *testing.T) {
	for text, want := range map[string]string{
		"[9007199254740993, 0.10, 1e2, -0]":        `[9007199254740993,0.10,1e2,-0]`,
		"[True, FALSE, ~, null, '', 'yes', '010']": `[true,false,null,null,"","yes","010"]`,
		"[2030-01-07, 1:30, 15m, 1.2.3, !!str 5]":  `["2030-01-07","1:30","15m","1.2.3","5"]`,
		"on: call\n404:\n'<<': x":                  `{"on":"call","404":null,"<<":"x"}`,
		"a: &x {b: 1}\nc: *x":                      `{"a":{"b":1},"c":{"b":1}}`,
		"---\n# note\na: |\n  12\n...\n":           `{"a":"12\n"}`,
	} {
		root, faults := Parse([]byte(text))
		assert.Empty(t, faults, text)
		assert.Equal(t, want, string(root.JSON()), text)
	}
}

func TestAllOfJSONIsYAML(t *testing.T) {
	for _, text := range []string{`{"a": "\ud83d\ude00"}`, `{"` + strings.Repeat("k", 1024) + `": 1}`, "[\"a\u0085b\"]"} {
		root, faults := Parse([]byte(text))
		require.Empty(t, faults, text)
		assert.JSONEq(t, text, string(root.JSON()))
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing":                  "1:1: the document is empty",
		"a: 1\nb: 2\n'a': 3":         `3:1: "a" is repeated; it is first given on line 1`,
		"a: 1\n---\nb: 2":            "2:1: a second YAML document",
		"a: &x {b: 1}\nc:\n  <<: *x": "3:3: merge keys",
		"a: no":                      "1:4: no is a boolean to some",
		"a: 010":                     "1:4: YAML readers disagree",
		"a: 1_000":                   "1:4: YAML readers disagree",
		"a: 0x1F":                    "1:4: YAML readers disagree",
		"a: .inf":                    "1:4: YAML readers disagree",
		"a: !!binary aGk=":           `1:4: the YAML tag "!!binary"`,
		"a: !important thing":        `1:4: the YAML tag "!important"`,
		"? [a]\n: 1":                 "1:3: a key must be plain text",
		"a: “b”":                     "1:4: curly quotes",
		"“a”: b":                     "1:1: curly quotes",
		"a:\n  - *_delete":           "2:5: not valid YAML: unknown anchor",
		"a:\n  - *":                  "needs quotes",
		"a:\n\tb: 1":                 "indent with spaces",
		`a: "\d+"`:                   "single quotes",
		"a: {path: args.x[*]}":       "a path with brackets needs quotes",
		"a: 1\nb:\u00a02\nc: 3":      "line 2 has a no-break space",
		"a: &x [no]\nb: [*x, *x]":    "1:8: no is a boolean",
		"a: &x [*x]":                 "1:8: this alias stands for a value that holds it",
		strings.Repeat("- ", 257):    "nested more than 256 deep",
	} {
		_, faults := Parse([]byte(text))
		if assert.Len(t, faults, 1, text) {
			assert.Contains(t, faults[0].Error(), want, text)
		}
	}
}

func TestAliasesAreBounded(t *testing.T) {
	// size counts the nodes in the anchored list, itself included.
	aliases := func(size, count int, extra string) []byte {
		return []byte("- &one 1\n- &x [" + strings.Repeat("1,", size-1) + "]\n" + strings.Repeat("- *x\n", count) + extra)
	}
	// A list of 200 and 302 aliases of it: 60,400 nodes for the 504 that are written.
	for _, text := range [][]byte{aliases(5000, maxAliasNodes/5000, ""), aliases(200, 302, "")} {
		_, faults := Parse(text)
		assert.Empty(t, faults)
	}

	long := "- &x " + strings.Repeat("a", 1<<20) + "\n" + strings.Repeat("- *x\n", document.MaxBytes>>20)
	for _, text := range [][]byte{aliases(5000, maxAliasNodes/5000, "- *one"), aliases(200, 303, ""), []byte(long)} {
		root, faults := Parse(text)
		assert.Nil(t, root)
		require.Len(t, faults, 1)
		assert.Contains(t, faults[0].Message, "aliases expand to too much")
	}
}

func TestAnAliasBombIsRefusedUnexpanded(t *testing.T) {
	bomb := "- &a0 [no]\n"
	for level := range 30 {
		bomb += fmt.Sprintf("- &a%d [%s]\n", level+1, strings.Repeat(fmt.Sprintf("*a%d,", level), 9))
	}
	var faults []document.Fault
	assert.Less(t, testing.AllocsPerRun(1, func() { _, faults = Parse([]byte(bomb)) }), 5000.0)
	require.Len(t, faults, 1)
	assert.Contains(t, faults[0].Error(), "the document's aliases expand to too much")
}
