package redisstore

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/stored"
	"github.com/toolbailiff/bailiff/ratelimit/internal/tally"
)

// setAnswerBytes is the size of a set's part of a reply, without its lookups and values.
const setAnswerBytes = 32 + ratelimit.MaxSourceBytes

// appendSets appends a reservation's sets as values.lua reads them.
func (s *Store) appendSets(data []byte, r *stored.Request) []byte {
	caps := s.valueCaps
	data = appendNumbers(data, caps.Values, caps.ValuesPerOwner, caps.Sets, caps.SetsPerOwner, len(r.Values))
	for i := range r.Values {
		set := &r.Values[i]
		data = appendText(appendText(data, stored.Key(&set.Key)), set.Source)
		data = appendNumbers(data, encodeWindow(set.Key.Window), tally.NewID(), flag(r.Adds(i)), flag(r.Dropped[i]))
		data = appendLength(data, len(set.Lookups)*(len(ratelimit.Hash{})+1))
		for _, l := range set.Lookups {
			data = append(append(data, l.Value[:]...), byte(l.Expect))
		}
		data = appendHashes(data, set.Keep)
	}
	return data
}

// readSet takes a set's answers from the start of a reply, and returns the rest.
func readSet(reply string, set *ratelimit.ValueSet) (rest string) {
	set.Receipt, set.Expires, set.LastKept = number(reply, 0), timeAt(reply, 1), timeAt(reply, 2)
	set.LastSource, rest = reply[32:][:number(reply, 3)], reply[setAnswerBytes:]
	for i := range set.Lookups {
		set.Lookups[i].Found = ratelimit.Presence(rest[i])
	}
	rest, set.Kept = rest[len(set.Lookups):], nil
	for i, hash := range set.Keep {
		if rest[i] != 0 {
			set.Kept = append(set.Kept, hash)
		}
	}
	return rest[len(set.Keep):]
}

// appendKept appends what a set has kept, for values.lua to undo.
func appendKept(data []byte, set *ratelimit.ValueSet) []byte {
	return appendHashes(appendNumbers(data, set.Receipt, set.Expires.UnixMicro()), set.Kept)
}

func appendLength(data []byte, n int) []byte { return binary.BigEndian.AppendUint32(data, uint32(n)) }

func appendText(data []byte, text string) []byte {
	return append(appendLength(data, len(text)), text...)
}

func appendHashes(data []byte, hashes []ratelimit.Hash) []byte {
	data = appendLength(data, len(hashes)*len(ratelimit.Hash{}))
	for _, hash := range hashes {
		data = append(data, hash[:]...)
	}
	return data
}

// timeAt returns the i'th number of a reply as a time, which is zero for 0.
func timeAt(reply string, i int) time.Time {
	if micros := number(reply, i); micros != 0 {
		return time.UnixMicro(micros).UTC()
	}
	return time.Time{}
}

// ValueUsage implements [ratelimit.ValueStore]. It reads a page at a time, so
// that charges do not wait for it.
func (s *Store) ValueUsage(ctx context.Context, now time.Time) (list []ratelimit.ValueUsage, err error) {
	err = s.eachPage(ctx, s.keys.sets, 0, func(page []ratelimit.Charge) error {
		in := invocation{request: appendNumbers(nil, s.clock(now)), charges: page, withValues: true}
		reply, err := s.run(ctx, valueUsageScript, in, 24*len(page))
		for i := 0; i < len(page) && err == nil; i++ {
			u := ratelimit.ValueUsage{
				Key: page[i].Key, Values: int(number(reply, 3*i)), Expires: timeAt(reply, 3*i+1), DroppedUntil: timeAt(reply, 3*i+2),
			}
			if u.Values > 0 || !u.DroppedUntil.IsZero() {
				list = append(list, u)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return list, nil
}
