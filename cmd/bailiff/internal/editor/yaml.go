package editor

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/yamldoc"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

var (
	comment     = regexp.MustCompile(`(?:^|\s)(#[^\r\n]*\S)`)
	lineEnd     = regexp.MustCompile(`\r\n?|\n`)
	firstIndent = regexp.MustCompile(`(?m)^( +)[^ #\n]`)
	// Readers of YAML 1.1 take these for booleans or numbers, and ours refuses to choose.
	ambiguous = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|<<|[-+.]?[0-9][0-9_.:]*)$`)
)

// yamlLike writes a JSON text as YAML. It takes comments, anchors, quotes and
// empty lines from the same places in an earlier source.
func yamlLike(source, text string) (string, error) {
	tree, faults := document.Parse([]byte(text))
	if len(faults) > 0 {
		return "", faults[0]
	}
	earlier, root := lineEnd.ReplaceAllString(source, "\n"), &yaml.Node{}
	var was *document.Node
	if was, faults = yamldoc.Parse([]byte(earlier)); len(faults) > 0 || yaml.Unmarshal([]byte(earlier), root) != nil {
		was, root = nil, &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{}}}
	}
	w := yamlWriter{lines: strings.Split(earlier, "\n"), anchors: map[string]*document.Node{}, blank: "#" + rand.Text()}
	root.Content[0] = w.node(tree, was, root.Content[0])

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if indent := firstIndent.FindStringSubmatch(earlier); indent != nil {
		encoder.SetIndent(len(indent[1]))
	}
	if err := errors.Join(encoder.Encode(root), encoder.Close()); err != nil {
		return "", err
	}
	written := regexp.MustCompile(" *"+w.blank).ReplaceAllString(out.String(), "")
	for _, candidate := range []string{spacedLike(earlier, written), written} {
		if again, faults := yamldoc.Parse([]byte(candidate)); len(faults) > 0 || !sameValue(again, tree) {
			continue
		}
		return strings.ReplaceAll(candidate, "\n", cmp.Or(lineEnd.FindString(source), "\n")), nil
	}
	return "", errors.New("this policy cannot be written as YAML with the same meaning; copy it, and keep it as JSON")
}

// spacedLike puts back each earlier line that differs only in its inner spaces.
// Those may be inside a string, so the result has to be checked.
func spacedLike(earlier, written string) string {
	squeezed := func(line string) string {
		return line[:indentOf(line)] + strings.Join(strings.Fields(line), "")
	}
	spellings := map[string][]string{}
	for line := range strings.SplitSeq(earlier, "\n") {
		spellings[squeezed(line)] = append(spellings[squeezed(line)], line)
	}
	lines := strings.Split(written, "\n")
	for i, line := range lines {
		if same := spellings[squeezed(line)]; len(same) > 0 {
			lines[i], spellings[squeezed(line)] = same[0], same[1:]
		}
	}
	return strings.Join(lines, "\n")
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

type yamlWriter struct {
	lines   []string                  // of the earlier source
	anchors map[string]*document.Node // the values of those written so far
	blank   string                    // a comment that stands in for an empty line, which the library would drop
}

// node converts a value. At its place the earlier source had the value was,
// which may be nil, spelled as old.
func (w yamlWriter) node(value, was *document.Node, old *yaml.Node) *yaml.Node {
	if old.Kind == yaml.AliasNode && sameValue(w.anchors[old.Value], value) {
		return old
	}
	made := &yaml.Node{Anchor: old.Anchor, HeadComment: old.HeadComment, LineComment: old.LineComment, FootComment: old.FootComment}
	if old.Kind == yaml.AliasNode {
		was = nil
	}
	if was != nil && was.Kind == value.Kind {
		made.Style = old.Style
	}
	switch value.Kind {
	case jsonkind.Object:
		made.Kind, made.Content = yaml.MappingNode, w.members(value, was, old)
	case jsonkind.Array:
		made.Kind, made.Content = yaml.SequenceNode, w.items(value, was, old)
	case jsonkind.String:
		spell(made, value.Text)
	default:
		made.Kind, made.Value = yaml.ScalarNode, string(value.JSON())
	}
	if len(old.Content) == 0 && len(made.Content) > 0 {
		made.Style = 0 // "{}" was no choice of a style
	}
	w.anchors[made.Anchor] = value
	return made
}

func (w yamlWriter) members(object, was *document.Node, old *yaml.Node) (content []*yaml.Node) {
	oldIndex := map[string]int{}
	for i := 0; was != nil && i < len(was.Members); i++ {
		oldIndex[was.Members[i].Name] = i
	}
	for _, member := range object.Members {
		key, oldValue := spell(&yaml.Node{}, member.Name), &yaml.Node{}
		if i, existed := oldIndex[member.Name]; existed {
			key, oldValue = w.spaced(old.Content[2*i]), old.Content[2*i+1]
		}
		value := w.node(member.Value, was.Get(member.Name), oldValue)
		if value.Style&yaml.FlowStyle == 0 && len(value.Content) > 0 && value.LineComment != "" {
			value.Content[0].HeadComment, value.LineComment = strings.TrimSpace(value.LineComment+"\n"+value.Content[0].HeadComment), ""
		}
		content = append(content, key, value)
	}
	return content
}

// items pairs each item with an equal one of the earlier list, or in a list
// that has kept its length with the one in its place.
func (w yamlWriter) items(list, was *document.Node, old *yaml.Node) (content []*yaml.Node) {
	earlier := slices.Clone(document.ItemsOf(was))
	spellings := make([]string, len(earlier))
	for i, item := range earlier {
		spellings[i] = string(item.JSON())
	}
	for i, item := range list.Items {
		j := slices.Index(spellings, string(item.JSON()))
		if j < 0 && len(earlier) == len(list.Items) && spellings[i] != "" {
			j = i
		}
		if j < 0 {
			content = append(content, w.node(item, nil, &yaml.Node{}))
			continue
		}
		content, spellings[j] = append(content, w.node(item, earlier[j], old.Content[j])), ""
	}
	return content
}

// spaced marks a key that had an empty line before it and its comments.
func (w yamlWriter) spaced(key *yaml.Node) *yaml.Node {
	line := key.Line - 1
	if line >= len(w.lines) || indentOf(w.lines[line]) != key.Column-1 {
		return key
	}
	if key.HeadComment != "" {
		line -= strings.Count(key.HeadComment, "\n") + 1
	}
	// After a comment, the library writes the empty line itself.
	if line > 1 && strings.TrimSpace(w.lines[line-1]) == "" && !strings.HasPrefix(strings.TrimSpace(w.lines[line-2]), "#") {
		key.HeadComment = strings.TrimSpace(w.blank + "\n" + key.HeadComment)
	}
	return key
}

func spell(node *yaml.Node, text string) *yaml.Node {
	node.Kind, node.Tag, node.Value = yaml.ScalarNode, "!!str", text
	if node.Style == 0 && ambiguous.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

func sameValue(a, b *document.Node) bool { return bytes.Equal(a.JSON(), b.JSON()) }

// commentsMissing returns the comments of one YAML text that another lacks. It
// may take a # inside a string for one, and so errs toward a warning.
func commentsMissing(before, after string) (missing []string) {
	kept := map[string]int{}
	for _, found := range comment.FindAllStringSubmatch(after, -1) {
		kept[found[1]]++
	}
	for _, found := range comment.FindAllStringSubmatch(before, -1) {
		if kept[found[1]]--; kept[found[1]] < 0 {
			missing = append(missing, found[1])
		}
	}
	return missing
}
