package policy

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/schema"
)

// pinnedFields are the fields of a definition that a pin covers.
var pinnedFields = [...]string{"name", "title", "description", "inputSchema", "outputSchema", "annotations"}

// A Definition is one tool as a server lists it. It is immutable and safe for
// concurrent use. Get one from [ParseDefinition] or [ParseDefinitions].
type Definition struct {
	name   string
	raw    json.RawMessage
	fields []rawjson.Field // those that the pin covers

	pinOnce sync.Once
	pin     string

	schemaOnce sync.Once
	schema     *schema.Schema
	schemaErr  error
}

// ParseDefinition reads one member of the "tools" of a tools/list result.
//
// It needs an object with a name, and refuses one that two readers could
// understand differently: a repeated key at any depth, or a second spelling of
// "name". The other fields may be missing or of any type.
func ParseDefinition(raw json.RawMessage) (*Definition, error) {
	d := &Definition{raw: bytes.Clone(raw)}
	members, err := rawjson.Fields(d.raw)
	if err != nil {
		return nil, fmt.Errorf("invalid tool definition: %w", err)
	}
	for _, member := range members {
		if member.Name != "name" && strings.EqualFold(member.Name, "name") {
			return nil, fmt.Errorf("invalid tool definition: some clients would read %q as its name", member.Name)
		}
		// A client that ignores case reads "Description" too, so the pin covers it.
		if slices.ContainsFunc(pinnedFields[:], func(field string) bool { return strings.EqualFold(field, member.Name) }) {
			d.fields = append(d.fields, member)
		}
	}
	var valid bool
	if d.name, valid = rawjson.String(d.field("name")); !valid || d.name == "" {
		return nil, errors.New(`invalid tool definition: "name" must be a string of valid Unicode, and not empty`)
	}
	return d, nil
}

// field returns a field as it was written, and nil if it is absent or null.
func (d *Definition) field(name string) json.RawMessage {
	for _, field := range d.fields {
		if field.Name == name && string(field.Value) != "null" {
			return field.Value
		}
	}
	return nil
}

func (d *Definition) text(name string) string {
	text, _ := rawjson.String(d.field(name))
	return text
}

// Name returns the tool's name.
func (d *Definition) Name() string { return d.name }

// Title returns the tool's title, or "".
func (d *Definition) Title() string { return d.text("title") }

// Description returns the tool's description, or "".
func (d *Definition) Description() string { return d.text("description") }

// InputSchema returns a copy of the tool's input schema, or nil.
func (d *Definition) InputSchema() json.RawMessage { return bytes.Clone(d.rawInputSchema()) }

// Annotations returns a copy of the tool's annotations, or nil.
func (d *Definition) Annotations() json.RawMessage { return bytes.Clone(d.field("annotations")) }

// JSON returns a copy of the whole definition.
func (d *Definition) JSON() json.RawMessage { return bytes.Clone(d.raw) }

// MarshalJSON returns [Definition.JSON].
func (d *Definition) MarshalJSON() ([]byte, error) { return d.JSON(), nil }

// UnmarshalJSON reads a new definition as [ParseDefinition] does.
func (d *Definition) UnmarshalJSON(data []byte) error {
	parsed, err := ParseDefinition(data)
	if err == nil {
		*d = Definition{name: parsed.name, raw: parsed.raw, fields: parsed.fields}
	}
	return err
}

// Pin returns the value for [Rule.Pin] that holds a tool to this definition:
// "sha256:" and the hash of the canonical JSON (RFC 8785) of its name, title,
// description, inputSchema, outputSchema and annotations.
func (d *Definition) Pin() string {
	d.pinOnce.Do(func() {
		// ParseDefinition has read these fields. Should this fail all the same,
		// the pin stays empty, which no rule's pin equals.
		if canonical, err := rawjson.Canonical(rawjson.Object(d.fields...)); err == nil {
			d.pin = digestOf(canonical)
		}
	})
	return d.pin
}

// CheckSchema returns the reason why arguments cannot be validated against the
// tool's input schema, or nil if they can.
func (d *Definition) CheckSchema() error {
	_, err := d.inputSchema()
	return err
}

func (d *Definition) rawInputSchema() json.RawMessage { return d.field("inputSchema") }

// inputSchema compiles the input schema when it is first needed.
func (d *Definition) inputSchema() (*schema.Schema, error) {
	d.schemaOnce.Do(func() {
		if raw := d.rawInputSchema(); raw != nil {
			d.schema, d.schemaErr = schema.Compile(raw)
		} else {
			d.schemaErr = errors.New("the definition has no inputSchema")
		}
	})
	return d.schema, d.schemaErr
}

func digestOf(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
