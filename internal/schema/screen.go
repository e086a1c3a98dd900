package schema

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// MaxNumberLength is the length of the longest number that is safe.
	MaxNumberLength = 100
	maxExponent     = 400
)

// ErrNumber is the error for a number that is too costly to compare exactly.
var ErrNumber = errors.New("a number is over 100 characters long or has an exponent beyond ±400")

var errSyntax = errors.New("it is not well-formed JSON")

// SafeNumber reports whether a JSON number is cheap to compare exactly.
func SafeNumber(text string) bool {
	if len(text) > MaxNumberLength {
		return false
	}
	e := strings.IndexAny(text, "eE")
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(text[e+1:])
	return err == nil && -maxExponent <= exponent && exponent <= maxExponent
}

// Screen returns nil if raw is one JSON value in which every number is safe.
func Screen(raw []byte) error {
	_, err := screen(raw)
	return err
}

func screen(raw []byte) (objects int, err error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(raw), jsontext.AllowInvalidUTF8(true))
	for {
		token, err := decoder.ReadToken()
		switch {
		case err != nil:
			return 0, errSyntax
		case token.Kind() == '0' && !SafeNumber(token.String()):
			return 0, ErrNumber
		case token.Kind() == '{':
			objects++
		}
		if decoder.StackDepth() == 0 {
			break
		}
	}
	if len(bytes.Trim(raw[decoder.InputOffset():], " \t\r\n")) > 0 {
		return 0, errSyntax
	}
	return objects, nil
}
