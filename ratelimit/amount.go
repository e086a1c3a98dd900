package ratelimit

import (
	"fmt"
	"strings"
)

// An Amount is an exact quantity, counted in ten-thousandths: write three
// calls as 3*Unit and 12.50 as 1250*Unit/100.
type Amount int64

const (
	// Unit is the amount 1.
	Unit Amount = 10_000

	// MaxAmount is the most that a counter can hold.
	MaxAmount = 900_000_000_000 * Unit
)

// String returns the amount as a decimal with no trailing zeros, such as "12.5".
func (a Amount) String() string {
	sign, size := "", uint64(a)
	if a < 0 {
		sign, size = "-", -size
	}
	text := fmt.Sprintf("%s%d.%04d", sign, size/uint64(Unit), size%uint64(Unit))
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}
