package redisstore_test

import (
	"context"
	"io"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/auth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit"
)

func TestARetryTakesEffectOnce(t *testing.T) {
	client := redistest.Start(t).LossyClient()
	store := newStore(t, client)
	admit(t, store, hourly("c"))
	admit(t, store, hourly("c"))

	client.LoseNextReply()
	last := admit(t, store, hourly("c")) // run again, it would be refused
	assert.EqualValues(t, 2, last.Used)
	assert.Equal(t, 3, used(t, store, "c"))

	client.LoseNextReply()
	require.NoError(t, store.Refund(t.Context(), time.Now(), []ratelimit.Charge{last}))
	assert.Equal(t, 2, used(t, store, "c"))
	assert.Equal(t, 2, client.Lost())
}

// commandLog records the commands that a client sends.
type commandLog struct{ commands []redis.Cmder }

func (*commandLog) DialHook(next redis.DialHook) redis.DialHook { return next }

func (*commandLog) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (l *commandLog) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		l.commands = append(l.commands, cmd)
		return next(ctx, cmd)
	}
}

func TestOneRoundTripAndAFlushedScriptCache(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	admit(t, store, hourly("a"))

	var log commandLog
	client.AddHook(&log)
	req := hourly("a")
	req.Charges = append(req.Charges, hourly("b").Charges[0], hourly("c").Charges[0])
	admit(t, store, req)
	require.Len(t, log.commands, 1)
	assert.Equal(t, "evalsha", log.commands[0].Name())

	require.NoError(t, client.ScriptFlush(t.Context()).Err())
	assert.EqualValues(t, 2, admit(t, store, req).Used)
}

// The network may hold a request up until its retry, and more, have been served.
func TestALateCopyOfARequestTakesNoEffect(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	admit(t, store, hourly("loads the script"))

	var log commandLog
	client.AddHook(&log)
	const calls = 20
	for range calls {
		req := hourly("c")
		req.Charges[0].Max = 1000
		admit(t, store, req)
	}
	for _, sent := range slices.Clone(log.commands) {
		if err := client.Do(t.Context(), sent.Args()...).Err(); err != nil {
			require.ErrorContains(t, err, "overtaken")
		}
	}
	check := hourly("c")
	check.Charges[0].Amount, check.Charges[0].Max = 0, 1000
	assert.EqualValues(t, calls, admit(t, store, check).Used)
}

func TestAStalledServerKeepsToTheDeadline(t *testing.T) {
	server := redistest.Start(t)
	for kind, options := range map[string]redis.Options{
		"waits for ever":      {ReadTimeout: -1, WriteTimeout: -1},
		"keeps deadlines":     {ReadTimeout: -1, WriteTimeout: -1, ContextTimeoutEnabled: true},
		"never sets deadline": {ReadTimeout: -2, WriteTimeout: -2, ContextTimeoutEnabled: true},
	} {
		t.Run(kind, func(t *testing.T) {
			options.Addr = server.Addr
			client := redis.NewClient(&options)
			defer client.Close()
			store := newStore(t, client)
			admit(t, store, hourly(kind))

			resume := server.Stall()
			for name, call := range map[string]func(context.Context) error{
				"Reserve": func(ctx context.Context) error { _, err := store.Reserve(ctx, hourly("d")); return err },
				"Refund":  func(ctx context.Context) error { return store.Refund(ctx, time.Now(), hourly("d").Charges) },
				"Reset":   func(ctx context.Context) error { return store.Reset(ctx, hourly("d").Charges[0].Key) },
				"Usage":   func(ctx context.Context) error { _, err := store.Usage(ctx, time.Now()); return err },
			} {
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
				assert.ErrorIs(t, call(ctx), context.DeadlineExceeded, name)
				cancel()
			}
			resume()
			assert.Equal(t, 1, used(t, store, kind))
		})
	}
}

func TestAServerThatNeverGreetsKeepsToTheDeadline(t *testing.T) {
	mute, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer mute.Close()
	addr := mute.Addr().String()

	for kind, client := range map[string]*redis.Client{
		"single": redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: -1, ContextTimeoutEnabled: true}),
		"sentinel": redis.NewFailoverClient(&redis.FailoverOptions{
			MasterName: "m", SentinelAddrs: []string{addr}, ReadTimeout: -1, ContextTimeoutEnabled: true, DialTimeout: time.Hour,
		}),
	} {
		t.Cleanup(func() { client.Close() }) // after the listener, since it waits for the greeting
		store := newStore(t, client)
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
				defer cancel()
				_, err := store.Reserve(ctx, hourly("c"))
				assert.Error(t, err, kind)
			})
		}
		calls.Wait()
	}
}

