package redisstore_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit/internal/versus"
)

func BenchmarkThreeLimits(b *testing.B) {
	bare := redis.NewScript(`return redis.call('INCR', KEYS[1])`)
	for _, enabled := range []bool{true, false} {
		b.Run(fmt.Sprint("ContextTimeoutEnabled=", enabled), func(b *testing.B) {
			client := redis.NewClient(&redis.Options{Addr: redistest.Start(b).Addr, ContextTimeoutEnabled: enabled})
			defer client.Close()
			versus.Run(b, newStore(b, client), func(ctx context.Context, caller string) error {
				return bare.Run(ctx, client, []string{caller}).Err()
			})
		})
	}
}
