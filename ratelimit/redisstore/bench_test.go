package redisstore_test

import (
	"context"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/redistest"
	"github.com/toolbailiff/bailiff/ratelimit/internal/versus"
)

func BenchmarkThreeLimits(b *testing.B) {
	client := redistest.Start(b).Client()
	bare := redis.NewScript(`return redis.call('INCR', KEYS[1])`)
	versus.Run(b, newStore(b, client), func(ctx context.Context, caller string) error {
		return bare.Run(ctx, client, []string{caller}).Err()
	})
}
