package rawjson

import (
	"bytes"
	"errors"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// A Scanner walks JSON that is already in memory, without copying it.
type Scanner struct {
	data []byte
	src  bytes.Buffer
	dec  jsontext.Decoder
}

var scanners = sync.Pool{New: func() any { return new(Scanner) }}

// NewScanner tolerates repeated names and bad UTF-8: whether they matter
// depends on where they are, which is for the caller to say.
func NewScanner(data []byte) *Scanner {
	s := scanners.Get().(*Scanner)
	s.data, s.src = data, *bytes.NewBuffer(data)
	s.dec.Reset(&s.src, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return s
}

// Release ends the use of s.
func (s *Scanner) Release() {
	if cap(s.data) > 64<<10 { // the pool must not keep a large message alive
		*s = Scanner{}
	}
	scanners.Put(s)
}

// IsBlank reports whether p is nothing but JSON's white space.
func IsBlank(p []byte) bool {
	for _, c := range p {
		if c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return false
		}
	}
	return true
}

// Offset returns how many bytes have been read.
func (s *Scanner) Offset() int { return int(s.dec.InputOffset()) }

// Next returns the first byte of the next value.
func (s *Scanner) Next() byte { return byte(s.dec.PeekKind()) }

// Value reads the next value and returns it as a slice of the input.
func (s *Scanner) Value() ([]byte, error) {
	v, err := s.dec.ReadValue()
	if err != nil {
		return nil, err
	}
	end := s.Offset()
	return s.data[end-len(v) : end : end], nil
}

// Members reads an object. It calls visit with each name, unescaped, and visit
// must read the value.
func (s *Scanner) Members(visit func(name []byte) error) error {
	if open, err := s.dec.ReadToken(); err != nil || open.Kind() != '{' {
		return errors.New("it is not a JSON object")
	}
	for s.dec.PeekKind() != '}' {
		quoted, err := s.Value()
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
