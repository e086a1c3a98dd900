package redact

import (
	"bytes"
	"regexp"
)

// RelaxSchema returns a JSON Schema that every redacted form of a value fits, if
// the value fitted schema. It keeps the structure and the descriptions.
func RelaxSchema(schema []byte) []byte {
	t, err := parse(schema)
	if err != nil || !t.isSingle() || t.first().kind() != '{' {
		return []byte(`{"type":"object"}`)
	}
	return appendRelaxed(nil, t.first())
}

// keptReference matches the references to parts that a relaxed schema still has.
var keptReference = regexp.MustCompile(`^#(/(\$defs|definitions|properties)/[^/]+)*$`)

func appendRelaxed(dst []byte, schema value) []byte {
	if schema.kind() != '{' {
		return append(dst, "{}"...)
	}
	has := func(keyword string) bool {
		_, found, _ := schema.member(keyword)
		return found
	}
	dst = append(dst, '{')
	add := func(keyword string, value []byte) []byte {
		return append(append(append(separated(dst), quote([]byte(keyword))...), ':'), value...)
	}
	for v := range schema.children() {
		switch keyword := string(v.name()); {
		case keyword == "title", keyword == "description", keyword == "$schema", keyword == "$id", keyword == "nullable",
			keyword == "$ref" && keptReference.Match(v.content()):
			dst = add(keyword, v.raw())
		case keyword == "type":
			dst = add(keyword, relaxedType(v))
		case keyword == "items" && v.kind() == '{' && !has("prefixItems"):
			dst = appendRelaxed(add(keyword, nil), v)
		case v.kind() == '{' && (keyword == "properties" || keyword == "$defs" || keyword == "definitions"):
			dst = append(appendEachRelaxed(add(keyword, []byte("{")), v), '}')
		case v.kind() == '[' && (keyword == "allOf" || keyword == "anyOf"):
			dst = append(appendEachRelaxed(add(keyword, []byte("[")), v), ']')
		case v.kind() == '[' && keyword == "oneOf" && !has("anyOf"):
			dst = append(appendEachRelaxed(add("anyOf", []byte("[")), v), ']')
		}
	}
	return append(dst, '}')
}

func appendEachRelaxed(dst []byte, schemas value) []byte {
	for v := range schemas.children() {
		dst = appendRelaxed(append(separated(dst), v.text[v.start():v.node().value.start]...), v)
	}
	return dst
}

// separated adds a comma, unless an object or an array has just been opened.
func separated(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '{' || last == '[' {
		return dst
	}
	return append(dst, ',')
}

// relaxedType lets a string stand where a number did, as a marker does.
func relaxedType(types value) []byte {
	named := map[string]bool{}
	for v := range types.all() {
		named[string(v.content())] = true
	}
	if named["string"] || !named["number"] && !named["integer"] {
		return types.raw()
	}
	return append(append([]byte("["), bytes.Trim(types.raw(), "[]")...), `,"string"]`...)
}
