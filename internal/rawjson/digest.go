package rawjson

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolbailiff/bailiff/internal/match"
)

// Digest is the same for two argument texts only if every decoder reads the
// same from both. White space, escapes and the order of members do not count,
// except among names that differ only by case, of which a decoder may keep the
// last. Numbers count as they are spelt. Absent and null arguments are {}, and
// malformed ones count byte for byte.
func Digest(arguments []byte) [sha256.Size]byte {
	if trimmed := bytes.TrimSpace(arguments); len(trimmed) == 0 || string(trimmed) == "null" {
		arguments = []byte("{}")
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(arguments))
	canonical, err := appendCanonical([]byte("json "), dec)
	if _, end := dec.ReadToken(); err != nil || !errors.Is(end, io.EOF) {
		canonical = append([]byte("raw "), arguments...)
	}
	return sha256.Sum256(canonical)
}

func appendCanonical(dst []byte, dec *jsontext.Decoder) ([]byte, error) {
	token, err := dec.ReadToken()
	switch {
	case err != nil:
		return nil, err
	case token.Kind() == '{':
		return appendObject(dst, dec)
	case token.Kind() == '[':
		dst = append(dst, '[')
		for dec.PeekKind() != ']' {
			if dst, err = appendCanonical(dst, dec); err != nil {
				return nil, err
			}
		}
		_, err = dec.ReadToken()
		return append(dst, ']'), err
	}
	text := token.String()
	return fmt.Appendf(dst, "%c%d:%s", token.Kind(), len(text), text), nil
}

// appendObject appends a hash of the sorted members, so that nested objects are
// not copied once for each level.
func appendObject(dst []byte, dec *jsontext.Decoder) ([]byte, error) {
	type member struct {
		folded    string
		canonical []byte
	}
	var all []member
	for {
		token, err := dec.ReadToken()
		if err != nil {
			return nil, err
		}
		if token.Kind() == '}' {
			break
		}
		name := token.String()
		canonical, err := appendCanonical(fmt.Appendf(nil, "%d:%s", len(name), name), dec)
		if err != nil {
			return nil, err
		}
		all = append(all, member{match.Fold(name), canonical})
	}
	slices.SortStableFunc(all, func(a, b member) int { return strings.Compare(a.folded, b.folded) })
	hash := sha256.New()
	for _, m := range all {
		hash.Write(m.canonical)
	}
	return hash.Sum(append(dst, '{')), nil
}
