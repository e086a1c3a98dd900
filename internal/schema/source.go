package schema

import (
	"bytes"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/schema/outline"
)

// MaxObjects bounds the objects in a schema, since the time to compile one grows
// with their square. It may have twice as many booleans, which can be subschemas.
const MaxObjects = 10_000

// A source is a schema as it was written, but for its patterns. The library
// insists on compiling those as RE2, so it is given stand-ins.
type source struct {
	root     *document.Node
	patterns map[string]string // by their stand-ins
	standIns map[string]string // by their patterns
	anchors  []string          // the URL fragments of the subschemas that have a $dynamicAnchor
}

func readSource(raw []byte) (*source, error) {
	root, faults := document.ParseMessage(bytes.ToValidUTF8(raw, []byte("\ufffd")))
	if len(faults) > 0 {
		return nil, fmt.Errorf("it is not well-formed JSON: %s", faults[0].Message)
	}
	text, err := readText(root.JSON())
	if err != nil {
		return nil, err
	}
	s, objects, booleans := &source{root: root, patterns: map[string]string{}, standIns: map[string]string{}}, 0, 0
	for at := range text.spans {
		if (value{text, int32(at)}).kind() == kindObject {
			objects++
		}
	}
	if objects > MaxObjects {
		return nil, fmt.Errorf("it has more than %d objects", MaxObjects)
	}
	outline.Walk(root, func(schema *document.Node, path []string) bool {
		if schema.Kind == jsonkind.Bool {
			booleans++
		}
		if s.hidePatterns(schema); schema.Get("$dynamicAnchor") != nil {
			s.anchors = append(s.anchors, fragmentOf(path))
		}
		return true
	})
	if booleans > 2*MaxObjects {
		return nil, fmt.Errorf("it has more than %d booleans", 2*MaxObjects)
	}
	outline.Walk(root, func(schema *document.Node, _ []string) bool {
		if ref := schema.Get("$ref"); ref != nil {
			s.followStandIns(ref)
		}
		return true
	})
	return s, nil
}

func fragmentOf(path []string) string {
	var fragment strings.Builder
	for _, token := range path {
		fragment.WriteString("/" + url.PathEscape(document.Append("", token)[1:]))
	}
	return "#" + fragment.String()
}

func (s *source) hidePatterns(schema *document.Node) {
	if pattern := schema.Get("pattern"); pattern != nil && pattern.Kind == jsonkind.String && pattern.Text != "" {
		pattern.Text = s.standIn(pattern.Text)
	}
	properties := schema.Get("patternProperties")
	if properties == nil || properties.Kind != jsonkind.Object {
		return
	}
	members := properties.Members
	*properties = document.Node{Kind: jsonkind.Object}
	for _, member := range members {
		member.Name = s.standIn(member.Name)
		properties.Add(member)
	}
}

func (s *source) standIn(pattern string) string {
	if s.standIns[pattern] == "" {
		standIn := "bailiff-pattern-" + strconv.Itoa(len(s.patterns))
		s.patterns[standIn], s.standIns[pattern] = pattern, standIn
	}
	return s.standIns[pattern]
}

// followStandIns mends a reference that leads through patternProperties.
func (s *source) followStandIns(ref *document.Node) {
	tokens := strings.Split(ref.Text, "/")
	for i := 1; i < len(tokens); i++ {
		token, _ := url.PathUnescape(tokens[i])
		if standIn := s.standIns[jsontext.Pointer("/"+token).LastToken()]; standIn != "" && tokens[i-1] == "patternProperties" {
			tokens[i] = standIn
		}
	}
	ref.Text = strings.Join(tokens, "/")
}
