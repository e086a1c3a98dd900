package jsonarg

import "bytes"

// skip checks the next value and keeps nothing of it.
func (t *Tree) skip(depth int) error {
	if raw, err := t.decoder.ReadValue(); err != nil || deeperThan(MaxDepth-depth, raw) {
		return describe(err)
	}
	return nil
}

// longText is the length past which an array is skipped element by element.
// Each is then usually too short to be too deep, which saves a second look.
const longText = 4 << 10

func (t *Tree) skipElements(depth int) error {
	if _, err := t.decoder.ReadToken(); err != nil || depth > MaxDepth {
		return describe(err)
	}
	for t.more() {
		if err := t.skip(depth); err != nil {
			return err
		}
	}
	if _, err := t.decoder.ReadToken(); err != nil {
		return describe(err)
	}
	return nil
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
			for i++; raw[i] != '"'; i++ {
				if raw[i] == '\\' {
					i++
				}
			}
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
