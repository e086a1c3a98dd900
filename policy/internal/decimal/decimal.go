// Package decimal reads JSON numbers exactly, in time that depends on their
// length and not on their exponent, and without allocating.
package decimal

import (
	"cmp"
	"strconv"
)

// A Number is a view of a JSON number. The zero Number is 0.
type Number struct {
	negative bool
	digits   []byte // from the first nonzero digit to the last; a point among them is skipped
	exponent int64  // the value is 0.digits × 10^exponent
}

// hugeExponent stands for every larger one. No number has the digits to make up for it.
const hugeExponent = 1 << 40

// Parse returns a view of text, which must be a JSON number.
func Parse(text []byte) Number {
	var n Number
	if n.negative = text[0] == '-'; n.negative {
		text = text[1:]
	}
	first, last, point, end := -1, -1, -1, 0
	for ; end < len(text) && text[end]|0x20 != 'e'; end++ {
		switch c := text[end]; {
		case c == '.':
			point = end
		case c != '0' && first < 0:
			first, last = end, end
		case c != '0':
			last = end
		}
	}
	if first < 0 {
		return Number{}
	}
	if point < 0 {
		point = end
	}
	if first > point {
		point++
	}
	n.digits, n.exponent = text[first:last+1], int64(point-first)+parseExponent(text[end:])
	return n
}

// parseExponent reads "e-12" and the like, or nothing.
func parseExponent(text []byte) int64 {
	var size int64
	sign := int64(1)
	for _, c := range text {
		if c == '-' {
			sign = -1
		} else if '0' <= c && c <= '9' {
			size = min(size*10+int64(c-'0'), hugeExponent)
		}
	}
	return sign * size
}

// Sign returns -1, 0 or +1.
func (n Number) Sign() int {
	switch {
	case len(n.digits) == 0:
		return 0
	case n.negative:
		return -1
	}
	return +1
}

// Compare returns -1, 0 or +1 as n is less than, equal to or greater than m.
func (n Number) Compare(m Number) int {
	if order := cmp.Compare(n.Sign(), m.Sign()); order != 0 {
		return order
	}
	if n.exponent != m.exponent {
		return n.Sign() * cmp.Compare(n.exponent, m.exponent)
	}
	a, b := n.digits, m.digits
	for len(a) > 0 && len(b) > 0 {
		if a, b = skipPoint(a), skipPoint(b); a[0] != b[0] {
			return n.Sign() * cmp.Compare(a[0], b[0])
		}
		a, b = a[1:], b[1:]
	}
	return n.Sign() * cmp.Compare(len(a), len(b))
}

func skipPoint(digits []byte) []byte {
	if digits[0] == '.' {
		return digits[1:]
	}
	return digits
}

// Scale returns the size of n times 10^places, rounded up, and whether that is
// exact. A result over limit, which must be below 2^59, is given as limit+1.
func (n Number) Scale(places int, limit int64) (scaled int64, exact bool) {
	digits := n.digits
	if len(digits) == 0 {
		return 0, true
	}
	for whole := n.exponent + int64(places); whole > 0; whole-- {
		scaled *= 10
		if len(digits) > 0 {
			digits = skipPoint(digits)
			scaled, digits = scaled+int64(digits[0]-'0'), digits[1:]
		}
		if scaled > limit {
			return limit + 1, false
		}
	}
	if len(digits) > 0 {
		return scaled + 1, false
	}
	return scaled, true
}

// Float returns the JSON number text as a Go server would read it into a
// float64. It fails if the number is too large or too small for one.
func Float(text []byte) (f float64, ok bool) {
	if whole, ok := SmallInteger(text); ok {
		return float64(whole), true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	return f, err == nil && (f != 0 || Parse(text).Sign() == 0)
}

// SmallInteger reads a JSON value that is so few digits that every parser agrees on it.
func SmallInteger(text []byte) (whole int64, ok bool) {
	for _, c := range text {
		if c < '0' || c > '9' {
			return 0, false
		}
		whole = whole*10 + int64(c-'0')
	}
	return whole, len(text) <= 15
}