// A stuck is a callback that is given no context, and waits until it is closed.
type stuck chan struct{}

func (s stuck) credentials() (user, password string) { <-s; return "", "" }
func (s stuck) Allow() error                         { <-s; return nil }
func (stuck) ReportResult(error)                     {}

func (s stuck) Subscribe(auth.CredentialsListener) (auth.Credentials, auth.UnsubscribeFunc, error) {
	<-s
	return nil, nil, assert.AnError
}

func TestAStuckCallbackKeepsToTheDeadline(t *testing.T) {
	server, callback := redistest.Start(t), make(stuck)
	defer close(callback)
	for kind, options := range map[string]redis.Options{
		"credentials": {CredentialsProvider: callback.credentials},
		"streaming":   {StreamingCredentialsProvider: callback},
		"limiter":     {Limiter: callback},
	} {
		options.Addr, options.ContextTimeoutEnabled = server.Addr, true
		client := redis.NewClient(&options)
		t.Cleanup(func() { client.Close() })
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		_, err := newStore(t, client).Reserve(ctx, hourly("c"))
		cancel()
		assert.ErrorIs(t, err, context.DeadlineExceeded, kind)
	}
}

// An interceptor takes the next command out of a client's hands.
type interceptor struct {
	commandLog
	next chan func(send func() error) error
}

func (i *interceptor) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		select {
		case intercept := <-i.next:
			return intercept(func() error { return next(context.WithoutCancel(ctx), cmd) })
		default:
			return next(ctx, cmd)
		}
	}
}

func TestARequestThatGetsNoReplyIsNotCharged(t *testing.T) {
	server := redistest.Start(t)
	client, hook := server.Client(), &interceptor{next: make(chan func(func() error) error, 1)}
	client.AddHook(hook)
	store, observer := newStore(t, client), newStore(t, server.Client())
	admit(t, store, hourly("c"))
	req := hourly("c")
	req.Values = []ratelimit.ValueSet{{Key: req.Charges[0].Key, Keep: []ratelimit.Hash{{1}}}}
	nothingIsLeft := func() bool {
		sets, err := observer.ValueUsage(t.Context(), time.Now())
		return err == nil && len(sets) == 0 && used(t, observer, "c") == 1
	}

	t.Run("the reply is lost, and so is the first withdrawal", func(t *testing.T) {
		hook.next <- func(send func() error) error {
			assert.NoError(t, send())
			assert.Equal(t, 2, used(t, observer, "c"))
			hook.next <- func(func() error) error { return io.EOF } // the first try to withdraw it
			return context.DeadlineExceeded
		}
		_, err := store.Reserve(t.Context(), req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Eventually(t, nothingIsLeft, time.Minute, 5*time.Millisecond)
		everyKeyExpires(t, client)
	})

	t.Run("the request arrives after its withdrawal", func(t *testing.T) {
		var arrive func() error
		withdrawn := make(chan struct{})
		hook.next <- func(send func() error) error {
			arrive = send
			hook.next <- func(withdraw func() error) error { defer close(withdrawn); return withdraw() }
			return context.DeadlineExceeded
		}
		_, err := store.Reserve(t.Context(), req)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		<-withdrawn
		require.ErrorContains(t, arrive(), "overtaken")
		assert.True(t, nothingIsLeft())
	})
}

func TestARetryKeepsValuesOnce(t *testing.T) {
	client := redistest.Start(t).LossyClient()
	store := newStore(t, client)
	admit(t, store, hourly("loads the script"))
	value := ratelimit.Hash{1}
	req := hourly("c")
	req.Values = []ratelimit.ValueSet{{
		Key: req.Charges[0].Key, Keep: []ratelimit.Hash{value}, Lookups: []ratelimit.Lookup{{Value: value, Expect: ratelimit.Absent}},
	}}
	client.LoseNextReply()
	admit(t, store, req) // run again, it would be refused
	require.NoError(t, store.Undo(t.Context(), req))
	admit(t, store, req)
	assert.Equal(t, 1, client.Lost())
}
