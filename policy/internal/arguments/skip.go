package arguments

import (
	"bytes"

	"github.com/toolbailiff/bailiff/internal/jsonstring"
)

// longText is the length past which an array is skipped element by element.
// Each is then usually too short to be too deep, which saves a second look.
const longText = 4 << 10

// skip checks the next value and keeps nothing of it.
func (t *Tree) skip(depth int) error {
	switch _, first := t.peek(); {
	case first == '[' && len(t.data) > longText:
		return t.skipElements(depth + 1)
	case first == '[' || first == '{':
		return t.skipWhole(depth)
	}
	_, err := t.decoder.ReadToken()
	return err
}

func (t *Tree) skipElements(depth int) error {
	err := t.open(depth)
	for err == nil {
		if _, first := t.peek(); first == ']' {
			_, err = t.decoder.ReadToken()
			return err
		}
		err = t.skipWhole(depth)
	}
	return err
}

func (t *Tree) skipWhole(depth int) error {
	raw, err := t.decoder.ReadValue()
	if err == nil && deeperThan(MaxDepth-depth, raw) {
		return errDepth
	}
	return err
}

// deeperThan reports whether the well-formed value raw nests more than limit
// deep. Most values are too short for that, or have too few brackets.
func deeperThan(limit int, raw []byte) bool {
	return len(raw) > 2*limit && raw[0] != '"' && bracketsExceed(limit, raw)
}

func bracketsExceed(limit int, raw []byte) bool {
	if bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")) <= limit {
		return false
	}
	for i := 0; i < len(raw); i++ {
		switch raw[i] {
		case '"':
			i = jsonstring.End(raw, i) - 1
		case '{', '[':
			if limit--; limit < 0 {
				return true
			}
		case '}', ']':
			limit++
		}
	}
	return false
}
