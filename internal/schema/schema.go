// Package schema makes JSON Schema safe to use on untrusted schemas and
// values: it loads no file and no URL, screens out the numbers that would stall
// exact arithmetic, and never panics.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// MaxObjects bounds the objects in a schema, since the time to compile one
// grows with their square.
const MaxObjects = 10_000

// base is the address of every schema. Nothing is ever fetched from it.
const base = "bailiff://schema/root"

// A Schema is a compiled JSON Schema, safe for concurrent use.
type Schema struct {
	compiled *jsonschema.Schema
}

// Compile compiles a schema, as draft 2020-12 unless it names another.
func Compile(raw []byte) (schema *Schema, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			schema, err = nil, fmt.Errorf("it cannot be compiled: %v", cause)
		}
	}()
	objects, err := screen(raw)
	if err != nil {
		return nil, err
	}
	if objects > MaxObjects {
		return nil, fmt.Errorf("it has more than %d objects", MaxObjects)
	}
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft2020
	compiler.ExtractAnnotations = true // for the defaults
	compiler.LoadURL = func(url string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("it refers to %q, outside itself", strings.TrimPrefix(url, "bailiff://schema/"))
	}
	compiler.MediaTypes["application/json"] = Screen // older drafts validate JSON inside strings
	if err := compiler.AddResource(base, bytes.NewReader(raw)); err != nil {
		return nil, compileError(err)
	}
	compiled, err := compiler.Compile(base)
	if err != nil {
		return nil, compileError(err)
	}
	return &Schema{compiled}, nil
}

// Compiled returns the library's form of the schema, to read and not to change.
func (s *Schema) Compiled() *jsonschema.Schema { return s.compiled }

// compileError says what is wrong with a schema, without the library's framing.
func compileError(err error) error {
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		cause := firstCause(invalid, nil)
		if strings.HasSuffix(cause.Message, "'regex'") {
			return fmt.Errorf("the pattern at %q is not RE2, which has no lookaround and no backreferences", Location(cause))
		}
		return fmt.Errorf("at %q: %s", Location(cause), cause.Message)
	}
	if framed, ok := errors.AsType[*jsonschema.SchemaError](err); ok && framed.Err != nil {
		err = framed.Err
	}
	return errors.New(strings.NewReplacer("jsonschema: ", "", base, "").Replace(err.Error()))
}

// Validate returns nil if the JSON value raw fits the schema, a *[Mismatch] if
// it does not, and [ErrNumber] or another error if that cannot be told.
func (s *Schema) Validate(raw []byte) (err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("the schema cannot be applied to this value")
		}
	}()
	if err := Screen(raw); err != nil {
		return err
	}
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return errSyntax
	}
	err = s.compiled.Validate(value)
	if invalid, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return mismatchOf(invalid)
	}
	return err
}
