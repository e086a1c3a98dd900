package redisstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// The verdicts of reserve.lua, apart from a plain refusal.
const admitted, ownerFull, storeFull, setsFull = 'A', 'O', 'S', 'V'

// A reservation is a request, with what the server knows it by.
type reservation struct {
	*stored.Request
	sender     string
	serial, id int64
}

// Reserve implements [ratelimit.Store]. If no reply comes, the request is
// withdrawn in the background as soon as the server can be reached.
func (s *Store) Reserve(ctx context.Context, req ratelimit.Request) (bool, error) {
	if err := req.Validate(); err != nil {
		return false, err
	}
	if len(req.Charges)+len(req.Values) == 0 {
		return true, nil
	}
	if err := ctx.Err(); err != nil {
		return false, fmt.Errorf("redisstore: %w", err)
	}
	from := s.senders.Get().(*sender)
	from.serial++
	r := reservation{Request: stored.Copy(req), sender: from.name, serial: from.serial, id: tally.NewID()}
	in := invocation{request: s.encode(r), charges: r.Charges, sender: r.sender, withValues: len(r.Values) > 0}
	reply, err := s.run(ctx, reserveScript, in, r.replySize())
	if err != nil {
		if _, answered := errors.AsType[redis.Error](err); !answered && !r.DryRun {
			s.withdrawLater(r, len(in.request))
		}
		return false, err // and the sender is dropped, since its request may still be on its way
	}
	s.senders.Put(from)
	r.read(reply)
	r.Answer(req)
	switch reply[0] {
	case ownerFull:
		return false, s.caps.OwnerFull()
	case storeFull:
		return false, s.caps.StoreFull()
	case setsFull:
		return false, stored.ErrNoRoomForSet
	default:
		return reply[0] == admitted, nil
	}
}

// encode returns the request as reserve.lua reads it.
func (s *Store) encode(r reservation) []byte {
	now := r.Now
	if s.callerClock {
		now = r.Time()
	}
	data := appendNumbers(make([]byte, 0, 80+32*len(r.Charges)),
		s.clock(now), flag(r.DryRun), r.serial, r.id, int64(s.caps.InAll), int64(s.caps.PerOwner))
	data = append(data, stored.Owner(r.Owner)...)
	for i := range r.Charges {
		c := &r.Charges[i]
		// A double rounds only numbers far above MaxAmount, which stay above it.
		data = appendNumbers(data, c.Amount, c.Min, min(c.Max, ratelimit.MaxAmount))
		data = appendNumbers(data, encodeWindow(c.Key.Window))
	}
	if len(r.Values) > 0 {
		data = s.appendSets(data, r.Request)
	}
	return data
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func encodeWindow(w ratelimit.Window) int64 {
	switch w.Period() {
	case 0:
		return (w.Length() + time.Microsecond - 1).Microseconds()
	case ratelimit.Month:
		return 0
	default:
		return -w.Length().Microseconds()
	}
}

func (r reservation) replySize() int {
	size := 1 + 24*len(r.Charges)
	for i := range r.Values {
		size += setAnswerBytes + len(r.Values[i].Lookups) + len(r.Values[i].Keep)
	}
	return size
}

// read takes the answers from the reply of reserve.lua.
func (r reservation) read(reply string) {
	verdict, answers := reply[0], reply[1:]
	for i := range r.Charges {
		c := &r.Charges[i]
		c.Used = ratelimit.Amount(number(answers, 3*i))
		c.RetryAfter = time.Duration(number(answers, 3*i+1)) * time.Microsecond
		if c.Receipt = 0; verdict == admitted && !r.DryRun {
			c.Receipt = number(answers, 3*i+2)
		}
	}
	answers = answers[24*len(r.Charges):]
	for i := range r.Values {
		answers = readSet(answers, &r.Values[i])
	}
}
