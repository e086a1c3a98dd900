package deadline_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/internal/deadline"
)

func TestRun(t *testing.T) {
	for _, ctx := range []context.Context{context.Background(), t.Context()} {
		n, err := deadline.Run(ctx, func() (int, error) { return 7, nil })
		assert.NoError(t, err)
		assert.Equal(t, 7, n)

		_, err = deadline.Run(ctx, func() (int, error) { panic("boom") })
		assert.EqualError(t, err, "panic: boom")
	}
}

func TestRunLeavesSlowWorkBehind(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := deadline.Run(ctx, func() (int, error) {
		cancel()
		<-t.Context().Done()
		return 7, nil
	})
	assert.ErrorIs(t, err, context.Canceled)
}
