package operator

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

type pathGlob struct {
	absolute bool
	segments []globSegment
}

type globSegment struct {
	match.Glob
	spans bool // it is **
}

func compilePathGlob(operand arguments.Value, o Options) (Operator, error) {
	texts, err := constants(operand, "a glob")
	if err != nil {
		return Operator{}, err
	}
	globs := make([]pathGlob, len(texts))
	for i, text := range texts {
		if globs[i], err = parsePathGlob(text, o.IgnoreCase); err != nil {
			return Operator{}, err
		}
	}
	test := func(text []byte, s *Scratch) Outcome {
		path, climbs := s.value.clean(text)
		if climbs || bytes.IndexByte(text, 0) >= 0 || bytes.IndexByte(text, '\\') >= 0 {
			return Undecidable
		}
		absolute := bytes.HasPrefix(text, []byte("/"))
		return Of(slices.ContainsFunc(globs, func(g pathGlob) bool {
			return (absolute || !g.absolute) && s.Meter.Spend(len(g.segments)*(1+len(path)/4)) && g.match(path)
		}))
	}
	return Operator{Test: onText(o.IgnoreCase, test), Needs: "a path with no backslash that does not climb above its start"}, nil
}

// parsePathGlob refuses the globs that would quietly match less than they seem to.
func parsePathGlob(text string, ignoreCase bool) (pathGlob, error) {
	if text == "" || strings.ContainsAny(text, "\\\x00") {
		return pathGlob{}, fmt.Errorf("must be a glob with forward slashes, and %q is not", text)
	}
	g := pathGlob{absolute: text[0] == '/'}
	for name := range strings.SplitSeq(text, "/") {
		switch {
		case name == "" || name == ".":
			continue
		case name == "..":
			return pathGlob{}, fmt.Errorf(`cannot match with %q: a cleaned path has no ".."`, text)
		case name != "**" && strings.Contains(name, "**"):
			return pathGlob{}, fmt.Errorf(`has ** inside a name in %q: it stands between slashes, as in "**/*.pem"`, text)
		case ignoreCase:
			name = match.Fold(name)
		}
		g.segments = append(g.segments, globSegment{match.CompileGlob(name), name == "**"})
	}
	return g, nil
}

// match reports whether g matches a path as clean gives it. On a mismatch only
// the latest ** takes one more name, which is enough and keeps the work to the
// product of the two lengths.
func (g pathGlob) match(path []byte) bool {
	segments, spanning := g.segments, false
	var afterSpan []globSegment
	var unspanned []byte
	for len(path) > 0 {
		name, rest := cutName(path)
		switch {
		case len(segments) > 0 && segments[0].spans:
			segments = segments[1:]
			spanning, afterSpan, unspanned = true, segments, path
		case len(segments) > 0 && segments[0].MatchBytes(name):
			segments, path = segments[1:], rest
		case spanning:
			_, unspanned = cutName(unspanned)
			segments, path = afterSpan, unspanned
		default:
			return false
		}
	}
	return !slices.ContainsFunc(segments, func(s globSegment) bool { return !s.spans })
}

func cutName(path []byte) (name, rest []byte) {
	if end := bytes.IndexByte(path[1:], '/'); end >= 0 {
		return path[1 : end+1], path[end+1:]
	}
	return path[1:], nil
}
