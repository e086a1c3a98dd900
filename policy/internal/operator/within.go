package operator

import (
	"bytes"
	"fmt"

	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// A place is an absolute path, cleaned.
type place struct {
	drive byte   // in lower case; 0 for a POSIX path
	path  []byte // as clean gives it; folded if there is a drive
}

const anAbsolutePath = "a plain absolute path"

func compileWithin(operand arguments.Value, o Options) (Operator, error) {
	texts, err := constants(operand, "an absolute directory")
	if err != nil {
		return Operator{}, err
	}
	var roots []place
	for _, text := range texts {
		root, ok := new(buffers).place([]byte(text), o.IgnoreCase)
		if !ok {
			return Operator{}, fmt.Errorf(`must be an absolute directory such as "/srv/data" or "C:/Data", and %q is not`, text)
		}
		roots = append(roots, root)
	}
	test := func(text []byte, s *Scratch) Outcome {
		search := searchFor(text, o, s)
		for _, root := range roots {
			search.try(root, s)
		}
		return search.result()
	}
	return Operator{Test: onText(false, test), Needs: anAbsolutePath}, nil
}

func compareWithin(o Options) Operator {
	compare := func(v, operand arguments.Value, s *Scratch) Outcome {
		if v.Kind() != arguments.String {
			return Undecidable
		}
		search := searchFor(s.value.text(v, false), o, s)
		if operand.Kind() != arguments.Array {
			search.tryValue(operand, o, s)
			return search.result()
		}
		for _, root := range operand.Children() {
			search.tryValue(root, o, s)
		}
		return search.result()
	}
	return Operator{Compare: compare, Needs: anAbsolutePath + ", like"}
}

// A rootSearch looks for a root that a path lies under. The path is judged by
// the roots of its own kind, POSIX or Windows, and undecidable if there is none.
type rootSearch struct {
	text    []byte
	place   place
	valid   bool
	judged  bool
	outcome Outcome
}

func searchFor(text []byte, o Options, s *Scratch) rootSearch {
	p, ok := s.value.place(text, o.IgnoreCase)
	return rootSearch{text: text, place: p, valid: ok, outcome: False}
}

func (r *rootSearch) tryValue(root arguments.Value, o Options, s *Scratch) {
	if root.Kind() == arguments.String && s.Read(root) {
		if p, ok := s.operand.place(s.operand.text(root, false), o.IgnoreCase); ok {
			r.try(p, s)
			return
		}
	}
	r.outcome = max(r.outcome, Undecidable)
}

func (r *rootSearch) try(root place, s *Scratch) {
	switch {
	case !r.valid || !s.Meter.Spend(1+len(r.text)/2):
	case (root.drive == 0) == (r.place.drive == 0):
		r.judged = true
		r.outcome = max(r.outcome, Of(root.drive == r.place.drive && under(root.path, r.place.path)))
	case root.drive != 0:
		// Windows would look for this path on the current drive, or on a share.
		if !plainOnWindows(r.text) || bytes.HasPrefix(r.text, []byte("//")) || under(root.path, s.value.fold(r.place.path)) {
			r.outcome = max(r.outcome, Undecidable)
		}
	}
}

func (r *rootSearch) result() Outcome {
	if !r.judged {
		return Undecidable
	}
	return r.outcome
}

func under(root, path []byte) bool {
	rest, ok := bytes.CutPrefix(path, root)
	return ok && (len(rest) == 0 || rest[0] == '/')
}

// place reads an absolute path. The result is in b.cleaned.
func (b *buffers) place(text []byte, ignoreCase bool) (p place, ok bool) {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return place{}, false
	case hasDrive(text) && plainOnWindows(text[2:]):
		p.drive, text = text[0]|0x20, b.fold(text[2:])
		for i, c := range text {
			if c == '\\' {
				text[i] = '/'
			}
		}
	case !bytes.HasPrefix(text, []byte("/")) || bytes.IndexByte(text, '\\') >= 0:
		return place{}, false
	case ignoreCase:
		text = b.fold(text)
	}
	p.path, _ = b.clean(text)
	return p, true
}

func hasDrive(text []byte) bool {
	return len(text) >= 3 && 'a' <= text[0]|0x20 && text[0]|0x20 <= 'z' && text[1] == ':' && (text[2] == '/' || text[2] == '\\')
}

// plainOnWindows reports whether every name in a path means itself. Windows
// drops dots and spaces from the end of a name, and a colon opens a stream.
func plainOnWindows(text []byte) bool {
	for name := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '/' || r == '\\' }) {
		if last := name[len(name)-1]; last == ' ' || last == '.' && string(name) != "." && string(name) != ".." {
			return false
		}
	}
	return bytes.IndexByte(text, ':') < 0
}

// clean resolves the dots in a path and returns its names, each after a slash,
// in b.cleaned. It reports whether a ".." was left with nothing to undo.
func (b *buffers) clean(text []byte) (path []byte, climbs bool) {
	path = b.cleaned[:0]
	for len(text) > 0 {
		var name []byte
		switch name, text, _ = bytes.Cut(text, []byte("/")); string(name) {
		case "", ".":
		case "..":
			climbs = climbs || len(path) == 0
			path = path[:max(bytes.LastIndexByte(path, '/'), 0)]
		default:
			path = append(append(path, '/'), name...)
		}
	}
	b.cleaned = path
	return path, climbs
}
