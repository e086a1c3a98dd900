package jsonrpc

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A scanner walks JSON that is already in memory, without copying it.
type scanner struct {
	data []byte
	src  bytes.Buffer
	dec  jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// newScanner tolerates repeated names and bad UTF-8: whether they matter
// depends on where they are, which is for the caller to say.
func newScanner(data []byte) *scanner {
	s := scanners.Get().(*scanner)
	s.data, s.src = data, *bytes.NewBuffer(data)
	s.dec.Reset(&s.src, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return s
}

func (s *scanner) release() {
	if cap(s.data) > 64<<10 { // the pool must not keep a large message alive
		*s = scanner{}
	}
	scanners.Put(s)
}

// isBlank reports whether p is nothing but JSON's white space.
func isBlank(p []byte) bool {
	for _, c := range p {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return false
		}
	}
	return true
}

func (s *scanner) offset() int { return int(s.dec.InputOffset()) }

// value reads the next value and returns it as a slice of the input.
func (s *scanner) value() ([]byte, error) {
	v, err := s.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	end := s.offset()
	return s.data[end-len(v) : end : end], nil
}

// members reads an object. It calls visit with each name, unescaped, and visit
// must read the value.
func (s *scanner) members(visit func(name []byte) error) error {
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return ErrSyntax
	}
	for s.dec.PeekKind() != '}' {
		quoted, err := s.value()
		if err != nil {
			return err
		}
		name := quoted[1 : len(quoted)-1]
		if bytes.IndexByte(name, '\\') >= 0 {
			if name, err = jsontext.AppendUnquote(nil, quoted); err != nil {
				return err
			}
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	_, err := s.dec.ReadToken()
	return err
}
