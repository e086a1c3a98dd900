package redisstore_test

import (
	"crypto/rand"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
	"github.com/toolbailiff/bailiff/ratelimit/storetest"
)

func newStore(tb testing.TB, client redis.UniversalClient, opts ...redisstore.Option) *redisstore.Store {
	store, err := redisstore.New(client, opts...)
	require.NoError(tb, err)
	return store
}

// hourly returns a request for 1 of the 3 that a counter may hold in an hour.
func hourly(name string) ratelimit.Request {
	key := ratelimit.Key{Name: name, Window: ratelimit.Sliding(time.Hour)}
	return ratelimit.Request{Now: time.Now(), Charges: []ratelimit.Charge{{Key: key, Amount: 1, Max: 3}}}
}

func admit(t *testing.T, store ratelimit.Store, req ratelimit.Request) ratelimit.Charge {
	t.Helper()
	ok, err := store.Reserve(t.Context(), req)
	require.NoError(t, err)
	require.True(t, ok)
	return req.Charges[0]
}

func used(t *testing.T, store ratelimit.Store, name string) int {
	t.Helper()
	req := hourly(name)
	req.Charges[0].Amount = 0
	return int(admit(t, store, req).Used)
}

func TestConforms(t *testing.T) {
	t.Parallel()
	redistest.Each(t, func(t *testing.T, client redis.UniversalClient) {
		storetest.Run(t, func(t *testing.T, config storetest.Config) ratelimit.Store {
			return newStore(t, client, redisstore.WithPrefix(rand.Text()), redisstore.WithCallerClock(),
				redisstore.WithMaxCounters(config.MaxCounters), redisstore.WithMaxCountersPerOwner(config.MaxCountersPerOwner),
				redisstore.WithValueCaps(config.ValueCaps))
		})
		if node, ok := client.(*redis.Client); ok {
			everyKeyExpires(t, node)
		}
	})
}

func everyKeyExpires(t *testing.T, client *redis.Client) {
	keyspace, err := client.Info(t.Context(), "keyspace").Result()
	require.NoError(t, err)
	counts := regexp.MustCompile(`keys=(\d+),expires=(\d+)`).FindStringSubmatch(keyspace)
	require.NotNil(t, counts, keyspace)
	assert.Equal(t, counts[1], counts[2], "keys, and keys that expire")
}

func TestSkewedClocksGainNothing(t *testing.T) {
	server := redistest.Start(t)
	skews := []time.Duration{-48 * time.Hour, 0, 48 * time.Hour}
	for round, want := range []bool{true, false} {
		for _, skew := range skews {
			req := hourly("c")
			req.Now = req.Now.Add(skew)
			ok, err := newStore(t, server.Client()).Reserve(t.Context(), req)
			require.NoError(t, err)
			require.Equal(t, want, ok, "round %d, skew %v", round, skew)
			if !ok {
				assert.InDelta(t, time.Hour, req.Charges[0].RetryAfter, float64(time.Minute))
			}
		}
	}
	usage, err := newStore(t, server.Client()).Usage(t.Context(), time.Now().Add(48*time.Hour))
	require.NoError(t, err)
	require.Len(t, usage, 1)
	assert.WithinDuration(t, time.Now().Add(time.Hour), usage[0].Expires, time.Minute)
}

// The script has its own calendar arithmetic, since it reads the server's clock.
func TestEveryMonthEndsAsInGo(t *testing.T) {
	store := newStore(t, redistest.Start(t).Client(), redisstore.WithCallerClock())
	month := ratelimit.Calendar(ratelimit.Month)
	for _, years := range [][2]int{{1970, 1973}, {1999, 2001}, {2027, 2037}, {2095, 2106}, {2195, 2200}} {
		for first := time.Date(years[0], 1, 1, 0, 0, 0, 0, time.UTC); first.Year() < years[1]; first = first.AddDate(0, 1, 0) {
			end := first.AddDate(0, 1, 0)
			for _, now := range []time.Time{first, end.Add(-time.Microsecond)} {
				req := ratelimit.Request{Now: now, Charges: []ratelimit.Charge{{Key: ratelimit.Key{Name: now.String(), Window: month}, Amount: 1, Max: 1}}}
				admit(t, store, req)
				_, err := store.Reserve(t.Context(), req)
				require.NoError(t, err)
				require.Equal(t, end.Sub(now), req.Charges[0].RetryAfter, now)
			}
		}
	}
}

const hash = "{bailiff}:c:all"

func TestKeysOutliveTheirCharges(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	weekly := hourly("w")
	weekly.Charges[0].Key.Window = ratelimit.Sliding(7 * 24 * time.Hour)
	for _, req := range []ratelimit.Request{hourly("c"), weekly, hourly("d")} {
		charge := admit(t, store, req)
		require.NoError(t, store.Refund(t.Context(), time.Now(), []ratelimit.Charge{charge}))
	}
	for _, name := range []string{"all", "live", "owners", "senders"} {
		assert.InDelta(t, 9*24*time.Hour, client.PTTL(t.Context(), "{bailiff}:c:"+name).Val(), float64(time.Minute), name)
	}
	everyKeyExpires(t, client)
}

func TestWhatHasExpiredIsFreedByAnyLaterCall(t *testing.T) {
	client := redistest.Start(t).Client()
	monthly := hourly("kept")
	monthly.Charges[0].Key.Window = ratelimit.Sliding(30 * 24 * time.Hour)
	for _, req := range []ratelimit.Request{monthly, hourly("a"), hourly("b")} {
		admit(t, newStore(t, client, redisstore.WithCallerClock()), req)
	}
	require.EqualValues(t, 1+3*2+3, client.HLen(t.Context(), hash).Val(), "meta, the counters and the senders")

	monthly.Now = monthly.Now.Add(2 * time.Hour)
	admit(t, newStore(t, client, redisstore.WithCallerClock()), monthly)
	assert.EqualValues(t, 1+2+1, client.HLen(t.Context(), hash).Val())
	assert.EqualValues(t, 1, client.ZCard(t.Context(), "{bailiff}:c:senders").Val())
}

