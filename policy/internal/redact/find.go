package redact

import (
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/work"
)

// A finder finds what is to be replaced in one text. After an error, what it
// finds is void.
type finder struct {
	Env
	rules    Rules
	literals *literals
	err      error
}

func (f *finder) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *finder) spend(steps int) bool {
	if !f.Meter.Spend(steps) {
		f.fail(work.ErrStopped)
	}
	return f.err == nil
}

// find appends the matches in text as it stands, and as it reads once its
// escapes are decoded: cut-off JSON and URLs have them too.
func (f *finder) find(matches []detect.Match, text []byte, layer int) []detect.Match {
	matches = f.findPatterns(f.rules.Kinds.Append(matches, text, f.Meter), text)
	if !f.spend(1) || layer == maxLayers || f.rules.Empty() {
		return matches
	}
	if decoded, escapes := unescape(text); len(escapes) > 0 {
		before := len(matches)
		matches = f.find(matches, decoded, layer+1)
		for i := before; i < len(matches); i++ {
			matches[i].Start, matches[i].End = escapes.original(matches[i].Start), escapes.original(matches[i].End)
		}
	}
	return matches
}

// findPatterns appends the matches that may be of any shape: those of regexes,
// of the host's detectors and of removed values.
func (f *finder) findPatterns(matches []detect.Match, text []byte) []detect.Match {
	for _, re := range f.rules.Regexes {
		for start, end := range re.All(text, f.Meter) {
			matches = append(matches, detect.Match{Start: start, End: end, Kind: RegexKind})
		}
	}
	for _, kind := range f.rules.HostKinds {
		if f.spend(len(text) * stepsPerByte) {
			matches = f.askHost(matches, kind, text)
		}
	}
	if f.literals != nil {
		matches = f.findLiterals(matches, text)
	}
	return matches
}

const stepsPerByte = 4

// askHost fails if the detector is missing, panics or points outside the text.
func (f *finder) askHost(matches []detect.Match, kind string, text []byte) []detect.Match {
	failed := true
	defer func() {
		if _ = recover(); failed { // what it panicked with may quote the text
			f.fail(fmt.Errorf("the detector %q failed", kind))
		}
	}()
	for _, m := range f.Detectors[kind](string(text)) {
		if m[0] < 0 || m[0] > m[1] || m[1] > len(text) {
			return matches
		}
		if m[0] < m[1] {
			matches = append(matches, detect.Match{Start: m[0], End: m[1], Kind: kind})
		}
	}
	failed = false
	return matches
}

// merged sorts matches and makes one of those that overlap, of the first one's kind.
func merged(matches []detect.Match) []detect.Match {
	slices.SortStableFunc(matches, func(a, b detect.Match) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return b.End - a.End
	})
	kept := matches[:0]
	for _, m := range matches {
		if last := len(kept) - 1; last >= 0 && m.Start < kept[last].End {
			kept[last].End = max(kept[last].End, m.End)
		} else {
			kept = append(kept, m)
		}
	}
	return kept
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
