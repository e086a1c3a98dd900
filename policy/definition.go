package policy

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/internal/work"
)

// A Definition is one tool as a server lists it. It is immutable and safe for
// concurrent use. Get one from [ParseDefinition] or [ParseDefinitions].
type Definition struct {
	name   string
	raw    json.RawMessage
	fields []rawjson.Field // those that every pin covers

	pinOnce, pinV2Once sync.Once
	pin, pinV2         string

	schemaOnce sync.Once
	schema     *schema.Schema
	schemaErr  error
	compiled   atomic.Bool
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

// CheckSchema returns the reason why arguments cannot be validated against the
// tool's input schema, or nil if they can. If the reason is a pattern that cannot
// be run, arguments that do not reach it can be validated all the same.
func (d *Definition) CheckSchema() error {
	compiled, err := d.inputSchema(nil)
	if err != nil {
		return err
	}
	return compiled.Unrunnable()
}

func (d *Definition) rawInputSchema() json.RawMessage { return d.field("inputSchema") }

// inputSchema compiles the input schema when it is first needed. That cannot be
// stopped once begun, so the meter is asked first.
func (d *Definition) inputSchema(meter *work.Meter) (*schema.Schema, error) {
	const stepsPerByte = 50
	if !d.compiled.Load() && !meter.Spend(stepsPerByte*min(len(d.rawInputSchema()), work.QuickSteps)) {
		return nil, work.ErrStopped
	}
	d.schemaOnce.Do(func() {
		defer d.compiled.Store(true)
		if raw := d.rawInputSchema(); raw != nil {
			d.schema, d.schemaErr = schema.Compile(raw, schema.Input)
		} else {
			d.schemaErr = errors.New("the definition has no inputSchema")
		}
	})
	return d.schema, d.schemaErr
}
