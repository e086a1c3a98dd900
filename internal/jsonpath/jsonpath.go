// Package jsonpath reads the paths of a policy, such as args.items[*].price and
// caller.claims["https://example.com/org"].
package jsonpath

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxSteps is the most steps that a path may have. No value lies deeper.
const MaxSteps = 128

// A Kind is a way to step into a value.
type Kind uint8

// The kinds of step.
const (
	Key     Kind = iota // .name or ["name"]
	Index               // [3]
	Each                // [*]
	Descend             // ..name or ..["name"]
)

// A Step leads from a value to one that it holds, to each of its elements,
// or to each member of one name at any depth in it.
type Step struct {
	Kind  Kind
	Key   string
	Index int
}

// A Path names a value, or several.
type Path struct {
	Root  Root
	Steps []Step
}

// Parse reads a path. Its errors are written for the author of a policy.
func Parse(text string) (Path, error) {
	var steps []Step
	for rest := "." + text; rest != ""; {
		step, tail, err := cutStep(rest)
		if err != nil {
			return Path{}, fmt.Errorf("%q is not a path: %w", text, err)
		}
		steps, rest = append(steps, step), tail
	}
	path, err := rooted(steps)
	if err != nil {
		return Path{}, fmt.Errorf("%q is not a path: %w", text, err)
	}
	return path, nil
}

func cutStep(text string) (step Step, rest string, err error) {
	switch {
	case strings.HasPrefix(text, `..["`):
		step, rest, err = cutQuotedKey(text[len("..["):])
		return Step{Kind: Descend, Key: step.Key}, rest, err
	case strings.HasPrefix(text, ".."):
		step, rest, err = cutBareKey(text[len(".."):])
		return Step{Kind: Descend, Key: step.Key}, rest, err
	case text[0] == '.':
		return cutBareKey(text[1:])
	case strings.HasPrefix(text, `["`):
		return cutQuotedKey(text[1:])
	case strings.HasPrefix(text, "[*]"):
		return Step{Kind: Each}, text[len("[*]"):], nil
	case text[0] != '[':
		return Step{}, "", errors.New(`a "." or a "[" must follow "]"`)
	}
	digits, rest, closed := strings.Cut(text[1:], "]")
	index, err := strconv.ParseUint(digits, 10, 31)
	if !closed || err != nil {
		return Step{}, "", errors.New(`brackets hold an index from 0, a * or a key in double quotes`)
	}
	return Step{Kind: Index, Index: int(index)}, rest, nil
}

func cutBareKey(text string) (step Step, rest string, err error) {
	end := strings.IndexAny(text, ".[")
	if end < 0 {
		end = len(text)
	}
	switch key := text[:end]; {
	case key == "":
		return Step{}, "", errors.New("a name is missing")
	case strings.Contains(key, "*"):
		return Step{}, "", errors.New(`* stands only in [*], for the elements of an array`)
	case strings.ContainsFunc(key, needsQuotes):
		return Step{}, "", fmt.Errorf("a key such as this one is written [%q]", key)
	default:
		return Step{Key: key}, text[end:], nil
	}
}

func needsQuotes(r rune) bool {
	return strings.ContainsRune(`.[]*"'\=#`, r) || r == utf8.RuneError || unicode.IsSpace(r) || !unicode.IsPrint(r)
}

func cutQuotedKey(text string) (step Step, rest string, err error) {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	token, err := decoder.ReadToken()
	if err != nil {
		return Step{}, "", errors.New("a quoted key must be a JSON string")
	}
	rest, closed := strings.CutPrefix(text[decoder.InputOffset():], "]")
	if !closed {
		return Step{}, "", errors.New(`a "]" must follow a quoted key`)
	}
	return Step{Key: token.String()}, rest, nil
}

// String returns the one spelling that all spellings of the path share. It is
// part of the stored identity of counters, so it must not change.
func (p Path) String() string {
	text := []byte(p.Root.String())
	for _, step := range p.Steps {
		beforeQuoted, beforeBare := "[", "."
		if step.Kind == Descend {
			beforeQuoted, beforeBare = "..[", ".."
		}
		switch {
		case step.Kind == Each:
			text = append(text, "[*]"...)
		case step.Kind == Index:
			text = fmt.Appendf(text, "[%d]", step.Index)
		case step.Key == "" || strings.ContainsFunc(step.Key, func(r rune) bool { return r >= utf8.RuneSelf || needsQuotes(r) }):
			text, _ = jsontext.AppendQuote(append(text, beforeQuoted...), step.Key) // Parse admits only valid UTF-8
			text = append(text, ']')
		default:
			text = append(append(text, beforeBare...), step.Key...)
		}
	}
	return string(text)
}

// Many reports whether the path can name more than one value.
func (p Path) Many() bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Kind == Each || s.Kind == Descend })
}

// CanBeScalar reports whether the path can lead to a string or a number.
func (p Path) CanBeScalar() bool {
	return len(p.Steps) > 0 || roots[p.Root].holds == aString || p.Root.OfTime()
}
