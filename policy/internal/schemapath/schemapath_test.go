package schemapath

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
)

func TestFind(t *testing.T) {
	schema, faults := document.Parse([]byte(`{
		"required": ["name", "items", "maybe"],
		"properties": {
			"name": {"type": "string"},
			"items": {"type": "array", "items": {"$ref": "#/$defs/an%20item"}},
			"maybe": {"anyOf": [{"$ref": "#/$defs/an item"}, {"type": "null"}], "default": null},
			"free": {"type": "object", "properties": {}},
			"closed": {"type": "object", "additionalProperties": false},
			"loose": {"properties": {"colour": {}}, "additionalProperties": true},
			"pair": {"items": [{"properties": {"x": {}}}]},
			"loop": {"$ref": "#/properties/loop"},
			"remote": {"$ref": "other.json"}
		},
		"allOf": [{"properties": {"mode": {"default": "fast"}}}],
		"$defs": {"an item": {"type": "object", "required": ["price"], "properties": {"price": {}, "note": {}}}}
	}`))
	require.Empty(t, faults)
	for text, want := range map[string]Finding{
		"args.name":           {},
		"args.nme":            {Lacking: true, Hint: ` (did you mean "name"?)`},
		"args.name.first":     {Lacking: true},
		"args.name[0]":        {Lacking: true},
		"args.items.price":    {Lacking: true},
		"args.items[*].price": {},
		"args.items[2].note":  {Optional: true},
		"args.items[*].cost":  {Lacking: true},
		"args.maybe":          {Optional: true},
		"args.maybe.price":    {Optional: true},
		"args.mode":           {Optional: true, HasDefault: true},
		"args.free.anything":  {},
		"args.closed.any":     {Lacking: true},
		"args.loose.size":     {},
		"args.loose.color":    {Lacking: true, Hint: ` (did you mean "colour"?)`},
		"args.pair[0].x":      {Optional: true},
		"args.loop.x":         {},
		"args.remote.x":       {},
	} {
		path, err := jsonpath.Parse(text)
		require.NoError(t, err)
		assert.Equal(t, want, Find(schema, path.Steps), text)
		assert.Zero(t, Find(nil, path.Steps), "with no schema nothing is sure")
	}
}
