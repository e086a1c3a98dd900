package jsonrpc

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIDSetForgetsNothingAndInventsLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var set IDSet
	var added []ID
	for i := range 1000 {
		added = append(added, StringID(fmt.Sprint(10*i-random.IntN(5000))), StringID(fmt.Sprint("old-", i)))
	}
	for _, id := range added {
		set.Add(id)
	}
	for _, id := range added {
		require.True(t, set.MayHold(id), id.Key())
	}
	assert.LessOrEqual(t, len(set.numbers), maxExactNumbers)

	invented := 0
	for i := range 10_000 {
		require.False(t, set.MayHold(StringID(fmt.Sprint(10_000+i))))
		if set.MayHold(StringID(fmt.Sprint("new-", i))) {
			invented++
		}
	}
	assert.Less(t, invented, 50, "about 7 are to be expected")
}
