package schema

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/schema/pattern"
)

// A PatternError is the error for a value that reaches a pattern which cannot be run.
type PatternError struct {
	source string
	cause  error
}

func (e *PatternError) Error() string {
	return fmt.Sprintf("the pattern %.*q cannot be run: %v", maxQuoted, e.source, e.cause)
}

// An expression is a pattern of a schema.
type expression struct {
	source string
	first  *pattern.Pattern
	second *pattern.Pattern // its reading as RE2, which must agree, or nil
	err    error            // a *PatternError, in place of both
}

// maxPatternBytes bounds the different patterns of an input schema together.
const maxPatternBytes = 1 << 17

// newExpression parses a pattern that comes after so many bytes of others.
func newExpression(source string, use Use, after int) *expression {
	e := &expression{source: source}
	err := fmt.Errorf("the schema has over %d bytes of patterns", maxPatternBytes)
	if use == Condition || after+len(source) <= maxPatternBytes {
		e.first, err = pattern.Compile(source)
	}
	if use == Condition {
		if e.second, _ = pattern.CompileRE2(source); e.first == nil {
			e.first, e.second = e.second, nil
		}
	}
	if e.first == nil {
		e.err = &PatternError{source, err}
	}
	return e
}

func (c *Checker) matches(e *expression, text []byte) bool {
	if e.err != nil {
		return c.giveUp(e.err)
	}
	if !c.spend(stepsPerValue) {
		return false
	}
	if c.matcher.Spend == nil {
		c.matcher.Spend = c.spend
	}
	matched := c.matcher.Match(e.first, text)
	if e.second != nil && c.matcher.Match(e.second, text) != matched {
		return c.giveUp(errors.New("a string matches a pattern in only one of ECMA-262 and RE2"))
	}
	return matched
}

func (c *Checker) applyToString(s *subschema, v value) bool {
	measured := s.MinLength >= 0 || s.MaxLength >= 0
	if !measured && s.pattern == nil && s.format == nil && !s.assertsContent {
		return true
	}
	text, length := c.unquote(v), 0
	if measured && c.spend(len(text)/bytesPerStep) {
		length = countCharacters(text)
	}
	switch {
	case length < s.MinLength:
		return c.fail(s, "minLength", v)
	case s.MaxLength >= 0 && length > s.MaxLength:
		return c.fail(s, "maxLength", v)
	case s.pattern != nil && !c.matches(s.pattern, text):
		return c.fail(s, "pattern", v)
	case s.format != nil && !c.hasFormat(s, text):
		return c.fail(s, "format", v)
	}
	return !s.assertsContent || c.applyToContent(s, v, text)
}

// countCharacters is [utf8.RuneCount] without its copy of text that is not ASCII.
func countCharacters(text []byte) (count int) {
	for _, b := range text {
		if utf8.RuneStart(b) {
			count++
		}
	}
	return count
}

// applyToContent applies contentEncoding, contentMediaType and contentSchema.
func (c *Checker) applyToContent(s *subschema, v value, content []byte) bool {
	if !c.spend(stepsPerValue + len(content)) {
		return false
	}
	if s.ContentEncoding != "" {
		var err error
		if content, err = jsonschema.Decoders[s.ContentEncoding](string(content)); err != nil {
			return c.fail(s, "contentEncoding", v)
		}
	}
	if s.ContentMediaType != "application/json" && s.content == nil {
		return true
	}
	if c.inString { // each level would hold another copy
		return c.giveUp(ErrTooComplex)
	}
	if !c.spend(stepsPerValue * len(content)) { // the decoder looks for repeated keys
		return false
	}
	if err := wellFormed(content); errors.Is(err, errDepth) {
		return c.giveUp(err)
	} else if err != nil {
		return c.fail(s, "contentMediaType", v)
	}
	inner, err := c.read(new(text), bytes.Clone(content))
	if err != nil {
		return c.fail(s, "contentMediaType", v)
	}
	c.inString = true
	fits := c.apply(s.content, inner, nil)
	c.inString = false
	return fits || c.fail(s, "contentSchema", v)
}

// wellFormed fails unless content is one JSON value that repeats no key and is not too deep.
func wellFormed(content []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(content))
	for first := true; first || decoder.StackDepth() > 0; first = false {
		if _, err := decoder.ReadToken(); err != nil {
			return err
		}
		if decoder.StackDepth() > document.MaxDepth {
			return errDepth
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the value")
	}
	return nil
}
