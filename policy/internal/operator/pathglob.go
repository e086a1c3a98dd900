package operator

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

type pathGlob struct {
	anchor anchor
	label  match.Glob // folded

	whole  segments // as it is written
	names  segments // after its anchor
	folded segments // the same, in any case

	// ending matches at least the folded names of every ordinary path that may
	// match the glob. It is far quicker to try.
	ending match.Glob
}

func newPathGlob(text string, ignoreCase bool) pathGlob {
	kind, label, rest := cutAnchor([]byte(text))
	if after, anyDrive := strings.CutPrefix(text, "*:/"); anyDrive {
		kind, label, rest = onDrive, []byte("*:"), []byte(after)
	}
	g := pathGlob{
		anchor: kind, label: match.CompileGlob(match.Fold(string(label))),
		whole: segmentsOf(text, ignoreCase), names: segmentsOf(string(rest), ignoreCase), folded: segmentsOf(string(rest), true),
	}
	if kind == inBase && len(g.names) > 0 && g.names[0].spans {
		g.anchor = anywhere
	}
	g.ending = g.folded.ending()
	return g
}

// open reports whether the glob names no place to start from.
func (g *pathGlob) open() bool { return g.anchor == inBase || g.anchor == anywhere }

// farFrom reports whether an ordinary path is so unlike the globs that no server
// could make it match.
func farFrom(globs []pathGlob, text []byte, s *Scratch) bool {
	if !s.Meter.Spend(len(globs) * (1 + len(text)/4)) {
		return false
	}
	names := s.value.namesOf(s.value.fold(text))
	for i := range globs {
		g := &globs[i]
		if baseMayMatch := text[0] != '/' && !g.open(); baseMayMatch || g.ending.MatchBytes(names) {
			return false
		}
	}
	return true
}

// checkGlob refuses the globs that would quietly match less than they seem to.
func checkGlob(text string) error {
	if text == "" || strings.ContainsAny(text, "\\\x00") {
		return fmt.Errorf("must be a glob with forward slashes, and %q is not", text)
	}
	for name := range strings.SplitSeq(text, "/") {
		if name == ".." {
			return fmt.Errorf(`cannot match with %q: a cleaned path has no ".."`, text)
		}
		if name != "**" && strings.Contains(name, "**") {
			return fmt.Errorf(`has ** inside a name in %q: it stands between slashes, as in "**/*.pem"`, text)
		}
	}
	return nil
}

// pathGlobs is the operand of path_glob.
type pathGlobs struct {
	ignoreCase bool
	written    []pathGlob
	all        []pathGlob // with what those that are URLs stand for

	// respellings are those that must keep a match. A glob that is for a POSIX
	// system, or is itself no name on Windows, is not held to Windows.
	respellings []func(string) string
}

func compilePathGlob(operand arguments.Value, o Options) (Operator, error) {
	texts, err := constants(operand, "a glob")
	if err != nil {
		return Operator{}, err
	}
	globs, err := newPathGlobs(texts, o)
	if err != nil {
		return Operator{}, err
	}
	return onText("a path with no backslash that does not climb above its start", false, globs.test), nil
}

func newPathGlobs(texts []string, o Options) (*pathGlobs, error) {
	globs := &pathGlobs{ignoreCase: o.IgnoreCase, respellings: []func(string) string{unwrapped, decoded}}
	for _, text := range texts {
		if err := checkGlob(text); err != nil {
			return nil, err
		}
		g := newPathGlob(text, o.IgnoreCase)
		globs.written, globs.all = append(globs.written, g), append(globs.all, g)
		if other := decoded(text); other != text {
			globs.all = append(globs.all, newPathGlob(other, o.IgnoreCase))
		}
	}
	if slices.ContainsFunc(texts, func(text string) bool { return text[0] != '/' && asOnWindows(text) == text }) {
		globs.respellings = append(globs.respellings, withPlainSpaces, asOnWindows)
	}
	return globs, nil
}

func (globs *pathGlobs) test(text []byte, s *Scratch) Outcome {
	if isOrdinaryPath(text) {
		switch {
		case farFrom(globs.all, text, s):
			return False
		case globs.plainlyMatch(text, s):
			return True
		}
	}
	return globs.testEveryReading(text, s)
}

