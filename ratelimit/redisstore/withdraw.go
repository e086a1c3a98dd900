package redisstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/deadline"
)

const (
	// A withdrawal is tried at this pace, for this long.
	withdrawEvery, withdrawFor = 100 * time.Millisecond, 5 * time.Minute

	// maxWithdrawalBytes bounds the requests that wait, by their size as they
	// were sent. The earliest stay: during an outage, later ones never arrive.
	maxWithdrawalBytes = 4 << 20
)

// withdrawals are the reservations that got no reply, and may have been charged
// or be charged yet. A goroutine works through them while there are any.
type withdrawals struct {
	mu      sync.Mutex
	waiting []withdrawal
	bytes   int
}

type withdrawal struct {
	reservation
	bytes  int
	giveUp time.Time
}

func (s *Store) withdrawLater(r reservation, bytes int) {
	w := &s.withdrawals
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bytes > maxWithdrawalBytes {
		return
	}
	w.waiting, w.bytes = append(w.waiting, withdrawal{r, bytes, time.Now().Add(withdrawFor)}), w.bytes+bytes
	if len(w.waiting) == 1 {
		go s.withdrawFrom(w.waiting[0])
	}
}

// withdrawFrom withdraws the first that waits, and then all the others.
func (s *Store) withdrawFrom(first withdrawal) {
	for w, more := first, true; more; w, more = s.withdrawals.next() {
		once := s.keys.once()
		for ; time.Now().Before(w.giveUp); time.Sleep(withdrawEvery) {
			// Run turns a panic in one of the client's hooks into an error.
			_, err := deadline.Run(context.Background(), func() (bool, error) { return true, s.withdraw(w.reservation, once) })
			if err == nil || errors.Is(err, redis.ErrClosed) {
				break
			}
		}
	}
}

// next drops the first that waits, and returns the one after it.
func (w *withdrawals) next() (withdrawal, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.bytes -= w.waiting[0].bytes
	w.waiting[0] = withdrawal{}
	if w.waiting = w.waiting[1:]; len(w.waiting) == 0 {
		w.waiting = nil
		return withdrawal{}, false
	}
	return w.waiting[0], true
}

// withdraw undoes a reservation if it was charged, and otherwise keeps it from
// being charged. It can be repeated with the same once key.
func (s *Store) withdraw(r reservation, once string) error {
	ctx := context.Background()
	reply, err := s.eval(ctx, withdrawScript, invocation{request: appendNumbers(nil, s.clock(r.Now), r.serial, r.id), sender: r.sender})
	if err != nil || len(reply) != r.replySize() {
		return err
	}
	r.read(reply)
	return s.undo(ctx, r.Request.Request, once)
}
