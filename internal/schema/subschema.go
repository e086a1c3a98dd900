package schema

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
)

// A subschema is a [Part] in the form that a [Checker] applies, the same for all drafts.
type subschema struct {
	*Part
	kinds    kind // 0 if it has no "type"
	sets     []valueSet
	bounds   []bound
	fallback []byte // its default, be it null

	pattern        *expression
	format         func(string) bool
	assertsContent bool
	content        *subschema

	properties                        map[string]*subschema
	patternProperties                 []patternProperty
	additional, unevaluatedProperties *subschema
	propertyNames                     *subschema
	required                          map[string]bool
	dependents                        map[string][]dependent
	namesByFold                       map[string][]string // the keys that it names, sorted

	prefix                            []*subschema
	items, unevaluatedItems, contains *subschema

	ref, dynamicRef                 *subschema
	allOf, anyOf, oneOf             []*subschema
	not, condition, then, otherwise *subschema
	describing                      []*subschema // of these and the dependents, all but not and condition

	referred bool      // a $ref leads to it
	anchor   string    // that dynamicRef looks for
	resource *resource // that it is in
}

type patternProperty struct {
	names  *expression
	schema *subschema
}

// A dependent is what an object must meet if it has some member.
type dependent struct {
	keyword  string
	required map[string]bool
	schema   *subschema
}

// A resource is the root schema or one with an $id, and its dynamic anchors.
type resource struct {
	anchors map[string]*subschema
}

// recursiveAnchor stands for $recursiveAnchor among the names of dynamic anchors.
const recursiveAnchor = "#"

// What additionalProperties and additionalItems are when they are true or false.
var anything, nothing = &subschema{Part: &Part{Always: new(true)}}, &subschema{Part: &Part{Always: new(false)}}

func (s *subschema) element(index int) *subschema {
	if index < len(s.prefix) {
		return s.prefix[index]
	}
	return s.items
}

// standsAlone reports whether s applies no other subschema to the same value.
func (s *subschema) standsAlone() bool {
	return len(s.describing) == 0 && s.not == nil && s.condition == nil
}

func appendPresent[T any](list []*T, more ...*T) []*T {
	for _, item := range more {
		if item != nil {
			list = append(list, item)
		}
	}
	return list
}

// A linker turns the library's parts into subschemas.
type linker struct {
	*Schema
	source       *source
	use          Use
	address      string // of the source, as the parts' locations have it
	linked       map[*Part]*subschema
	pending      []*subschema
	resources    map[string]*resource
	expressions  map[string]*expression
	patternBytes int
}

// link makes a Schema of the parts, which are its root and its dynamic anchors.
func link(parts []*Part, from *source, use Use) (*Schema, error) {
	l := linker{
		Schema: &Schema{anchored: map[string][]*subschema{}}, source: from, use: use,
		linked: map[*Part]*subschema{}, resources: map[string]*resource{}, expressions: map[string]*expression{},
	}
	l.address, _, _ = strings.Cut(parts[0].Location, "#")
	l.root = l.all(parts)[0]
	for i := 0; i < len(l.pending); i++ {
		s := l.pending[i]
		l.linkObject(s)
		l.linkArray(s)
		l.linkInPlace(s)
		written := l.locate(s)
		l.linkDynamic(s, written)
		if err := l.linkValue(s, written); err != nil {
			return nil, err
		}
	}
	return l.Schema, nil
}

// one returns the subschema for a field that holds a schema, a boolean or nothing.
func (l *linker) one(field any) *subschema {
	switch part := field.(type) {
	case bool:
		if part {
			return anything
		}
		return nothing
	case *Part:
		if part != nil && l.linked[part] == nil {
			l.linked[part] = &subschema{Part: part}
			l.pending = append(l.pending, l.linked[part])
		}
		return l.linked[part]
	}
	return nil
}

func (l *linker) all(parts []*Part) (list []*subschema) {
	for _, part := range parts {
		list = append(list, l.one(part))
	}
	return list
}

func (l *linker) expression(compiled *regexp.Regexp) *expression {
	source := cmp.Or(l.source.patterns[compiled.String()], compiled.String())
	if l.expressions[source] == nil {
		l.expressions[source] = newExpression(source, l.use, l.patternBytes)
		l.patternBytes += len(source)
		l.unrunnable = cmp.Or(l.unrunnable, l.expressions[source].err)
	}
	return l.expressions[source]
}

func (l *linker) linkValue(s *subschema, written *document.Node) (err error) {
	s.kinds = kindsNamed(s.Types)
	s.bounds, s.format, s.content = boundsOf(s.Part), formatOf(s.Part, l.use), l.one(s.ContentSchema)
	s.assertsContent = s.Draft == jsonschema.Draft7 &&
		(jsonschema.Decoders[s.ContentEncoding] != nil || s.ContentEncoding == "" && s.ContentMediaType != "")
	if s.Pattern != nil {
		s.pattern = l.expression(s.Pattern)
	}
	// The library drops what stands beside a $ref in the old drafts. Servers do not.
	if fallback := written.Get("default"); fallback != nil {
		if s.fallback, err = json.Marshal(fallback.Value()); err != nil {
			return err
		}
	}
	for _, set := range []valueSet{{keyword: "const", values: s.Constant}, {keyword: "enum", values: s.Enum}} {
		if len(set.values) > 0 {
			if set, err = newValueSet(set.keyword, set.values); err != nil {
				return err
			}
			s.sets = append(s.sets, set)
		}
	}
	return nil
}

