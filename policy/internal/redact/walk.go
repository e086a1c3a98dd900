package redact

import (
	"fmt"
	"slices"
	"sort"

	"github.com/toolbailiff/bailiff/internal/detect"
)

// maxLayers is how deeply JSON may lie in strings of JSON. Each layer costs a pass.
const maxLayers = 8

var errLayers = fmt.Errorf("it has JSON within strings more than %d deep", maxLayers)

// A walker goes through a message and rewrites it.
type walker struct {
	finder
	paths       paths
	stopAtFirst bool

	removed [][]byte // the literals of what paths have removed
	counts  map[string]int
}

// A draft is a JSON text with the changes that are to be made to it.
type draft struct {
	*tree
	edits []edit
	layer int            // how many strings it lies in
	spans []detect.Match // found in its text as a whole, in order
}

type edit struct {
	span
	text []byte
}

// A setting is what surrounds a value.
type setting struct {
	place place
	label label
	paths paths
}

func (w *walker) walk(m Message) []byte {
	d := draft{tree: m.root.tree}
	w.value(&d, m.root, setting{m.place, labelNamed(m.name), nil})
	return d.edited()
}

func (w *walker) value(d *draft, v value, s setting) {
	switch kind := v.kind(); {
	case !w.spend(2):
	case v.isContainer():
		w.children(d, v, s)
	case kind == '"' || kind == '0':
		if text, changed := w.token(d, v.node().value, s); changed {
			d.edits = append(d.edits, edit{v.node().value, quote(text)})
		}
	}
}

func (w *walker) children(d *draft, parent value, around setting) {
	media, inside := around.place.isMedia(parent), label{}
	if w.findsSecrets() {
		inside = labelIn(parent)
	}
	var renamed []edit
	index, anyKept, previousEnd := 0, false, int32(0)
	for child := range parent.children() {
		s, hit := w.settingOf(child, index, around, inside)
		removed := hit && child.kind() != '"'
		if index > 0 && (removed || !anyKept) {
			d.edits = append(d.edits, edit{span: span{previousEnd, child.start()}}) // the comma
		}
		index, anyKept, previousEnd = index+1, anyKept || !removed, child.node().value.end

		if child.isMember() && !removed && !around.place.keepsName(child.name()) {
			if name, changed := w.token(d, child.node().name, setting{}); changed {
				renamed = append(renamed, edit{child.node().name, name})
			}
		}
		switch {
		case hit:
			w.remove(d, child)
		case !child.isMember() || !around.place.keeps(child, media):
			w.value(d, child, s)
		}
	}
	if renamed != nil {
		d.rename(parent, renamed)
	}
}

// settingOf returns the setting of a child, and whether a path names it.
func (w *walker) settingOf(child value, index int, around setting, inside label) (s setting, hit bool) {
	s.place = around.place.of(child)
	if s.paths, hit = around.paths.into(child, index); around.place != inData && s.place == inData {
		s.paths = w.paths
	}
	if w.findsSecrets() {
		s.label = around.label.of(child, inside)
	}
	return s, hit
}

func (w *walker) findsSecrets() bool { return w.rules.Kinds&detect.Secret != 0 }

func (w *walker) remove(d *draft, v value) {
	w.removed = appendLiterals(w.removed, v)
	if marker := w.appendMarker(nil, FieldKind); v.kind() == '"' {
		d.edits = append(d.edits, edit{v.node().value, quote(marker)})
	} else {
		d.edits = append(d.edits, edit{span: span{v.start(), v.node().value.end}})
	}
}

// token returns the new content of a string, a name or a number, if it changes.
// One that a match runs into from outside is replaced whole.
func (w *walker) token(d *draft, at span, s setting) (text []byte, changed bool) {
	start, end := int(at.start), int(at.end)
	if d.text[start] == '"' {
		start, end = start+1, end-1
	}
	i := sort.Search(len(d.spans), func(i int) bool { return d.spans[i].End > start })
	for ; i < len(d.spans) && d.spans[i].Start < end; i++ {
		if m := d.spans[i]; m.Start < start || m.End > end {
			return w.appendMarker(nil, m.Kind), true
		}
	}
	return w.rewrite(unquote(d.text[at.start:at.end]), s, d.layer)
}

// rewrite redacts a text. One that is JSON is read as such, and so stays JSON.
func (w *walker) rewrite(text []byte, s setting, layer int) (rewritten []byte, changed bool) {
	var matches []detect.Match
	if w.findsSecrets() {
		matches = s.label.secrecy.Append(nil, text)
	}
	if matches == nil {
		if t := parseEmbedded(text); t != nil {
			return w.rewriteJSON(t, s, layer+1)
		}
	}
	if matches = w.find(matches, text, 0); len(matches) == 0 {
		return text, false
	}
	copied := 0
	for _, m := range merged(matches) {
		rewritten, copied = w.appendMarker(append(rewritten, text[copied:m.Start]...), m.Kind), m.End
	}
	return append(rewritten, text[copied:]...), true
}

func (w *walker) rewriteJSON(t *tree, s setting, layer int) (rewritten []byte, changed bool) {
	if layer > maxLayers {
		w.fail(errLayers)
	}
	if !w.spend(len(t.text) / parsedBytesPerStep) {
		return nil, false
	}
	d := draft{tree: t, layer: layer, spans: merged(w.findPatterns(nil, t.text))}
	s.place, s.paths = inData, appendNew(slices.Clip(s.paths), w.paths...)
	for v := range t.top().children() {
		w.value(&d, v, s)
	}
	return d.edited(), len(d.edits) > 0
}

// appendMarker appends what stands for one redaction, and counts it.
func (w *walker) appendMarker(dst []byte, kind string) []byte {
	if w.stopAtFirst {
		w.fail(errFound)
	}
	if w.counts == nil {
		w.counts = map[string]int{}
	}
	w.counts[kind]++
	return append(append(append(dst, "[REDACTED:"...), kind...), ']')
}

// rename gives members their new names, with a number after those that are taken.
func (d *draft) rename(object value, renamed []edit) {
	uses := map[string]int{}
	for member := range object.children() {
		uses[string(member.name())] = 1
	}
	for _, e := range renamed {
		wanted := string(e.text)
		for uses[string(e.text)] > 0 {
			uses[wanted]++
			e.text = fmt.Appendf(nil, "%s#%d", wanted, uses[wanted])
		}
		uses[string(e.text)] = 1
		d.edits = append(d.edits, edit{e.span, quote(e.text)})
	}
}

func (d *draft) edited() []byte {
	if len(d.edits) == 0 {
		return d.text
	}
	slices.SortFunc(d.edits, func(a, b edit) int { return int(a.start - b.start) })
	text, copied := make([]byte, 0, len(d.text)), int32(0)
	for _, e := range d.edits {
		text, copied = append(append(text, d.text[copied:e.start]...), e.text...), e.end
	}
	return append(text, d.text[copied:]...)
}
