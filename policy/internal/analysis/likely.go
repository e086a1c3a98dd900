package analysis

import (
	"encoding/json"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// likelyValues returns values that the tests on text and the schemas may accept, alone or together.
func (s sampler) likelyValues() (samples []sample) {
	var texts []string
	starts, parts, ends := []string{""}, []string{""}, []string{""}
	for _, t := range s.tests {
		o := t.asks()
		for _, text := range o.texts {
			switch o.op {
			case "starts_with":
				starts = append(starts, text)
			case "ends_with":
				ends = append(ends, text)
			case "contains":
				parts = append(parts, text)
			case "path_within":
				starts = append(starts, strings.TrimSuffix(text, "/")+"/")
			case "host_in":
				starts = append(starts, o.urlOn(text))
			case "path_glob":
				name := strings.NewReplacer("**", "x", "*", "x").Replace(text)
				texts = append(texts, name, "/"+name)
			case "regex":
				texts = append(texts, matchesOf(text)...)
			case "detects":
				texts = append(texts, detectable[text])
			case "schema":
				texts = append(texts, text)
			}
		}
		if o.op == "schema" {
			samples = append(samples, sample{string(Fitting(t.Value)), likeOthers})
		}
		if o.op == "host_in" || t.Find != "" && t.Find != "emails" {
			starts = append(starts, "https://example.test/", "http://localhost/")
		}
		if o.op == "path_within" || o.op == "path_glob" {
			starts = append(starts, "/")
		}
		if t.Find == "emails" {
			parts = append(parts, "x@example", "x@example.com")
		}
	}
	for _, start := range starts {
		texts = append(texts, start+"x")
	}
	for _, start := range starts[:min(len(starts), maxCombination)] {
		for _, part := range append(slices.Clip(parts[:min(len(parts), maxCombination)]), strings.Join(parts, " ")+" ") {
			for _, end := range ends[:min(len(ends), maxCombination)] {
				texts = append(texts, start+"x"+part+end, start+part+"x"+end, start+part+end)
			}
		}
	}
	texts = distinct(slices.Concat(texts, parts, ends))
	for _, text := range texts {
		texts = append(texts, strings.ToUpper(text), strings.ToLower(text))
	}
	for _, text := range distinct(texts) {
		if strings.Trim(text, "xX ") != "" {
			samples = append(samples, sample{quoted(text), otherText})
		}
	}
	if s.path.Root == jsonpath.Date {
		samples = append(samples, sample{`"2031-02-03"`, otherText})
	}
	return samples
}

// detectable has a harmless text of each kind that is built in.
var detectable = map[string]string{
	"secret":      "https://user:" + strings.Repeat("x7", 6) + "@example.test/",
	"card":        "4242 4242 4242 4242",
	"iban":        "DE89 3704 0044 0532 0130 00",
	"email":       "x@example.com",
	"hidden_text": "x\u202ey",
}

func matchesOf(pattern string) []string {
	re, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	return []string{matchOf(re, false), matchOf(re, true)}
}

// matchOf returns a text that a regex is likely to match: the first and shortest
// of its choices, or else the last and longer ones.
func matchOf(re *syntax.Regexp, last bool) string {
	const mostBytes = 4096
	times := 1
	switch re.Op {
	case syntax.OpLiteral:
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		return memberOf(re.Rune, last)
	case syntax.OpAlternate:
		if last {
			return matchOf(re.Sub[len(re.Sub)-1], last)
		}
		return matchOf(re.Sub[0], last)
	case syntax.OpStar, syntax.OpQuest, syntax.OpRepeat:
		if times = re.Min; last {
			times = max(re.Min, re.Max, 1)
		}
	}
	var text strings.Builder
	for _, part := range re.Sub {
		text.WriteString(matchOf(part, last))
	}
	return strings.Repeat(text.String(), min(times, mostBytes/(text.Len()+1)))
}

// memberOf returns a character in the ranges of a class, if it can a plain one.
func memberOf(ranges []rune, last bool) string {
	plain := []rune("xa0A")
	if last {
		plain = []rune("-_9Zz")
	}
	for _, r := range plain {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return string(r)
			}
		}
	}
	return string(ranges[:min(len(ranges), 1)])
}

// Fitting returns a small value that a JSON Schema is likely to accept. It is a
// guess from the keywords that simple schemas use.
func Fitting(schema json.RawMessage) json.RawMessage { return fitting(schema, 0) }

// These bound the work on a schema, which a server may have written.
const (
	maxFittingDepth   = 8
	maxFittingMembers = 50
)

func fitting(schema json.RawMessage, depth int) json.RawMessage {
	if depth > maxFittingDepth {
		schema = nil
	}
	first := func(keyword string) json.RawMessage {
		value := rawjson.Member(schema, keyword)
		if elements, _ := rawjson.Elements(value); len(elements) > 0 {
			return elements[0]
		}
		return value
	}
	for _, value := range [...]json.RawMessage{rawjson.Member(schema, "const"), first("enum"), first("minimum")} {
		if value != nil {
			return value
		}
	}
	switch kind, _ := rawjson.String(first("type")); kind {
	case "object":
		var members []rawjson.Field
		required, _ := rawjson.Elements(rawjson.Member(schema, "required"))
		for _, quoted := range required[:min(len(required), maxFittingMembers)] {
			name, _ := rawjson.String(quoted)
			if !slices.ContainsFunc(members, func(member rawjson.Field) bool { return member.Name == name }) {
				members = append(members, rawjson.Field{Name: name, Value: fitting(rawjson.Member(schema, "properties", name), depth+1)})
			}
		}
		return rawjson.Object(members...)
	case "array":
		return rawjson.Array([]json.RawMessage{fitting(first("items"), depth+1)})
	case "number", "integer":
		return json.RawMessage("1")
	case "boolean":
		return json.RawMessage("false")
	}
	return json.RawMessage(`"x"`)
}