func (l *linker) linkArray(s *subschema) {
	tuple, _ := s.Items.([]*Part)
	s.prefix = l.all(slices.Concat(tuple, s.PrefixItems))
	s.items = cmp.Or(l.one(s.Items), l.one(s.AdditionalItems), l.one(s.Items2020))
	s.contains, s.unevaluatedItems = l.one(s.Contains), l.one(s.UnevaluatedItems)
}

func (l *linker) linkObject(s *subschema) {
	s.additional, s.unevaluatedProperties, s.propertyNames = l.one(s.AdditionalProperties), l.one(s.UnevaluatedProperties), l.one(s.PropertyNames)
	s.properties, s.required, s.dependents = map[string]*subschema{}, setOf(s.Required), map[string][]dependent{}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		s.properties[name] = l.one(s.Properties[name])
	}
	byText := func(a, b *regexp.Regexp) int { return strings.Compare(a.String(), b.String()) }
	for _, names := range slices.SortedFunc(maps.Keys(s.PatternProperties), byText) {
		s.patternProperties = append(s.patternProperties, patternProperty{l.expression(names), l.one(s.PatternProperties[names])})
	}

	depend := func(name, keyword string, on any) {
		required, _ := on.([]string)
		s.dependents[name] = append(s.dependents[name], dependent{keyword, setOf(required), l.one(on)})
		s.describing = appendPresent(s.describing, l.one(on))
	}
	for name, on := range s.Dependencies {
		depend(name, "dependencies", on)
	}
	for name, on := range s.DependentRequired {
		depend(name, "dependentRequired", on)
	}
	for name, on := range s.DependentSchemas {
		depend(name, "dependentSchemas", on)
	}

	names := slices.Concat(s.Required, slices.Collect(maps.Keys(s.properties)), slices.Collect(maps.Keys(s.dependents)))
	slices.Sort(names)
	s.namesByFold = map[string][]string{}
	for _, name := range names {
		folded := match.Fold(name)
		s.namesByFold[folded] = append(s.namesByFold[folded], name)
	}
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (l *linker) linkInPlace(s *subschema) {
	if s.ref = l.one(s.Ref); s.ref != nil {
		s.ref.referred = true
	}
	s.allOf, s.anyOf, s.oneOf = l.all(s.AllOf), l.all(s.AnyOf), l.all(s.OneOf)
	s.not, s.condition, s.then, s.otherwise = l.one(s.Not), l.one(s.If), l.one(s.Then), l.one(s.Else)
	s.dynamicRef = l.one(cmp.Or(s.DynamicRef, s.RecursiveRef))
	if s.DynamicRef != nil && s.RecursiveRef != nil {
		s.allOf = append(s.allOf, l.one(s.RecursiveRef))
	}
	s.describing = appendPresent(slices.Concat(s.describing, s.allOf, s.anyOf, s.oneOf), s.ref, s.dynamicRef, s.then, s.otherwise)
}

func (l *linker) linkDynamic(s *subschema, written *document.Node) {
	if s.RecursiveAnchor {
		l.addAnchor(s, recursiveAnchor)
	}
	if s.DynamicAnchor != "" {
		l.addAnchor(s, s.DynamicAnchor)
	}
	switch {
	case s.DynamicRef != nil:
		if written == nil || strings.HasSuffix(document.TextOf(written.Get("$dynamicRef")), "#"+s.DynamicRef.DynamicAnchor) {
			s.anchor = s.DynamicRef.DynamicAnchor
		}
	case s.RecursiveRef != nil && s.RecursiveRef.RecursiveAnchor:
		s.anchor = recursiveAnchor
	}
	l.dynamic = l.dynamic || s.anchor != ""
}

func (l *linker) addAnchor(s *subschema, name string) {
	l.anchored[name] = append(l.anchored[name], s)
	s.resource.anchors[name] = cmp.Or(s.resource.anchors[name], s)
}

// locate gives s its resource, and returns it as it was written. That is nil for
// a part of a metaschema, which is all that a reference can reach outside the source.
func (l *linker) locate(s *subschema) (written *document.Node) {
	id, fragment, _ := strings.Cut(s.Location, "#")
	if id == l.address {
		written = l.source.root
		end := 0
		for _, token := range strings.Split(fragment, "/")[1:] {
			plain, _ := url.PathUnescape(token) // the library has resolved it
			written, end = written.At("/"+plain), end+1+len(token)
			if document.TextOf(written.Get("$id")) != "" {
				id = fragment[:end]
			}
		}
	}
	if l.resources[id] == nil {
		l.resources[id] = &resource{anchors: map[string]*subschema{}}
	}
	s.resource = l.resources[id]
	return written
}
