// Package schema makes JSON Schema safe to use on untrusted schemas and values.
// It loads no file and no URL, and a check has bounds on its time and memory.
//
// The jsonschema library knows the drafts: it checks a schema, resolves its
// references, compiles it, and tests formats. A [Checker] applies the result.
package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// base is the address of every schema. Nothing is ever fetched from it.
const base = "bailiff://schema/root"

// A Use is what a schema is for.
type Use int

const (
	// Input is a tool's input schema, which means what it does to its server.
	Input Use = iota

	// Condition is a schema in a policy. Its formats are always asserted. All its
	// patterns must be runnable, and where one is also valid RE2, as its author
	// may have meant it, a string must get the same answer from both.
	Condition
)

// A Schema is a compiled JSON Schema, safe for concurrent use.
type Schema struct {
	root       *subschema
	dynamic    bool                    // a reference's target depends on the way to it
	anchored   map[string][]*subschema // by dynamic anchor
	unrunnable error
}

// Compile compiles a schema, as draft 2020-12 unless it names another.
func Compile(raw []byte, use Use) (schema *Schema, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			schema, err = nil, fmt.Errorf("it cannot be compiled: %v", cause)
		}
	}()
	source, err := readSource(raw)
	if err != nil {
		return nil, err
	}
	compiler := newCompiler(source.root.JSON())
	root, err := compiler.Compile(base)
	if err != nil {
		return nil, compileError(err)
	}
	parts := []*Part{root}
	for _, fragment := range source.anchors {
		// The library has compiled all that are anchors, so one that fails is not.
		if part, err := compiler.Compile(base + fragment); err == nil && root.Draft == jsonschema.Draft2020 {
			parts = append(parts, part)
		}
	}
	if schema, err = link(parts, source, use); err == nil && use == Condition && schema.unrunnable != nil {
		return nil, schema.unrunnable
	}
	return schema, err
}

// Unrunnable returns a *[PatternError] if the schema has a pattern that cannot be
// run. Values that do not reach it can be checked all the same.
func (s *Schema) Unrunnable() error { return s.unrunnable }

// newCompiler returns a compiler that has well-formed JSON at base.
func newCompiler(raw []byte) *jsonschema.Compiler {
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft2020
	compiler.LoadURL = func(url string) (io.ReadCloser, error) {
		return nil, fmt.Errorf("it refers to %q, outside itself", strings.TrimPrefix(url, "bailiff://schema/"))
	}
	if err := compiler.AddResource(base, bytes.NewReader(raw)); err != nil {
		panic(err)
	}
	return compiler
}

// compileError says what is wrong with a schema, without the library's framing.
func compileError(err error) error {
	if invalid, ok := errors.AsType[*Failure](err); ok {
		cause := firstCause(invalid)
		return fmt.Errorf("at %q: %s", Location(cause), cause.Message)
	}
	if framed, ok := errors.AsType[*jsonschema.SchemaError](err); ok && framed.Err != nil {
		err = framed.Err
	}
	return errors.New(strings.NewReplacer("jsonschema: ", "", base, "").Replace(err.Error()))
}

// isOldDraft reports whether a part is of draft-07 or earlier.
func isOldDraft(part *Part) bool {
	return part.Draft != jsonschema.Draft2020 && part.Draft != jsonschema.Draft2019
}
