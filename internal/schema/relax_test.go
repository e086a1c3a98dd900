package schema

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRelax(t *testing.T) {
	for schema, want := range map[string]string{
		`{"type":"integer","nullable":true,"minimum":1}`:                       `{"type":["integer","string","null"]}`,
		`{"properties":{"required":false,"a":{"title":"A","enum":[1]}}}`:       `{"properties":{"required":{},"a":{"title":"A"}}}`,
		`{"oneOf":[{"$ref":"#/$defs/a"},{"$ref":"#/not"}],"$defs":{"a":true}}`: `{"anyOf":[{"$ref":"#/$defs/a"},{}],"$defs":{"a":{}}}`,
		`{"type":"array","prefixItems":[{}],"items":{"type":"null"}}`:          `{"type":"array"}`,
		`{"type":"array","type":"null"}`:                                       `{"type":"object"}`,
		`[]`:                                                                   `{"type":"object"}`,
	} {
		assert.JSONEq(t, want, string(Relax([]byte(schema))), schema)
	}
}
