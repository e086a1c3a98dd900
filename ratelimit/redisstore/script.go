package redisstore

import (
	"cmp"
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
	//go:embed values.lua
	valuesSource string
	//go:embed withdraw.lua
	withdrawSource string
	//go:embed value_usage.lua
	valueUsageSource string
	//go:embed reserve.lua
	reserveSource string
	//go:embed refund.lua
	refundSource string
	//go:embed reset.lua
	resetSource string
	//go:embed usage.lua
	usageSource string

	reserveScript    = redis.NewScript(commonSource + valuesSource + reserveSource)
	refundScript     = redis.NewScript(commonSource + valuesSource + refundSource)
	resetScript      = redis.NewScript(commonSource + valuesSource + resetSource)
	usageScript      = redis.NewScript(commonSource + usageSource)
	withdrawScript   = redis.NewScript(commonSource + withdrawSource)
	valueUsageScript = redis.NewScript(commonSource + valuesSource + valueUsageSource)
)

// maxWait bounds a call whose context does not, and with it the time in which
// the client may send the call again.
const maxWait = 15 * time.Second

// keyNames are a store's keys, and the beginning of those that it has many of.
type keyNames struct {
	counters, live, owners, senders, done string
	values, order, sets, valueOwners      string
}

func namesUnder(prefix string) keyNames {
	c, v := "{"+prefix+"}:c:", "{"+prefix+"}:v:"
	return keyNames{
		counters: c + "all", live: c + "live", owners: c + "owners", senders: c + "senders", done: c + "done:",
		values: v + "all", order: v + "order", sets: v + "live", valueOwners: v + "owners",
	}
}

// A sender makes one reservation at a time, and numbers them. So one field for
// each sender is enough for the server to know a request that comes again.
type sender struct {
	name   string
	serial int64
}

// An invocation is what common.lua gives a script.
type invocation struct {
	request    []byte
	charges    []ratelimit.Charge // only their keys
	sender     string             // of a reservation
	repliesKey string             // where the script notes that it has run; by default among the senders
	withValues bool               // the script gets the keys of values too
}

// once returns a new key, by which a script knows that it has run.
func (n *keyNames) once() string { return n.done + rand.Text() }

// run runs a script whose reply must have the given size.
func (s *Store) run(ctx context.Context, script *redis.Script, in invocation, size int) (string, error) {
	reply, err := s.eval(ctx, script, in)
	if err == nil && len(reply) != size {
		err = fmt.Errorf("redisstore: the reply has %d bytes, not %d", len(reply), size)
	}
	return reply, err
}

func (s *Store) eval(ctx context.Context, script *redis.Script, in invocation) (string, error) {
	keys := []string{s.keys.counters, s.keys.live, s.keys.owners, cmp.Or(in.repliesKey, s.keys.senders)}
	if in.withValues {
		keys = append(keys, s.keys.values, s.keys.order, s.keys.sets, s.keys.valueOwners)
	}
	args := append(make([]any, 0, 3+len(in.charges)), in.request, "meta", in.sender)
	for i := range in.charges {
		args = append(args, stored.Key(&in.charges[i].Key))
	}
	return bounded(ctx, s.client, func(ctx context.Context) (string, error) {
		return script.Run(ctx, s.client, keys, args...).Text()
	})
}

// bounded holds a command to its context's deadline, and to maxWait.
func bounded[T any](ctx context.Context, client redis.UniversalClient, command func(context.Context) (T, error)) (result T, err error) {
	if end, ok := ctx.Deadline(); !ok || time.Until(end) > maxWait {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxWait)
		defer cancel()
	}
	if keepsDeadlines(client) {
		result, err = command(ctx)
	} else {
		result, err = deadline.Run(ctx, func() (T, error) { return command(ctx) })
	}
	if err != nil {
		err = fmt.Errorf("redisstore: %w", err)
	}
	return result, err
}

// keepsDeadlines reports whether the client gives up at a context's deadline,
// which by default it does not. If so, a command needs no goroutine of its own.
func keepsDeadlines(client redis.UniversalClient) bool {
	single, ok := client.(*redis.Client)
	if !ok {
		return false
	}
	options := single.Options()
	if options.CredentialsProvider != nil || options.StreamingCredentialsProvider != nil || options.Limiter != nil {
		return false // the client waits for these, and may give them no context
	}
	// A negative time-out turns deadlines off.
	return options.ContextTimeoutEnabled && options.ReadTimeout >= 0 && options.WriteTimeout >= 0
}

// appendNumbers appends numbers as the scripts read them: big-endian doubles.
func appendNumbers[N ~int | ~int64](data []byte, numbers ...N) []byte {
	for _, n := range numbers {
		data = binary.BigEndian.AppendUint64(data, math.Float64bits(float64(n)))
	}
	return data
}

// number returns the i'th number of a reply.
func number(reply string, i int) int64 {
	return int64(math.Float64frombits(binary.BigEndian.Uint64([]byte(reply[8*i : 8*i+8]))))
}
