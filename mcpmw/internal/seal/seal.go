// Package seal signs values that travel through an untrusted party and back.
package seal

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// prefix names the token format and its version.
const prefix = "bailiff1."

var encoding = base64.RawURLEncoding.Strict()

// ErrForged is returned for a token that was not made with this key and binding.
var ErrForged = errors.New("the state's signature does not match")

// A Sealer signs values of type T with HMAC-SHA256. It does not hide them.
type Sealer[T any] struct{ key []byte }

// New returns a sealer that signs with key.
func New[T any](key []byte) *Sealer[T] { return &Sealer[T]{key: key} }

// Seal returns a token that holds value, and opens only with the same binding.
func (s *Sealer[T]) Seal(binding string, value T) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	body := prefix + encoding.EncodeToString(data)
	return body + "." + s.signature(binding, body), nil
}

// Open returns the value in a token. Nothing is decoded before it is verified.
func (s *Sealer[T]) Open(binding, token string) (value T, err error) {
	dot := strings.LastIndexByte(token, '.')
	if dot < 0 || !hmac.Equal([]byte(token[dot+1:]), []byte(s.signature(binding, token[:dot]))) {
		return value, ErrForged
	}
	payload, ok := strings.CutPrefix(token[:dot], prefix)
	if !ok {
		return value, errors.New("the state comes from a newer version")
	}
	data, err := encoding.DecodeString(payload)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

func (s *Sealer[T]) signature(binding, body string) string {
	mac := hmac.New(sha256.New, s.key)
	fmt.Fprintf(mac, "%q %s", binding, body)
	return encoding.EncodeToString(mac.Sum(nil))
}
