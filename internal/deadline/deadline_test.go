package deadline_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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

func TestAnAnswerWinsOverAContextThatHasEnded(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	done := make(chan int, 1)
	for i := range 100 { // select picks at random
		done <- i
		n, err := deadline.Await(ctx, done)
		require.NoError(t, err)
		require.Equal(t, i, n)
	}
	_, err := deadline.Await(ctx, done)
	assert.ErrorIs(t, err, context.Canceled)
}