// plainlyMatch reports whether an ordinary path matches a glob that starts where it does.
func (globs *pathGlobs) plainlyMatch(text []byte, s *Scratch) bool {
	start := inBase
	if text[0] == '/' {
		start = atRoot
	}
	if globs.ignoreCase {
		text = s.value.fold(text)
	}
	names := s.value.namesOf(text)
	for i := range globs.written {
		if g := &globs.written[i]; (g.anchor == start || g.anchor == anywhere) && g.whole.match(names, exactly, s) {
			return true
		}
	}
	return false
}

func (globs *pathGlobs) testEveryReading(text []byte, s *Scratch) Outcome {
	path := text
	if globs.ignoreCase {
		path = s.value.fold(text)
	}
	path, climbs := s.value.clean(path)
	if climbs || bytes.IndexByte(text, 0) >= 0 || bytes.IndexByte(text, '\\') >= 0 {
		return Undecidable
	}
	absolute := bytes.HasPrefix(text, []byte("/"))
	outcome := Of(slices.ContainsFunc(globs.written, func(g pathGlob) bool {
		return (absolute || g.anchor != atRoot) && g.whole.match(path, exactly, s)
	}))
	if outcome == True && !globs.alwaysMatch(text, s) || outcome == False && mayMatch(globs.all, text, s) {
		return outcome.Doubted()
	}
	return outcome
}

// alwaysMatch reports whether a path matches however a server resolves it.
func (globs *pathGlobs) alwaysMatch(text []byte, s *Scratch) bool {
	matches := func(text []byte) bool {
		p := s.value.anchored(text, globs.ignoreCase)
		return slices.ContainsFunc(globs.all, func(g pathGlob) bool {
			return (g.anchor == anywhere || g.startsWith(&p, s)) && g.names.match(p.names, exactly, s)
		})
	}
	others, ok := otherSpellings(text, s, globs.respellings...)
	isList := len(text) > 1 && text[0] == '[' && arguments.HeldKind(text) == jsonkind.Array
	return ok && !isList && matches(text) && !slices.ContainsFunc(others, func(other string) bool { return !matches([]byte(other)) })
}

// mayMatch reports whether some server could resolve a path to one that matches.
func mayMatch(globs []pathGlob, text []byte, s *Scratch) bool {
	matches := func(text []byte) bool {
		p := s.value.anchored(text, true)
		for i := range globs {
			if globs[i].mayMatch(&p, s) {
				return true
			}
		}
		return false
	}
	others, ok := otherSpellings(text, s, unwrapped, decoded, withPlainSpaces, asOnWindows)
	return !ok || matches(text) || slices.ContainsFunc(others, func(other string) bool { return matches([]byte(other)) })
}

// startsWith reports whether the glob starts from the same place as a path.
func (g *pathGlob) startsWith(p *anchoredPath, s *Scratch) bool {
	return g.anchor == p.anchor && (p.label == nil || g.label.MatchBytes(s.operand.fold(p.label)))
}

// mayMatch takes a folded path. Where the two start from different places,
// either place may lie under the other, unless it is a root.
func (g *pathGlob) mayMatch(p *anchoredPath, s *Scratch) bool {
	names, rooted := g.folded, p.anchor == atRoot || p.anchor == onDrive
	switch {
	case g.anchor == onDrive && p.shared:
		// A share can be any directory.
	case g.anchor != anywhere && g.startsWith(p, s) && !p.shared:
		rest, mounted := cutMountedDrive(p.names)
		return names.match(p.names, loosely, s) || mounted && p.anchor == atRoot && names.match(rest, loosely, s)
	case g.anchor == onDrive && p.anchor == onDrive:
		return false
	case g.anchor == atRoot && p.anchor == onDrive:
		// The root may be the drive's, or the drive may be at /c or /mnt/c.
		letter := s.operand.fold(p.label[:1])
		return names.matchEnd(p.names, s, func(i int) bool { return i == 0 || i <= 2 && names[i-1].MatchBytes(letter) })
	case rooted:
		return names.match(p.names, anyDepth, s)
	}
	// A glob that names no start is not taken to be about the server's own
	// directory, or "**/.git/**" would refuse every relative path.
	return g.anchor != atRoot && names.match(p.names, anyDepth, s) ||
		names.matchEnd(p.names, s, func(i int) bool { return !g.open() || names[i].literal })
}
