package jsonrpc

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type room int

func (r *room) Take(n int) bool {
	if room(n) > *r {
		return false
	}
	*r -= room(n)
	return true
}

func (r *room) Give(n int) { *r += room(n) }

func TestABufferHoldsNoMoreThanItHasPaidFor(t *testing.T) {
	const size = 100_000
	message := `{"method":"m","params":{"a":"` + strings.Repeat("x", size) + `"},"id":4}`
	for _, announced := range []int{0, len(message)} {
		for _, free := range []room{0, size / 2, 2 * size} {
			left := free
			b := Buffer{Limit: 1 << 20, Account: &left}
			b.Expect(announced)
			source := strings.NewReader(message)
			require.NoError(t, b.Fill(source))
			_, _ = io.Copy(&b, source)
			assert.LessOrEqual(t, cap(b.data), max(int(free-left), 2*SmallBytes))

			data, err := b.Bytes()
			if free > size {
				require.NoError(t, err)
				assert.Equal(t, message, string(data))
			} else {
				var notKept *SizeError
				require.ErrorAs(t, err, &notKept)
				assert.ErrorIs(t, err, ErrNoRoom)
				assert.Equal(t, "m 4", notKept.Message.Method+" "+notKept.Message.ID.Key())
				assert.Equal(t, free, left)
			}
			b.Reset()
			assert.Equal(t, free, left)
		}
	}
}
