package schema

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// This file lends the library's own validator to the schemas of our file
// formats, whose users want every fault and not just the first.

// A Part is a schema or subschema as the library compiles it, to read and not to change.
type Part = jsonschema.Schema

// A Failure is the library's error for a value that does not fit.
type Failure = jsonschema.ValidationError

// MustCompileOwn compiles a schema that ships with the program, and panics if it
// is invalid. It returns the root, and then the parts that a value must fit.
func MustCompileOwn(raw []byte) []*Part {
	compiler := newCompiler(raw)
	compiler.ExtractAnnotations = true
	parts := []*Part{compiler.MustCompile(base)}
	for i := 0; i < len(parts); i++ {
		s := parts[i]
		for _, part := range appendPresent(slices.Concat(s.AllOf, slices.Collect(maps.Values(s.Properties))), s.Ref, s.Then, s.Else, Items(s), Others(s)) {
			if !slices.Contains(parts, part) {
				parts = append(parts, part)
			}
		}
	}
	return parts
}

// Items returns the schema of an array's elements, or nil.
func Items(s *Part) *Part {
	items, _ := s.Items.(*Part)
	return cmp.Or(items, s.Items2020)
}

// Others returns the schema of the members that s does not name, or nil.
func Others(s *Part) *Part {
	others, _ := s.AdditionalProperties.(*Part)
	return others
}

func firstCause(invalid *Failure) *Failure {
	return slices.MinFunc(Causes(invalid), func(a, b *Failure) int {
		return cmp.Or(cmp.Compare(a.InstanceLocation, b.InstanceLocation), cmp.Compare(a.KeywordLocation, b.KeywordLocation))
	})
}

// Causes returns the innermost errors of a failed validation, at least one. It
// does not look inside the keywords named in whole.
func Causes(invalid *Failure, whole ...string) []*Failure {
	if len(invalid.Causes) == 0 || invalid.Message != "" && slices.Contains(whole, Keyword(invalid)) {
		return []*Failure{invalid}
	}
	var causes []*Failure
	for _, cause := range invalid.Causes {
		causes = append(causes, Causes(cause, whole...)...)
	}
	return causes
}

// Keyword returns the keyword that gave an error.
func Keyword(cause *Failure) string {
	return cause.KeywordLocation[strings.LastIndexByte(cause.KeywordLocation, '/')+1:]
}

// Location returns the JSON Pointer of the value that gave an error.
func Location(cause *Failure) string {
	if pointer, err := url.PathUnescape(cause.InstanceLocation); err == nil {
		return pointer
	}
	return cause.InstanceLocation
}
