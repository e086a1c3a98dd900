package decimal_test

import (
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/toolbailiff/bailiff/policy/internal/decimal"
)

// Few different digits make equal and nearly equal numbers common.
var numbers = rapid.StringMatching(`-?(0|[19][019]{0,3}|1[09]{17})(\.[019]{1,6})?([eE][+-]?0?[0-4])?`)

func exactly(t *rapid.T, text string) *big.Rat {
	n, ok := new(big.Rat).SetString(text)
	require.True(t, ok)
	return n
}

func TestCompareIsExact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(numbers, 15, 15).Draw(t, "numbers")
		for _, a := range texts {
			for _, b := range texts {
				require.Equal(t, exactly(t, a).Cmp(exactly(t, b)), decimal.Parse([]byte(a)).Compare(decimal.Parse([]byte(b))), "%s and %s", a, b)
			}
		}
	})
}

func TestScaleRoundsUpAndFloatRoundsToNearest(t *testing.T) {
	const limit = 1_000_000
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range rapid.SliceOfN(numbers, 15, 15).Draw(t, "numbers") {
			n := exactly(t, text)
			nearest, _ := n.Float64()
			float, ok := decimal.Float([]byte(text))
			require.True(t, ok)
			require.InDelta(t, nearest, float, 0, text)

			n.Abs(n).Mul(n, big.NewRat(10_000, 1))
			want, wantExact := new(big.Int).Quo(n.Num(), n.Denom()), n.IsInt()
			if !wantExact {
				want.Add(want, big.NewInt(1))
			}
			if want.Cmp(big.NewInt(limit)) > 0 {
				want, wantExact = big.NewInt(limit+1), false
			}
			scaled, exact := decimal.Parse([]byte(text)).Scale(4, limit)
			require.Equal(t, want.Int64(), scaled, text)
			require.Equal(t, wantExact, exact, text)
		}
	})
}
