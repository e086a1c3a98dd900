package seal_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw/internal/seal"
)

func TestATokenOpensOnlyAsItWasSealed(t *testing.T) {
	sealer := seal.New[[]int]([]byte("key"))
	token, err := sealer.Seal("call", []int{1, 2})
	require.NoError(t, err)

	value, err := sealer.Open("call", token)
	require.NoError(t, err)
	assert.Equal(t, []int{1, 2}, value)

	_, err = sealer.Open("another call", token)
	assert.ErrorIs(t, err, seal.ErrForged)
	_, err = seal.New[[]int]([]byte("another key")).Open("call", token)
	assert.ErrorIs(t, err, seal.ErrForged)

	for i := range token {
		changed := []byte(token)
		changed[i] ^= 1
		for _, forged := range []string{string(changed), token[:i]} {
			_, err = sealer.Open("call", forged)
			assert.ErrorIs(t, err, seal.ErrForged, forged)
		}
	}
}
