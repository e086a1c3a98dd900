package mcpmw_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

func TestOneGrantCannotTakeEveryTurnAtTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var server sync.Mutex
		var busyUntil time.Time
		store := newRemoteStore()
		store.fault = func(ctx context.Context) error { // It serves twenty requests a second, in order.
			server.Lock()
			if busyUntil.Before(time.Now()) {
				busyUntil = time.Now()
			}
			busyUntil = busyUntil.Add(50 * time.Millisecond)
			wait := time.Until(busyUntil)
			server.Unlock()
			time.Sleep(wait)
			return ctx.Err()
		}
		r := newRig(t, storeUsers, store.options(mcpmw.WithBudget(mcpmw.Budget{StoreCharges: 8}), mcpmw.WithLimitsFailOpen())...)
		noisy := make(chan int)
		go func() { noisy <- r.race(100, aliceCalls("limited", "")) }()
		synctest.Wait()

		started := time.Now()
		r.runs(policy.Call{Tool: "limited", Caller: policy.Caller{Grant: "quiet"}})
		assert.Equal(t, 250*time.Millisecond, time.Since(started))

		admitted := <-noisy
		assert.Less(t, admitted, 100)
		assert.EqualValues(t, admitted+1, store.trips.Load())
		for _, record := range r.audit.Records() {
			assert.False(t, record.FailedOpen)
			assert.True(t, record.Allowed || record.Code == policy.RateLimited, record.Code)
		}
	})
}

func TestACallThatGivesUpAtTheStoreIsNotCharged(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	store := newRemoteStore()
	store.fault = func(context.Context) error {
		giveUp()
		return nil
	}
	r := newRig(t, echoOnce, mcpmw.WithStore(heedlessStore{store}), mcpmw.WithServerName("test"))
	_, err := r.Admit(ctx, aliceCalls("echo", ""))
	require.ErrorIs(t, err, context.Canceled)
	r.runs(aliceCalls("echo", ""))
}

// A heedlessStore takes a charge even if its caller has left.
type heedlessStore struct{ ratelimit.Store }

func (s heedlessStore) Reserve(ctx context.Context, request ratelimit.Request) (bool, error) {
	return s.Store.Reserve(context.WithoutCancel(ctx), request)
}

// slowRule takes seconds over slowArguments.
const slowRule = `"deny_if": [{"conditions": [{"path": "args.x", "op": "regex", "value": "[A-Za-z0-9+/]{1000}={0,2}\\s"}]}]`

var slowArguments = `{"x":"` + strings.Repeat("A", 4<<20-10) + `"}`

func TestAThrottledCallIsRefusedBeforeItsCostlyCheck(t *testing.T) {
	r := newRig(t, `"tools": {"scan": {"throttle": {"per_second": 0.001, "burst": 1}, `+slowRule+`}}`,
		mcpmw.WithBudget(mcpmw.Budget{CheckTime: time.Nanosecond}))
	assert.Contains(t, r.refusal(policy.InvalidCall, aliceCalls("scan", slowArguments)).Reason, "too long to check")
	assert.Equal(t, "/tools/scan/throttle", r.refusal(policy.RateLimited, aliceCalls("scan", slowArguments)).Rule)
}

func TestACostlyCheckEndsWhenItsCallerLeaves(t *testing.T) {
	r := newRig(t, `"tools": {"scan": {`+slowRule+`}}`, mcpmw.WithBudget(mcpmw.Budget{CheckTime: time.Hour}))
	ctx, leave := context.WithCancel(t.Context())
	leave()
	_, err := r.Admit(ctx, aliceCalls("scan", slowArguments))
	assert.ErrorIs(t, err, context.Canceled)
}

func ExampleWithBudget() {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow"}`))
	if err != nil {
		log.Fatal(err)
	}
	guard, err := mcpmw.New(p, mcpmw.WithBudget(mcpmw.Budget{Bytes: 1 << 30, Checks: 16}))
	fmt.Println(guard != nil, err)
	// Output: true <nil>
}

func TestCrowdingTheStoreKeepsNoSuccessOutOfTheHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newRemoteStore()
		r := newRig(t, storeUsers, store.options(mcpmw.WithBudget(mcpmw.Budget{StoreCharges: 2}))...)
		ticket := r.admits(aliceCalls("test", ""))
		store.fault = func(context.Context) error {
			time.Sleep(1500 * time.Millisecond)
			return nil
		}
		go r.race(10, aliceCalls("limited", ""))
		synctest.Wait()

		ticket.Done(t.Context(), mcpmw.Succeeded)
		r.runs(aliceCalls("deploy", ""))
	})
}

// A stalledStore takes its time before it looks at a request.
type stalledStore struct {
	ratelimit.Store
	stall func()
}

func (s *stalledStore) Reserve(ctx context.Context, request ratelimit.Request) (bool, error) {
	s.stall()
	return s.Store.Reserve(ctx, request)
}

func TestAChargeIsDatedAfterTheStoresStall(t *testing.T) {
	store := &stalledStore{Store: ratelimit.NewMemory()}
	r := newRig(t, `"tools": {"echo": {"rate_limit": {"max": 1, "window": 1}}}`, mcpmw.WithStore(store), mcpmw.WithServerName("test"))
	store.stall = func() { r.clock.Advance(1400 * time.Millisecond) }
	r.runs(aliceCalls("echo", ""))
	store.stall = func() {}
	r.refuses(policy.RateLimited, aliceCalls("echo", ""))
}

func TestACostlyCallIsExplainedToItsEnd(t *testing.T) {
	guard, err := mcpmw.New(denyingPolicy(t, `"tools": {"t": {"require": [{"conditions": [{"path": "args.n[*]", "op": "lte", "value": 5}]}]}}`))
	require.NoError(t, err)
	explanation := guard.Explain(t.Context(), aliceCalls("t", `{"n": [`+strings.Repeat("1,", 200_000)+`1]}`))
	assert.True(t, explanation.Decision.Allowed(), explanation.Decision.Reason)
}
