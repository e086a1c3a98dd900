package redisstore

import (
	"context"
	"crypto/rand"
	_ "embed" // the scripts
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/deadline"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
)

var (
	//go:embed common.lua
	commonSource string
	//go:embed reserve.lua
	reserveSource string
	//go:embed refund.lua
	refundSource string
	//go:embed reset.lua
	resetSource string
	//go:embed usage.lua
	usageSource string

	reserveScript = redis.NewScript(commonSource + reserveSource)
	refundScript  = redis.NewScript(commonSource + refundSource)
	resetScript   = redis.NewScript(commonSource + resetSource)
	usageScript   = redis.NewScript(commonSource + usageSource)
)

const (
	// maxWait bounds a call whose context does not, and with it the time in
	// which the client may send the call again.
	maxWait = 15 * time.Second

	// rememberRefund is how many milliseconds a refund or a reset is remembered.
	// It is far longer than a charge, since running one twice would free quota.
	rememberRefund = "3600000"
)

// keyNames are a store's keys, and the beginnings of those that it has many of.
type keyNames struct{ meta, live, owners, reply, counter string }

func namesUnder(prefix string) keyNames {
	p := "{" + prefix + "}:c:"
	return keyNames{meta: p + "meta", live: p + "live", owners: p + "owners", reply: p + "r:", counter: p + "n:"}
}

// forScript returns the keys that every script starts with, then the charges'.
func (n *keyNames) forScript(charges []ratelimit.Charge) []string {
	keys := make([]string, 0, 4+len(charges))
	keys = append(keys, n.live, n.owners, n.meta, n.reply+rand.Text())
	for i := range charges {
		keys = append(keys, stored.Key(n.counter, &charges[i].Key))
	}
	return keys
}

// run runs a script whose reply must have the given size.
func (s *Store) run(ctx context.Context, script *redis.Script, size int, keys []string, args ...any) (string, error) {
	reply, err := bounded(ctx, func(ctx context.Context) (string, error) {
		return script.Run(ctx, s.client, keys, args...).Text()
	})
	if err == nil && len(reply) != size {
		err = fmt.Errorf("redisstore: the reply has %d bytes, not %d", len(reply), size)
	}
	return reply, err
}

// bounded holds a command to its context, which go-redis by default does not.
func bounded[T any](ctx context.Context, command func(context.Context) (T, error)) (T, error) {
	if end, ok := ctx.Deadline(); !ok || time.Until(end) > maxWait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxWait)
		defer cancel()
	}
	result, err := deadline.Run(ctx, func() (T, error) { return command(ctx) })
	if err != nil {
		err = fmt.Errorf("redisstore: %w", err)
	}
	return result, err
}

// appendNumbers appends numbers as the scripts read them: big-endian doubles.
func appendNumbers[N ~int64](data []byte, numbers ...N) []byte {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, math.Float64bits(float64(n)))
	}
	return data
}

// number returns the i'th number of a reply.
func number(reply string, i int) int64 {
	return int64(math.Float64frombits(binary.BigEndian.Uint64([]byte(reply[8*i : 8*i+8]))))
}
