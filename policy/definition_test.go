package policy_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

func definitionFrom(t testing.TB, text string) *policy.Definition {
	t.Helper()
	d, err := policy.ParseDefinition([]byte(text))
	require.NoError(t, err)
	return d
}

func TestPinIsTheHashOfCanonicalJSON(t *testing.T) {
	d := definitionFrom(t, `{
		"name": "p\u0061y", "_meta": {"seen": 1}, "icons": [], "description": "a \u003c b\/\u000a",
		"inputSchema": {"type": "object", "maximum": 1.0e3, "\ufb33": 1e21, "\ud83d\ude00": 0.50}
	}`)
	canonical := `{"description":"a < b/\n","inputSchema":{"maximum":1000,"type":"object","😀":0.5,"` + "\ufb33" + `":1e+21},"name":"pay"}`
	assert.Equal(t, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(canonical))), d.Pin())
}

func TestPinCoversWhatAClientReads(t *testing.T) {
	plain := definitionFrom(t, `{"name": "t"}`).Pin()
	for _, field := range []string{"title", "description", "inputSchema", "outputSchema", "annotations", "Description"} {
		assert.NotEqual(t, plain, definitionFrom(t, `{"name": "t", "`+field+`": "x"}`).Pin(), field)
	}
}

func TestOddDefinitionsAreRead(t *testing.T) {
	d := definitionFrom(t, `{"name": "t", "title": 5, "description": "cut \ud83d", "inputSchema": null, "annotations": {"n": 1e999}}`)
	assert.Empty(t, d.Title())
	assert.Equal(t, "cut \uFFFD", d.Description())
	assert.Nil(t, d.InputSchema())
	assert.Regexp(t, "^sha256:", d.Pin())
	assert.ErrorContains(t, d.CheckSchema(), "no inputSchema")
}

func TestAmbiguousDefinitionsAreRefused(t *testing.T) {
	for _, text := range []string{
		``, `null`, `[]`, `{}`, `{"name": ""}`, `{"name": 1}`, `{"name": "\ud83d"}`, `{"name": "a"} x`, `{"name": "a"`,
		`{"name": "a", "name": "b"}`, `{"name": "a", "Name": "b"}`, `{"name": "a", "inputSchema": {"type": 1, "type": 2}}`,
	} {
		_, err := policy.ParseDefinition([]byte(text))
		assert.ErrorContains(t, err, "invalid tool definition", text)
	}
}

func TestDefinitionIsImmutable(t *testing.T) {
	const text = `{"name":"t","inputSchema":{},"annotations":{}}`
	raw := []byte(text)
	d, err := policy.ParseDefinition(raw)
	require.NoError(t, err)
	for _, shared := range [][]byte{raw, d.JSON(), d.InputSchema(), d.Annotations()} {
		clear(shared)
	}
	assert.Equal(t, text, string(d.JSON()))
	assert.NoError(t, d.CheckSchema())
}

func TestParseDefinitions(t *testing.T) {
	const tool = `{"name": "a", "description": "é \ud83d", "inputSchema": {"maximum": 1.50}}`
	const list = `[` + tool + `, {"name": "b"}]`
	for _, text := range []string{list, `{"tools": ` + list + `}`, `{"jsonrpc": "2.0", "id": 1, "result": {"tools": ` + list + `}}`,
		`{"nextCursor": "", "tools": ` + list + `}`, `{"nextCursor": null, "tools": ` + list + `}`} {
		for name, file := range encodingsOf(text) {
			definitions, err := policy.ParseDefinitions(file)
			require.NoError(t, err, name)
			require.Len(t, definitions, 2)
			assert.Equal(t, definitionFrom(t, tool).Pin(), definitions[0].Pin(), name)
		}
	}
}

func TestParseDefinitionsNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		`{"tools": null}`:                            "line 1, column 1: expected a tools/list reply",
		`{"error": {"code": 1, "message": "no"}}`:    `the server's error, not its tools: "no"`,
		"[{\"name\": \"a\"},\n {\"name\": \"a\"}]":   `line 2, column 2: the tool "a" is listed twice`,
		"[\n{\"title\": \"a\"}]":                     `line 2, column 1: invalid tool definition: "name"`,
		`[{"name": "a"},]`:                           "trailing comma",
		`{"tools": [], "nextCursor": "2"}`:           "only one page",
		`{"result": {"tools": [], "nextCursor": 2}}`: "only one page",
	} {
		_, err := policy.ParseDefinitions([]byte(text))
		assert.ErrorContains(t, err, want)
	}
}
