package stored

import (
	"fmt"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/internal/kept"
)

// ErrNoRoomForSet is the error for a request whose sets of values do not fit.
var ErrNoRoomForSet = fmt.Errorf("%w: there is no room for another set of values", ratelimit.ErrFull)

// A Request is a copy of a caller's request, for work that may outlive the call.
// Its sets have no answers yet, and in Keep only what one request may keep.
type Request struct {
	ratelimit.Request
	Dropped []bool // for each set, whether values were left out of Keep
}

// Copy returns a copy of the request.
func Copy(req ratelimit.Request) *Request {
	r := &Request{Request: req, Dropped: make([]bool, len(req.Values))}
	r.Charges, r.Values = slices.Clone(req.Charges), make([]ratelimit.ValueSet, len(req.Values))
	allowance := kept.Allowance(ratelimit.MaxValuesPerRequest)
	for i, s := range req.Values {
		r.Values[i] = ratelimit.ValueSet{Key: s.Key, Lookups: slices.Clone(s.Lookups), Source: s.Source}
		r.Values[i].Keep, r.Dropped[i] = allowance.Take(s.Keep)
	}
	return r
}

// Adds reports whether the request, if it succeeds, adds to its i'th set.
func (r *Request) Adds(i int) bool {
	return len(r.Values[i].Keep) > 0 || r.Values[i].Source != "" || r.Dropped[i]
}

// Answer hands the answers back to the request that r is a copy of.
func (r *Request) Answer(req ratelimit.Request) {
	copy(req.Charges, r.Charges)
	for i, answered := range r.Values {
		asked := &req.Values[i]
		copy(asked.Lookups, answered.Lookups)
		answered.Lookups, answered.Keep = asked.Lookups, asked.Keep
		*asked = answered
	}
}

// Time returns the time of the request, for a store that takes it now.
func (r *Request) Time() time.Time {
	if r.Clock != nil {
		return r.Clock()
	}
	return r.Now
}
