package params

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadFollowsThenAndElse(t *testing.T) {
	params, err := Read([]byte(`{"if": {"properties": {"tested": true}}, "then": {"properties": {"command": {"type": "string"}}},
		"else": {"$ref": "#/$defs/flags"}, "$defs": {"flags": {"properties": {"force": {"type": "boolean"}}}}}`))
	require.NoError(t, err)
	assert.Equal(t, []Param{{Name: "command", Text: true}, {Name: "force", Boolean: true}}, params)
}
