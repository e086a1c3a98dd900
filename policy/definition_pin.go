package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/schema"
)

const digestPrefix, pinV2Prefix = "sha256:", "sha256:v2:"

// pinnedFields are the fields of a definition that every pin covers.
var pinnedFields = [...]string{"name", "title", "description", "inputSchema", "outputSchema", "annotations"}

// MatchesPin reports whether pin, of either version, holds a tool to this definition.
func (d *Definition) MatchesPin(pin string) bool {
	if strings.HasPrefix(pin, pinV2Prefix) {
		return pin == d.PinV2()
	}
	return pin != "" && pin == d.Pin()
}

// Pin returns the first version of the definition's pin: "sha256:" and the hash
// of the canonical JSON (RFC 8785) of its name, title, description, inputSchema,
// outputSchema and annotations, as one object. A key that differs from one of these
// only by case is hashed too, since some clients would read it. For a new
// [Rule.Pin], use [Definition.PinV2].
func (d *Definition) Pin() string {
	d.pinOnce.Do(func() { d.pin = pinOf(digestPrefix, d.fields) })
	return d.pin
}

// PinV2 returns the value for [Rule.Pin] that holds a tool to this definition.
// It starts with "sha256:v2:". Unlike [Definition.Pin] it also covers _meta.ui
// and the keys of _meta that start with "ui/". It ignores what means the same:
//   - the order of required, type, dependentRequired, dependencies and _meta.ui.visibility;
//   - the order of enum, unless a keyword such as enumNames names its values by position;
//   - the order of allOf, anyOf and oneOf, unless a reference may lead to a branch by its index;
//   - an empty required or properties, a list of one type, and {} for true as a
//     property, items or additionalProperties;
//   - a $schema that names 2020-12, and the spelling of another draft's address;
//   - a field that is null, and an empty title, description or annotations;
//   - the object with one member, result, in which the TypeScript SDK wraps an
//     outputSchema for clients before 2026-07-28.
func (d *Definition) PinV2() string {
	d.pinV2Once.Do(func() {
		var fields []rawjson.Field
		for _, field := range d.fields {
			if field.Name == "inputSchema" || field.Name == "outputSchema" {
				field.Value = schema.Normalize(field.Value, field.Name == "outputSchema")
			}
			if !saysNothing(field) {
				fields = append(fields, field)
			}
		}
		d.pinV2 = pinOf(pinV2Prefix, append(fields, interfaceFields(d.raw)...))
	})
	return d.pinV2
}

// saysNothing reports whether a field is as good as absent. One in another case
// never is, since for some clients it would replace the real one.
func saysNothing(field rawjson.Field) bool {
	if !slices.Contains(pinnedFields[:], field.Name) {
		return false
	}
	switch compact, _ := rawjson.Canonical(field.Value); string(compact) {
	case "null":
		return true
	case `""`:
		return field.Name == "title" || field.Name == "description"
	case "{}":
		return field.Name == "annotations"
	}
	return false
}

// interfaceFields returns _meta with only what says which page a client shows
// for the tool, and who may call it. That is under "ui", or under keys such as
// "ui/resourceUri".
func interfaceFields(definition []byte) (kept []rawjson.Field) {
	fields, _ := rawjson.Fields(definition) // ParseDefinition has read them
	for _, field := range fields {
		if !strings.EqualFold(field.Name, "_meta") {
			continue
		}
		members, _ := rawjson.Fields(field.Value) // none, unless it is an object
		members = slices.DeleteFunc(members, func(member rawjson.Field) bool {
			group, _, _ := strings.Cut(member.Name, "/")
			return !strings.EqualFold(group, "ui")
		})
		for i, member := range members {
			if ui, faults := document.ParseMessage(member.Value); len(faults) == 0 && ui.Get("visibility") != nil {
				schema.SortSet(ui.Get("visibility"))
				members[i].Value = ui.JSON()
			}
		}
		if len(members) > 0 {
			kept = append(kept, rawjson.Field{Name: field.Name, Value: rawjson.Object(members...)})
		}
	}
	return kept
}

// pinOf hashes fields that have been read. Should that fail all the same, the
// pin is empty, which no rule's pin equals.
func pinOf(prefix string, fields []rawjson.Field) string {
	canonical, err := rawjson.Canonical(rawjson.Object(fields...))
	if err != nil {
		return ""
	}
	return prefix + strings.TrimPrefix(digestOf(canonical), digestPrefix)
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return digestPrefix + hex.EncodeToString(sum[:])
}
