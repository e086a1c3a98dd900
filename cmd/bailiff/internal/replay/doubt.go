package replay

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
)

// A doubtingStore counts the calls that could be judged. It also knows the most
// that the others may have added, and notices when that could change an answer.
type doubtingStore struct {
	*ratelimit.Memory
	doubts map[string]doubt // by the name of an effect, for all callers together

	rules   []string // in force for the call being judged
	inDoubt bool
}

type doubt struct {
	amount float64
	latest time.Time
}

func (s *doubtingStore) begin(rules []string) { s.rules, s.inDoubt = rules, false }

func (s *doubtingStore) doubt(now time.Time, effects []effect) {
	for _, e := range effects {
		s.doubts[e.name] = doubt{s.doubts[e.name].amount + e.amount, now}
	}
}

// unknown returns the most that a counter may hold beyond what is counted.
func (s *doubtingStore) unknown(now time.Time, key ratelimit.Key) (amount float64) {
	family, _, _ := strings.Cut(key.Kind, "/")
	names := []string{family + "/" + key.Name}
	if family == "rate_limit" {
		names = s.rules
	}
	for _, name := range names {
		if d := s.doubts[name]; now.Sub(d.latest) <= key.Window.Length()*61/60 {
			amount += d.amount * float64(ratelimit.Unit)
		}
	}
	return amount
}

func (s *doubtingStore) Reserve(ctx context.Context, request ratelimit.Request) (bool, error) {
	ok, err := s.Memory.Reserve(ctx, request)
	if errors.Is(err, ratelimit.ErrFull) {
		s.inDoubt = true
	}
	for _, charge := range request.Charges {
		// A check that does not fit is made again, with the count that was found.
		most := float64(charge.Used+charge.Amount) + s.unknown(request.Now, charge.Key)
		s.inDoubt = s.inDoubt || charge.Fits() && charge.Max < ratelimit.MaxAmount && most > float64(charge.Max)
	}
	for _, set := range request.Values {
		missed := slices.ContainsFunc(set.Lookups, func(l ratelimit.Lookup) bool { return l.Found != ratelimit.Present })
		s.inDoubt = s.inDoubt || missed && s.unknown(request.Now, set.Key) > 0
	}
	return ok, err
}