// One request sweeps only so much, so a counter can begin anew while the sorted
// set still lists it as expired under its former owner.
func TestASweepSparesACounterThatBeganAnew(t *testing.T) {
	store := newStore(t, redistest.Start(t).Client(), redisstore.WithCallerClock())
	start := time.Now()
	at := func(minutes time.Duration, owner string, req ratelimit.Request) ratelimit.Charge {
		req.Now, req.Owner = start.Add(minutes*time.Minute), owner
		return admit(t, store, req)
	}
	var crowd ratelimit.Request
	for i := range 200 {
		crowd.Charges = append(crowd.Charges, hourly(strconv.Itoa(i)).Charges...)
	}
	at(0, "ada", crowd)
	at(1, "ada", hourly("shared"))

	at(120, "bob", hourly("shared"))
	at(121, "bob", hourly("another"))
	assert.EqualValues(t, 1, at(122, "bob", hourly("shared")).Used)
}

func TestCountsSurviveAFailover(t *testing.T) {
	t.Parallel()
	servers := redistest.StartSentinel(t)
	store := newStore(t, servers.Client())
	admit(t, store, hourly("c"))
	servers.Failover()
	check := hourly("c")
	check.DryRun = true
	require.Eventually(t, func() bool {
		_, err := store.Reserve(t.Context(), check)
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	assert.EqualValues(t, 1, admit(t, store, hourly("c")).Used)
}

func TestAFullServerRefuses(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	admit(t, store, hourly("c"))
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	_, err := store.Reserve(t.Context(), hourly("c"))
	require.ErrorContains(t, err, "OOM")
	require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "0").Err())
	assert.Equal(t, 1, used(t, store, "c"))
}

func TestManyCountersAreListedAndSwept(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client, redisstore.WithCallerClock(), redisstore.WithMaxCountersPerOwner(1000))
	fill := func(now time.Time, name string) {
		req := ratelimit.Request{Now: now}
		for i := range 1000 {
			req.Charges = append(req.Charges, hourly(name+strconv.Itoa(i)).Charges...)
		}
		admit(t, store, req)
		usage, err := store.Usage(t.Context(), now)
		require.NoError(t, err)
		assert.Len(t, usage, 1000)
		assert.EqualValues(t, 1000, client.ZCard(t.Context(), "{bailiff}:c:live").Val())
	}
	fill(time.Now(), "old")
	fill(time.Now().Add(2*time.Hour), "new")
}

func TestDataThatCannotBeReadRefuses(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	req := hourly("fine")
	req.Charges = append(req.Charges, hourly("c").Charges...)

	require.NoError(t, client.HSet(t.Context(), hash, "||||c||1h", "7").Err())
	_, err := store.Reserve(t.Context(), req)
	require.ErrorContains(t, err, "corrupt")
	assert.Zero(t, used(t, store, "fine"))
	require.NoError(t, store.Reset(t.Context(), req.Charges[1].Key), "a reset mends it")
	admit(t, store, req)

	require.NoError(t, client.HDel(t.Context(), hash, "||||c||1h rest").Err())
	_, err = store.Usage(t.Context(), time.Now())
	require.ErrorContains(t, err, "corrupt")

	require.NoError(t, client.HSet(t.Context(), hash, "meta", "\x02 whatever comes next").Err())
	_, err = store.Reserve(t.Context(), req)
	require.ErrorContains(t, err, "layout other than version 1")
}

func TestARefundPassesOverACorruptCounter(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	req := hourly("no rest")
	for _, name := range []string{"bad header", "bad rest", "fine"} {
		req.Charges = append(req.Charges, hourly(name).Charges...)
	}
	admit(t, store, req)
	require.NoError(t, client.HDel(t.Context(), hash, "||||no%20rest||1h rest").Err())
	require.NoError(t, client.HSet(t.Context(), hash, "||||bad%20header||1h", "7", "||||bad%20rest||1h rest", "7").Err())
	before := client.HGetAll(t.Context(), hash).Val()

	require.NoError(t, store.Refund(t.Context(), time.Now(), req.Charges))
	assert.Zero(t, used(t, store, "fine"))
	after := client.HGetAll(t.Context(), hash).Val()
	delete(before, "||||fine||1h")
	delete(after, "||||fine||1h")
	assert.Equal(t, before, after)
}

// If the owners' counts outlived the list of live counters, nothing would ever lower them.
func TestTheKeysExpireTogether(t *testing.T) {
	client := redistest.Start(t).Client()
	store := newStore(t, client)
	for i := range 1000 {
		admit(t, store, hourly(strconv.Itoa(i)))
		end := client.PExpireTime(t.Context(), hash).Val()
		for _, name := range []string{"live", "owners", "senders"} {
			require.Equal(t, end, client.PExpireTime(t.Context(), "{bailiff}:c:"+name).Val(), name)
		}
	}
}

func TestNewRefuses(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:0"}) // never used
	defer client.Close()
	for _, prefix := range []string{"", "{a}", "}"} {
		_, err := redisstore.New(client, redisstore.WithPrefix(prefix))
		assert.ErrorContains(t, err, "prefix")
	}
	_, err := redisstore.New(nil)
	assert.ErrorContains(t, err, "nil")
	_, err = redisstore.New(new(redis.Ring))
	assert.ErrorContains(t, err, "Ring")
}
