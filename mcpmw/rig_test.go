package mcpmw_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
)

// A rig is a guard with a fake clock, whose records and reports are kept.
type rig struct {
	*mcpmw.Guard
	t     *testing.T
	clock *mcptest.Clock
	audit mcptest.Recorder

	mu       sync.Mutex
	reported []error
}

// denyingPolicy parses the given members, after "default": "deny".
func denyingPolicy(t *testing.T, members string) *policy.Policy {
	t.Helper()
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", ` + members + `}`))
	require.NoError(t, err)
	return p
}

func newRig(t *testing.T, members string, opts ...mcpmw.Option) *rig {
	t.Helper()
	r := &rig{t: t, clock: mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC))}
	own := []mcpmw.Option{mcpmw.WithClock(r.clock.Now), mcpmw.WithAudit(&r.audit), mcpmw.WithErrorHandler(func(err error) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.reported = append(r.reported, err)
	})}
	var err error
	r.Guard, err = mcpmw.New(denyingPolicy(t, members), append(own, opts...)...)
	require.NoError(t, err)
	return r
}

func aliceCalls(tool, arguments string) policy.Call {
	return policy.Call{Tool: tool, Arguments: []byte(arguments), Caller: policy.Caller{Grant: "alice"}}
}

func (r *rig) admits(call policy.Call, opts ...mcpmw.CallOption) *mcpmw.Ticket {
	r.t.Helper()
	ticket, err := r.Admit(r.t.Context(), call, opts...)
	require.NoError(r.t, err)
	return ticket
}

func (r *rig) runs(call policy.Call, opts ...mcpmw.CallOption) {
	r.t.Helper()
	r.admits(call, opts...).Done(r.t.Context(), mcpmw.Succeeded)
}

func (r *rig) refuses(code policy.Code, call policy.Call, opts ...mcpmw.CallOption) {
	r.t.Helper()
	_ = r.refusal(code, call, opts...)
}

// refusal is refuses for a test that looks into the violation.
func (r *rig) refusal(code policy.Code, call policy.Call, opts ...mcpmw.CallOption) *mcpmw.Violation {
	r.t.Helper()
	ticket, err := r.Admit(r.t.Context(), call, opts...)
	require.Nil(r.t, ticket)
	require.ErrorIs(r.t, err, mcpmw.ErrPolicyViolation)
	var violation *mcpmw.Violation
	require.ErrorAs(r.t, err, &violation)
	require.Equal(r.t, code, violation.Code, violation.Error())
	return violation
}

// race makes the same call n times at once, and counts those that are admitted.
func (r *rig) race(n int, call policy.Call, opts ...mcpmw.CallOption) int {
	var admitted atomic.Int64
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if ticket, err := r.Admit(r.t.Context(), call, opts...); err == nil {
				admitted.Add(1)
				ticket.Done(r.t.Context(), mcpmw.Succeeded)
			}
		})
	}
	wg.Wait()
	return int(admitted.Load())
}

func (r *rig) lastRecord() mcpmw.Record {
	records := r.audit.Records()
	return records[len(records)-1]
}

func (r *rig) reports() []error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.reported)
}

var errStoreDown = errors.New("the store is down")

// A remoteStore is a memory store that passes for a shared one, and can fail.
type remoteStore struct {
	*ratelimit.Memory
	trips atomic.Int64
	fault func(context.Context) error
}

func newRemoteStore(opts ...ratelimit.MemoryOption) *remoteStore {
	return &remoteStore{Memory: ratelimit.NewMemory(opts...)}
}

func (s *remoteStore) options(more ...mcpmw.Option) []mcpmw.Option {
	return append(more, mcpmw.WithStore(s), mcpmw.WithServerName("test"))
}

func (s *remoteStore) goDown() { s.fault = func(context.Context) error { return errStoreDown } }

func (s *remoteStore) trip(ctx context.Context) error {
	s.trips.Add(1)
	if s.fault != nil {
		return s.fault(ctx)
	}
	return ctx.Err()
}

func (s *remoteStore) Reserve(ctx context.Context, request ratelimit.Request) (bool, error) {
	if err := s.trip(ctx); err != nil {
		return false, err
	}
	return s.Memory.Reserve(ctx, request)
}

func (s *remoteStore) Refund(ctx context.Context, now time.Time, charges []ratelimit.Charge) error {
	if err := s.trip(ctx); err != nil {
		return err
	}
	return s.Memory.Refund(ctx, now, charges)
}
