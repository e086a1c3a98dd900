package schema

import (
	"bytes"
	"cmp"
	"errors"
	"math/big"
	"slices"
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

// isShort reports whether a number has so few digits that no other short number
// has the same float64.
func isShort(number []byte) bool {
	return len(number) <= 15 && !slices.ContainsFunc(number, func(c byte) bool { return c == 'e' || c == 'E' })
}

// appendDigits appends the sign and the significant digits of a safe number, and
// returns the power of ten that they are multiplied by. Zero has neither.
func appendDigits(out, number []byte) (_ []byte, exponent int) {
	start, first, inFraction := len(out), len(out), false
	for i, c := range number {
		if c == 'e' || c == 'E' {
			written, _ := strconv.Atoi(string(number[i+1:]))
			exponent += written
			break
		}
		if inFraction {
			exponent--
		}
		switch {
		case c == '.':
			inFraction = true
		case c == '-':
			out, first = append(out, c), first+1
		case c != '0' || len(out) > first:
			out = append(out, c)
		}
	}
	if len(out) == first {
		return out[:start], 0
	}
	trimmed := bytes.TrimRight(out, "0")
	return trimmed, exponent + len(out) - len(trimmed)
}

// number returns a number as it is written or, in the second reading of
// [Checker.Fits], as a float64 has it.
func (c *Checker) number(v value) []byte {
	number := v.raw()
	if c.rounding && !isShort(number) && c.spend(stepsToRound) {
		number, _ = jsontext.AppendFormat(nil, number, jsontext.CanonicalizeRawInts(true), jsontext.CanonicalizeRawFloats(true))
	}
	return number
}

func (c *Checker) isInteger(v value) bool {
	var digits [MaxNumberLength]byte
	number := c.number(v)
	_, exponent := appendDigits(digits[:0], number)
	return c.spend(len(number)) && exponent >= 0
}

// A bound is a minimum or a maximum.
type bound struct {
	keyword, relation string
	orders            [2]int // of a number that keeps it
	exact             *big.Rat
	rounded           float64
	short             bool // exact is what a short number spells
}

func boundsOf(part *Part) (bounds []bound) {
	for _, b := range []bound{
		{keyword: "minimum", relation: ">=", orders: [2]int{0, 1}, exact: part.Minimum},
		{keyword: "exclusiveMinimum", relation: ">", orders: [2]int{1, 1}, exact: part.ExclusiveMinimum},
		{keyword: "maximum", relation: "<=", orders: [2]int{0, -1}, exact: part.Maximum},
		{keyword: "exclusiveMaximum", relation: "<", orders: [2]int{-1, -1}, exact: part.ExclusiveMaximum},
	} {
		if b.exact != nil {
			b.rounded, _ = b.exact.Float64()
			digits, finite := b.exact.FloatPrec()
			b.short = finite && isShort([]byte(b.exact.FloatString(digits)))
			bounds = append(bounds, b)
		}
	}
	return bounds
}

func (c *Checker) applyToNumber(s *subschema, v value) bool {
	if len(s.bounds) == 0 && s.MultipleOf == nil {
		return true
	}
	number, steps := c.number(v), stepsPerValue
	if !isShort(number) {
		steps = stepsToRound
	}
	if !c.spend(steps) {
		return false
	}
	rounded, _ := strconv.ParseFloat(string(number), 64) // infinite if it overflows
	for _, b := range s.bounds {
		// Rounding keeps the order of two numbers, unless it makes them equal.
		order := cmp.Compare(rounded, b.rounded)
		if order == 0 && (!b.short || !isShort(number)) {
			order = c.exactly(number, b.exact).Cmp(b.exact)
		}
		if order != b.orders[0] && order != b.orders[1] {
			return c.fail(s, b.keyword, v)
		}
	}
	if s.MultipleOf == nil {
		return true
	}
	exact := c.exactly(number, s.MultipleOf)
	return exact.Quo(exact, s.MultipleOf).IsInt() || c.fail(s, "multipleOf", v)
}

// exactly parses a number, and pays for arithmetic between it and another.
func (c *Checker) exactly(number []byte, other *big.Rat) *big.Rat {
	exact, _ := new(big.Rat).SetString(string(number))
	c.spend(stepsForArithmetic + exact.Num().BitLen() + exact.Denom().BitLen() + other.Num().BitLen() + other.Denom().BitLen())
	return exact
}
