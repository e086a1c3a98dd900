package redisqueue_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/queuetest"
	"github.com/toolbailiff/bailiff/mcpmw/approval/redisqueue"
)

const expiriesKey, dataKey = "{bailiff}:a1:expiries", "{bailiff}:a1:data"

var yes = approval.Verdict{Approved: true, By: "ada"}

func queueOn(t *testing.T, client redis.UniversalClient, options ...approval.Option) *approval.Queue {
	t.Helper()
	store, err := redisqueue.New(client)
	require.NoError(t, err)
	return approval.NewQueue(append(options, approval.WithStore(store))...)
}

func submit(t *testing.T, q *approval.Queue, digest string) approval.Request {
	t.Helper()
	r, err := q.Submit(t.Context(), approval.Request{Grant: "ci", Tool: "pay", Digest: digest})
	require.NoError(t, err)
	return r
}

func list(t *testing.T, q *approval.Queue) []approval.Request {
	t.Helper()
	requests, err := q.List(t.Context())
	require.NoError(t, err)
	return requests
}

func readSample(t *testing.T, name string, into any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(testenv.Sample(t, name), into))
}

func TestConforms(t *testing.T) {
	redistest.Each(t, func(t *testing.T, client redis.UniversalClient) {
		queuetest.Run(t, func(t *testing.T) approval.Store {
			store, err := redisqueue.New(client, redisqueue.WithPrefix(t.Name()))
			require.NoError(t, err)
			return store
		})
	})
}

func TestNewChecksItsArguments(t *testing.T) {
	_, err := redisqueue.New(nil)
	require.ErrorContains(t, err, "client is nil")
	for _, prefix := range []string{"", "}", "a{b"} {
		_, err := redisqueue.New(new(redis.Client), redisqueue.WithPrefix(prefix))
		assert.ErrorContains(t, err, "empty or has a brace")
	}
}

func startWithSample(t *testing.T, name string) redis.UniversalClient {
	t.Helper()
	client := redistest.Start(t).Client()
	var commands [][]any
	readSample(t, name, &commands)
	for _, command := range commands {
		require.NoError(t, client.Do(t.Context(), command...).Err())
	}
	return client
}

