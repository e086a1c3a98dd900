package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

var soakDays = flag.Int("soak", 3, "how many days of the fake clock lie between TestSoak's first and last measurements")

const (
	soakLimit   = 12 // payments a day, which the workers overshoot
	soakWorkers = 4
	soakCalls   = 3 // by each worker a day

	soakHang = `{"hang":true}`
	soakPay  = `"pay":{"validate_args":true,"limits":[{"counter":"n","max":12,"window":"day","align":"calendar","scope":"server","refund":"on_error"}]}`
)

// soakNoLeaks gives a loaded machine longer than goleak's own patience.
func soakNoLeaks(t *testing.T, before goleak.Option) {
	t.Helper()
	for deadline := time.Now().Add(Patience); goleak.Find(before) != nil && time.Now().Before(deadline); {
		runtime.Gosched()
	}
	goleak.VerifyNone(t, before)
}

func soakHeap() int64 {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// A soak is a server whose payments hang on request and fail when they are
// cancelled, so that a wrong refund shows as a payment over the limit.
type soak struct {
	*Server
	policies [2]*policy.Policy
	reloads  atomic.Int64

	paid, settled atomic.Int64
	hanging       chan chan struct{} // A hanging payment sends the channel that releases it.
}

func (s *soak) Audit(_ context.Context, r mcpmw.Record) error {
	if r.Allowed && r.Tool == "pay" {
		s.settled.Add(1)
	}
	return nil
}

func (s *soak) pay(ctx context.Context, call Call) (Result, error) {
	s.paid.Add(1)
	if string(call.Arguments) != soakHang {
		return Result{Text: "paid"}, nil
	}
	release := make(chan struct{})
	s.hanging <- release
	select {
	case <-ctx.Done():
		return Result{IsError: true}, nil
	case <-release:
		return Result{Text: "paid"}, nil
	}
}

func (s *soak) reload() { s.Guard.SetPolicy(s.policies[s.reloads.Add(1)%2]) }

func (s *soak) awaitHanging(t *testing.T) (release chan struct{}) {
	select {
	case release = <-s.hanging:
	case <-time.After(Patience):
		t.Fatal("the payment did not start")
	}
	return release
}

// drop closes a connection in the middle of a payment.
func (s *soak) drop(t *testing.T, caller policy.Caller) {
	raw := s.Raw(caller)
	call := raw.Request("tools/call", `"name":"pay","arguments":`+soakHang)
	if s.Transport == Stdio {
		raw.Send(call)
		defer close(s.awaitHanging(t))
		require.NoError(t, errors.Join(raw.from.Close(), raw.to.Close()))
		return
	}
	do := func(r *http.Request) {
		if response, err := raw.http.Do(r); err == nil {
			_, _ = io.Copy(io.Discard, response.Body)
			_ = response.Body.Close()
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var sending sync.WaitGroup
	sending.Go(func() { do(raw.NewPost(ctx, call)) })
	release := s.awaitHanging(t)
	cancel()
	sending.Wait()
	close(release)

	farewell := raw.NewPost(t.Context(), "") // Or else the SDK keeps the session.
	farewell.Method = http.MethodDelete
	do(farewell)
}

// cancel cancels several payments at once.
func (s *soak) cancel(t *testing.T, caller policy.Caller) {
	client := s.Connect(ClientConfig{Caller: caller})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var workers sync.WaitGroup
	for range soakWorkers {
		workers.Go(func() { client.Send(ctx, &mcp.CallToolParams{Name: "pay", Arguments: json.RawMessage(soakHang)}) })
		defer close(s.awaitHanging(t))
		s.reload()
	}
	cancel()
	workers.Wait()
}

// spend pays past the limit while the policy keeps changing.
func (s *soak) spend(t *testing.T, caller policy.Caller) {
	client := s.Connect(ClientConfig{Caller: caller, ListChanged: func() {}})
	// The server's list changes too. That empties the catalogue, which would
	// otherwise fill up to its bound of one entry for each of 1,024 sessions.
	s.AddTool(Tool{Name: "echo"})
	var workers sync.WaitGroup
	for range soakWorkers {
		workers.Go(func() {
			for range soakCalls {
				reply := client.Call("pay", `{}`)
				assert.True(t, reply.OK() || reply.Code == policy.RateLimited, "%+v", reply)
				assert.Equal(t, policy.NotListed, client.Call("wipe", `{}`).Code)
			}
			s.reload()
		})
	}
	assert.NotContains(t, client.List(), "wipe")
	workers.Wait()
}

// day runs as a subtest, whose end closes its connections.
func (s *soak) day(t *testing.T) {
	s.tb = t
	caller, before := policy.Caller{Grant: "alice"}, s.paid.Load()
	s.drop(t, caller)
	s.cancel(t, caller)
	require.Eventually(t, func() bool { return s.settled.Load() == s.paid.Load() }, Patience, time.Millisecond)
	s.spend(t, caller)
	assert.EqualValues(t, soakLimit, s.paid.Load()-before)
}

// fillCatalogue opens as many sessions as a catalogue remembers, so that each
// further one must take the place of another.
func (s *soak) fillCatalogue(t *testing.T) {
	const remembered = 1024
	s.tb = t
	for range remembered {
		raw := s.Raw(policy.Caller{Grant: "alice"})
		raw.Send(raw.Request("tools/call", `"name":"pay","arguments":{}`))
	}
}

// TestSoak measures the heap once at the end of every day, and compares the
// lowest of the first three days with the lowest of the last three: a timer may
// hold a closed connection's buffers for a moment, but a leak raises the floor.
// The allowance is the same however long it runs, so a longer run finds a
// smaller leak: go test ./internal/test/e2e -run Soak -soak 300
func TestSoak(t *testing.T) {
	const window, allowance = 3, 64 << 10
	Each(t, func(t *testing.T, stack Stack) {
		clock := mcptest.NewClock(time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC))
		s := &soak{hanging: make(chan chan struct{}, soakWorkers)}
		texts := [2]string{
			`{"version":"1","default":"deny","list":"callable","tools":{` + soakPay + `}}`,
			`{"version":"1","default":"allow","hide":["wipe"],"tools":{"echo":{},` + soakPay + `}}`,
		}
		s.policies = [2]*policy.Policy{Parse(t, texts[0]), Parse(t, texts[1])}
		s.Server = Start(t, stack, Config{
			Policy: texts[0], Forget: true, Tools: append(Tools("echo", "wipe"), Tool{Name: "pay", Handle: s.pay}),
			Options: []mcpmw.Option{mcpmw.WithClock(clock.Now), mcpmw.WithAudit(s)},
		})
		idle := goleak.IgnoreCurrent()
		spendDay := func(day func(*testing.T)) (heap int64) {
			require.True(t, t.Run("day", day))
			clock.Advance(24 * time.Hour)
			if s.http != nil {
				s.http.CloseIdleConnections()
			}
			soakNoLeaks(t, idle)
			s.callers = nil // The harness's tokens.
			return soakHeap()
		}
		if stack == (Stack{InSDK, MCPGo, HTTP, Legacy}) { // It has sessions, and mcp-go tells of no change to its list.
			spendDay(s.fillCatalogue)
		}
		spendDay(s.day) // Fills what is made on first use.

		heaps := make([]int64, window+*soakDays+window)
		for i := range heaps {
			heaps[i] = spendDay(s.day)
		}
		growth := slices.Min(heaps[len(heaps)-window:]) - slices.Min(heaps[:window])
		t.Logf("the heap grew by %d bytes in %d days", growth, window+*soakDays)
		assert.Less(t, growth, int64(allowance), "the heap at the end of each day: %d", heaps)
	})
}
