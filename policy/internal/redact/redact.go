// Package redact reads what an MCP message would show an agent, and takes out
// what rules say it must not see.
//
// It works on the bytes that were sent, so whatever it leaves alone stays as it
// was written, and a repeated key hides nothing.
package redact

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/match/regex"
	"github.com/toolbailiff/bailiff/internal/work"
)

// The kinds of redaction that no detector makes.
const (
	RegexKind = "regex"
	FieldKind = "field"
)

// Rules say what to take out. The zero Rules take out nothing.
type Rules struct {
	Kinds     detect.Kinds
	HostKinds []string // names in [Env.Detectors]
	Regexes   []*regex.Regexp
	Paths     [][]jsonpath.Step // from the top of any data; none is empty
}

// A Detector is a host's way to find a kind. It returns where matches start and end.
type Detector = func(text string) [][2]int

// An Env is what the host lends to one use of some rules.
type Env struct {
	Detectors map[string]Detector
	Meter     *work.Meter
}

// Add makes r take out what other does too.
func (r *Rules) Add(other *Rules) {
	r.Kinds |= other.Kinds
	r.HostKinds = appendNew(r.HostKinds, other.HostKinds...)
	r.Regexes = appendNew(r.Regexes, other.Regexes...)
	for _, path := range other.Paths {
		if !slices.ContainsFunc(r.Paths, func(known []jsonpath.Step) bool { return slices.Equal(known, path) }) {
			r.Paths = append(r.Paths, path)
		}
	}
}

// AddKind adds a kind that is built in, or that is among those declared for the
// host. Its error is written for the author of a policy.
func (r *Rules) AddKind(name string, declared []string) error {
	switch kind := detect.Named(name); {
	case kind != 0:
		r.Kinds |= kind
	case slices.Contains(declared, name):
		r.HostKinds = appendNew(r.HostKinds, name)
	default:
		return fmt.Errorf(`%q is not one of %s, and is not declared under "detectors"%s`,
			name, strings.Join(detect.Names(), ", "), match.Hint(name, append(detect.Names(), declared...)))
	}
	return nil
}

// Empty reports whether r takes out nothing.
func (r *Rules) Empty() bool {
	return r.Kinds == 0 && len(r.HostKinds)+len(r.Regexes)+len(r.Paths) == 0
}

// Apply returns the message as it may be shown, and how many redactions there
// were of each kind. With none, it returns the very bytes that were read.
func (r *Rules) Apply(m Message, env Env) (redacted []byte, counts map[string]int, err error) {
	w := walker{finder: finder{Env: env}, paths: compilePaths(r.Paths)}
	if len(r.Paths) > 0 {
		// The first walk only learns what the paths remove.
		w.walk(m)
		w.literals, w.removed, w.counts = newLiterals(w.removed, len(m.root.text)), nil, nil
	}
	w.rules = *r
	if redacted = w.walk(m); w.err != nil {
		return nil, nil, w.err
	}
	return redacted, w.counts, nil
}

var errFound = errors.New("found")

// Finds reports whether any string of the message holds one of r's kinds.
func (r *Rules) Finds(m Message, env Env) (bool, error) {
	w := walker{finder: finder{Env: env, rules: *r}, stopAtFirst: true}
	if w.walk(m); errors.Is(w.err, errFound) {
		return true, nil
	}
	return false, w.err
}
