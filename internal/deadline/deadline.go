// Package deadline holds work that cannot be interrupted to a context.
package deadline

import (
	"context"
	"fmt"
)

// Run returns what work returns, or the context's error as soon as the context
// ends. Work that is left behind runs to its end, so it must share no mutable
// memory with the caller. A panic in work is returned as an error.
func Run[T any](ctx context.Context, work func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	run := func() {
		var r result
		defer func() {
			if p := recover(); p != nil {
				r.err = fmt.Errorf("panic: %v", p)
			}
			done <- r
		}()
		r.value, r.err = work()
	}
	if ctx.Done() == nil {
		run()
	} else {
		go run()
	}
	r, err := Await(ctx, done)
	if err != nil {
		return r.value, err
	}
	return r.value, r.err
}

// Await returns what done delivers, or the context's error if it ends first. On
// a busy machine both may have happened by the time that the caller runs again.
// The answer then wins, since the work has taken effect.
func Await[T any](ctx context.Context, done <-chan T) (answer T, err error) {
	select {
	case answer = <-done:
	case <-ctx.Done():
		select {
		case answer = <-done:
		default:
			err = ctx.Err()
		}
	}
	return answer, err
}