func TestOpensTheFrozenDecisions(t *testing.T) {
	var want []approval.Decision
	readSample(t, "decisions-v1.json", &want)
	q := queueOn(t, startWithSample(t, "decisions-v1.redis.json"), approval.WithClock(func() time.Time { return want[0].Decided.Add(time.Hour) }))

	got, err := q.Decisions(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestOpensTheFrozenSample(t *testing.T) {
	client := startWithSample(t, "approvals-v1.redis.json")
	var want []approval.Request
	readSample(t, "approvals-v1.json", &want)
	q := queueOn(t, client, approval.WithClock(func() time.Time { return want[2].Created }),
		approval.WithBounds(approval.Bounds{Grant: approval.Quota{Requests: 1}}))

	assert.Equal(t, want, list(t, q))
	retry := submit(t, q, want[0].Digest)
	assert.Equal(t, want[0], retry)
	retry.Digest = "another"
	_, err := q.Submit(t.Context(), retry)
	require.ErrorIs(t, err, approval.ErrFull)
	for _, r := range want {
		require.NoError(t, q.Remove(t.Context(), r.ID))
	}
	assert.Empty(t, client.Keys(t.Context(), "*").Val())
}

func TestEveryKeyExpiresWithItsLastRequest(t *testing.T) {
	client, now := redistest.Start(t).Client(), time.Now()
	q := queueOn(t, client, approval.WithClock(func() time.Time { return now }),
		approval.WithLifetimes(approval.Lifetimes{Denied: 3 * time.Hour}))
	lasts := func(want time.Duration) {
		t.Helper()
		keys := client.Keys(t.Context(), "*:a1:*").Val()
		require.ElementsMatch(t, []string{expiriesKey, dataKey}, keys)
		for _, key := range keys {
			assert.InDelta(t, want.Minutes(), client.PTTL(t.Context(), key).Val().Minutes(), 5, key)
		}
	}
	a, b := submit(t, q, "a"), submit(t, q, "b")
	_, err := q.Decide(t.Context(), a.ID, yes)
	require.NoError(t, err)
	lasts(time.Hour)
	_, err = q.Decide(t.Context(), b.ID, approval.Verdict{By: "ada"})
	require.NoError(t, err)
	lasts(3 * time.Hour)
	decisionKeys := []string{"{bailiff}:d1:ages", "{bailiff}:d1:data"}
	for _, key := range decisionKeys {
		assert.InDelta(t, 3+7*24, client.PTTL(t.Context(), key).Val().Hours(), 0.1, key)
	}

	now = now.Add(3 * time.Hour)
	require.NoError(t, q.Remove(t.Context(), submit(t, q, "c").ID))
	assert.ElementsMatch(t, decisionKeys, client.Keys(t.Context(), "*").Val(), "expired and removed requests leave only decisions")
}

func TestACommandSentTwiceCountsOnce(t *testing.T) {
	client := redistest.Start(t).LossyClient()
	q := queueOn(t, client.Client, approval.WithBounds(approval.Bounds{Grant: approval.Quota{Requests: 2}}))

	client.LoseNextReply()
	a := submit(t, q, "a")
	b := submit(t, q, "b")
	client.LoseNextReply()
	decided, err := q.Decide(t.Context(), a.ID, yes)
	require.NoError(t, err)
	assert.Equal(t, yes, decided.Verdict)
	client.LoseNextReply()
	require.NoError(t, q.Remove(t.Context(), a.ID))
	require.Equal(t, 3, client.Lost())

	assert.ElementsMatch(t, []approval.Request{b, submit(t, q, "c")}, list(t, q))
	_, err = q.Submit(t.Context(), approval.Request{Grant: "ci", Digest: "d"})
	assert.ErrorIs(t, err, approval.ErrFull)
}

func TestOutagesFailInTimeAndPass(t *testing.T) {
	server := redistest.Start(t, redistest.Durable)
	client := server.Client()
	q, hasty := queueOn(t, client), queueOn(t, client, approval.WithStoreTimeout(50*time.Millisecond))
	want := []approval.Request{submit(t, q, "a")}

	require.NoError(t, client.ScriptFlush(t.Context()).Err())
	assert.Equal(t, want, list(t, q))

	resume := server.Stall()
	_, err := hasty.List(t.Context())
	require.ErrorIs(t, err, context.DeadlineExceeded)
	resume()
	assert.Equal(t, want, list(t, q))

	server.Stop()
	_, err = hasty.Decide(t.Context(), want[0].ID, yes)
	require.ErrorContains(t, err, "redisqueue: ")
	server.Restart()
	assert.Equal(t, want, list(t, q))
}

func TestAnEvictedKeyEmptiesTheQueue(t *testing.T) {
	client := redistest.Start(t).Client()
	q := queueOn(t, client, approval.WithBounds(approval.Bounds{Grant: approval.Quota{Requests: 1}}))
	for _, key := range []string{expiriesKey, dataKey} {
		lost := submit(t, q, "a")
		require.NoError(t, client.Del(t.Context(), key).Err())
		again := submit(t, q, "a")
		assert.NotEqual(t, lost.ID, again.ID)
		assert.Equal(t, []approval.Request{again}, list(t, q))
	}
}

func TestADamagedRequestIsAnError(t *testing.T) {
	client := redistest.Start(t).Client()
	q := queueOn(t, client)
	id := submit(t, q, "a").ID
	require.NoError(t, client.HSet(t.Context(), dataKey, "request:"+id+":status", "granted").Err())
	_, err := q.Get(t.Context(), id)
	assert.ErrorContains(t, err, `damaged at request "`+id)
}
