package ratelimit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// The bounds on remembered values that hold in every store.
const (
	// MaxValuesPerRequest is how many distinct values one request keeps, in all
	// its sets together. Those that come after them are dropped.
	MaxValuesPerRequest = 1_000

	// MaxValuesPerSet is how many values a set holds. More are dropped.
	MaxValuesPerSet = 10_000

	// MaxLookups is how many lookups a request may have.
	MaxLookups = 10_000

	// MaxSourceBytes is the longest that [ValueSet.Source] may be.
	MaxSourceBytes = 256
)

// ErrNoValues reports that a request has values, and its store keeps none.
var ErrNoValues = errors.New("ratelimit: the store cannot remember values")

// A ValueStore is a [Store] whose Reserve also heeds [Request.Values]: it
// succeeds only if every lookup holds as well, and keeps the values in the same
// transaction as it makes the charges. If it is an [Inspector], Reset empties
// the key's set along with its counter.
//
// A wrapper around one of this module's stores should embed this interface. If it
// embeds only [Store], calls that need values are refused.
type ValueStore interface {
	Store

	// Undo gives back all that a successful Reserve took: the charges, as Refund
	// does, and the values, unless another request has kept them too. It takes
	// the request as Reserve left it. Undo nothing twice.
	Undo(ctx context.Context, req Request) error

	// ValueUsage lists the sets that hold or have dropped a value, in no
	// particular order.
	ValueUsage(ctx context.Context, now time.Time) ([]ValueUsage, error)
}

// Reserve calls store.Reserve, for a request that may have values and a store that
// may not be a [ValueStore]. If the store would ignore the values, it fails with
// [ErrNoValues] and leaves nothing charged.
func Reserve(ctx context.Context, store Store, req Request) (ok bool, err error) {
	if _, keepsValues := store.(ValueStore); !keepsValues && len(req.Values) > 0 {
		return false, ErrNoValues
	}
	for i := range req.Values {
		req.Values[i].clearAnswers()
	}
	ok, err = store.Reserve(ctx, req)
	// A store that embeds a ValueStore has its methods, but may pass on only the charges.
	if ok && err == nil && slices.ContainsFunc(req.Values, func(s ValueSet) bool { return s.ignored(req.DryRun) }) {
		return false, errors.Join(ErrNoValues, store.Refund(ctx, req.Now, req.Charges))
	}
	return ok, err
}

// A Hash stands for a value, which a store never sees: use the SHA-256 of its text.
type Hash = [32]byte

// A ValueSet is what a request asks of one set of remembered values, and carries
// the answers back. A value is kept for the key's window, from the last request
// that kept it.
//
// A value for which there is no room is dropped, and never evicts another. Until
// it would have expired, the set answers [MaybeDropped] in place of [Absent].
type ValueSet struct {
	// Key names the set. A counter with the same key is a separate thing.
	Key Key

	// Lookups see the set as it was before the request.
	Lookups []Lookup

	// Keep is the values to keep if the request succeeds. It may have repeats.
	Keep []Hash

	// Source says where the values come from, such as a tool's name. It is stored
	// as it is, even if Keep is empty.
	Source string

	// LastSource and LastKept are set by Reserve to the Source and the time of
	// the last earlier request that added to the set, even one that was undone.
	// They are zero once that request's window has passed.
	LastSource string
	LastKept   time.Time

	// Kept, Expires and Receipt are set by Reserve, for Undo: the values that it
	// kept, until when, and in which set. They are zero if it added nothing.
	Kept    []Hash
	Expires time.Time
	Receipt int64
}

func (s *ValueSet) adds() bool { return len(s.Keep) > 0 || s.Source != "" }

func (s *ValueSet) clearAnswers() {
	*s = ValueSet{Key: s.Key, Lookups: s.Lookups, Keep: s.Keep, Source: s.Source}
	for i := range s.Lookups {
		s.Lookups[i].Found = 0
	}
}

// ignored reports whether a successful request lacks answers that it should have.
func (s *ValueSet) ignored(dryRun bool) bool {
	return s.adds() && !dryRun && s.Receipt == 0 || slices.ContainsFunc(s.Lookups, func(l Lookup) bool { return !l.Holds() })
}

// A Presence says whether a set has a value.
type Presence uint8

// The answers to a lookup.
const (
	Absent       Presence = iota + 1
	Present               // kept, and not expired
	MaybeDropped          // not there, but the set has dropped a value that would still be live
)

// A Lookup asks whether a set has a value, and carries the answer back.
type Lookup struct {
	Value Hash

	// Expect is the answer on which the request depends, or 0 if any will do.
	Expect Presence

	// Found is set by Reserve, whether or not the request succeeds.
	Found Presence
}

// Holds reports whether the lookup has been answered as expected.
func (l Lookup) Holds() bool { return l.Found != 0 && (l.Expect == 0 || l.Expect == l.Found) }

func validateValues(sets []ValueSet) error {
	lookups := 0
	for i := range sets {
		s := &sets[i]
		if err := s.Key.validate(); err != nil {
			return err
		}
		if len(s.Source) > MaxSourceBytes {
			return fmt.Errorf("ratelimit: the source %.64q is over %d bytes", s.Source, MaxSourceBytes)
		}
		lookups += len(s.Lookups)
	}
	if lookups > MaxLookups {
		return fmt.Errorf("ratelimit: the request has %d lookups, and may have %d", lookups, MaxLookups)
	}
	if i := repeatedKey(len(sets), func(i int) Key { return sets[i].Key }); i >= 0 {
		return fmt.Errorf("ratelimit: the set %q is twice in one request", sets[i].Key.Name)
	}
	return nil
}

// ValueCaps bound the remembered values of a store, apart from its counters. A
// field that is zero has its default, and a negative one leaves no room.
//
// A set and all its values count against the owner of the request that began
// it. A value holds its room after it has expired, until its set is added to or
// has expired as a whole.
type ValueCaps struct {
	// Past these, a new value is dropped. The defaults are 1,000,000 and 50,000.
	Values, ValuesPerOwner int

	// Past these, a request that needs a new set fails with [ErrFull], since a
	// dropped value could not be noted. The defaults are 200,000 and 10,000.
	Sets, SetsPerOwner int
}

// ValueUsage is the state of one set.
type ValueUsage struct {
	Key          Key
	Values       int
	Expires      time.Time // when the last of its values expires; zero if it has none
	DroppedUntil time.Time // until when it answers MaybeDropped; zero if it does not
}
