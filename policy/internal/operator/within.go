package operator

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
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
	var globs []pathGlob
	for _, text := range texts {
		root, ok := rootOf(text, o.IgnoreCase)
		if !ok {
			return Operator{}, fmt.Errorf(`must be an absolute directory such as "/srv/data" or "C:/Data", and %q is not`, text)
		}
		roots, globs = append(roots, root), append(globs, root.glob())
	}
	return onText(anAbsolutePath, false, func(text []byte, s *Scratch) Outcome {
		search := searchFor(text, o, s)
		for _, root := range roots {
			search.try(root, s)
		}
		return search.result(s, func() []pathGlob { return globs })
	}), nil
}

func compareWithin(o Options) Operator {
	compare := func(v, operand arguments.Value, s *Scratch) Outcome {
		if v.Kind() != jsonkind.String {
			return Undecidable
		}
		search := searchFor(s.value.text(v, false), o, s)
		eachRoot(operand, o, s, func(root place, valid bool) {
			if valid {
				search.try(root, s)
			} else {
				search.outcome = max(search.outcome, Undecidable)
			}
		})
		return search.result(s, func() (globs []pathGlob) {
			eachRoot(operand, o, s, func(root place, _ bool) {
				if s.Meter.Spend(100 + 8*len(root.path)) {
					globs = append(globs, root.glob())
				}
			})
			return globs
		})
	}
	return Operator{Compare: compare, Needs: anAbsolutePath + ", like", Members: true}
}

// eachRoot reads an operand that is a directory or an array of them.
func eachRoot(operand arguments.Value, o Options, s *Scratch, use func(root place, valid bool)) {
	one := func(root arguments.Value) {
		if root.Kind() == jsonkind.String && s.Read(root) {
			use(s.operand.place(s.operand.text(root, false), o.IgnoreCase))
		} else {
			use(place{}, false)
		}
	}
	if operand.Kind() != jsonkind.Array {
		one(operand)
		return
	}
	for _, root := range operand.Children() {
		one(root)
	}
}

// glob returns the glob for what is at or under the place.
func (p place) glob() pathGlob {
	text := string(p.path) + "/**"
	if p.drive != 0 {
		text = string(p.drive) + ":" + text
	}
	return newPathGlob(text, true)
}

// A rootSearch looks for a root that a path lies under. The path is judged by
// the roots of its own kind, POSIX or Windows, and undecidable if there is none.
type rootSearch struct {
	text     []byte
	place    place
	valid    bool
	ordinary bool // see [isOrdinaryPath]
	judged   bool
	outcome  Outcome
}

func searchFor(text []byte, o Options, s *Scratch) rootSearch {
	r := rootSearch{text: text, outcome: False, ordinary: isOrdinaryPath(text) && text[0] == '/'}
	if r.ordinary && !o.IgnoreCase {
		r.place.path, r.valid = text, true
	} else {
		r.place, r.valid = s.value.place(text, o.IgnoreCase)
	}
	return r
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

// result gives the outcome, once every root has been tried.
func (r *rootSearch) result(s *Scratch, roots func() []pathGlob) Outcome {
	switch {
	case !r.judged:
		return Undecidable
	case r.outcome == True && !r.ordinary && mayClimb(r.text, s):
		return TrueAsWritten
	case r.outcome == False:
		if globs := roots(); (!r.ordinary || !farFrom(globs, r.text, s)) && mayMatch(globs, forwardSlashes(r.text), s) {
			return FalseAsWritten
		}
	}
	return r.outcome
}

// mayClimb reports whether a path has another spelling with a ".." in it.
// Nothing else can take it out of a directory that it starts with.
func mayClimb(text []byte, s *Scratch) bool {
	others, ok := otherSpellings(text, s, unwrapped, decoded, withPlainSpaces, asOnWindows)
	return !ok || slices.ContainsFunc(others, func(other string) bool {
		return strings.Contains(strings.ReplaceAll(other, `\`, "/")+"/", "/../")
	})
}

func forwardSlashes(text []byte) []byte {
	if bytes.IndexByte(text, '\\') < 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(`\`), []byte("/"))
}

func under(root, path []byte) bool {
	rest, ok := bytes.CutPrefix(path, root)
	return ok && (len(rest) == 0 || rest[0] == '/')
}

// rootOf reads a directory that a policy names. Unlike a path in a call, it may have
// a name that ends in a no-break space or the like, as stored policies may.
func rootOf(text string, ignoreCase bool) (root place, ok bool) {
	masked := strings.Map(func(r rune) rune {
		if r != ' ' && unicode.IsSpace(r) {
			return '_'
		}
		return r
	}, text)
	root, ok = new(buffers).placeAsWritten([]byte(text), ignoreCase)
	return root, ok && (root.drive == 0 || plainOnWindows([]byte(masked[2:])))
}

// place reads an absolute path. The result is in b.cleaned.
func (b *buffers) place(text []byte, ignoreCase bool) (p place, ok bool) {
	if hasDrive(text) && !plainOnWindows(text[2:]) {
		return place{}, false
	}
	return b.placeAsWritten(text, ignoreCase)
}

// placeAsWritten is [buffers.place] for a path whose names all mean themselves.
func (b *buffers) placeAsWritten(text []byte, ignoreCase bool) (p place, ok bool) {
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return place{}, false
	case hasDrive(text):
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
