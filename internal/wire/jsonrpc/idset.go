package jsonrpc

import (
	"hash/maphash"
	"slices"
)

const (
	maxExactNumbers = 256
	filterWords     = 512
	filterBits      = filterWords * 64
)

// An IDSet is a set of ids in at most 6 KiB. It never forgets one, and pays for
// that with some that it seems to hold though they were not added. The zero
// value is empty.
type IDSet struct {
	// Clients count upwards, so old numbers are summed up by the highest of them.
	numbers  []int64
	floor    int64
	hasFloor bool

	// Other ids go into a Bloom filter.
	filter *[filterWords]uint64
	seed   maphash.Seed
}

// Add puts id in the set.
func (s *IDSet) Add(id ID) {
	if s.MayHold(id) {
		return
	}
	if n, ok := id.Number(); ok {
		if len(s.numbers) == maxExactNumbers {
			s.numbers, s.floor, s.hasFloor = s.numbers[:0], slices.Max(s.numbers), true
		}
		if !s.MayHold(id) {
			s.numbers = append(s.numbers, n)
		}
		return
	}
	if s.filter == nil {
		s.filter, s.seed = new([filterWords]uint64), maphash.MakeSeed()
	}
	for _, bit := range s.bits(id) {
		s.filter[bit/64] |= 1 << (bit % 64)
	}
}

// MayHold is true of every id that was added.
func (s *IDSet) MayHold(id ID) bool {
	if s.numbers == nil && s.filter == nil {
		return false
	}
	if n, ok := id.Number(); ok {
		return s.hasFloor && n <= s.floor || slices.Contains(s.numbers, n)
	}
	if s.filter == nil {
		return false
	}
	for _, bit := range s.bits(id) {
		if s.filter[bit/64]&(1<<(bit%64)) == 0 {
			return false
		}
	}
	return true
}

func (s *IDSet) bits(id ID) [3]uint64 {
	h := maphash.String(s.seed, id.key)
	return [3]uint64{h % filterBits, (h >> 20) % filterBits, (h >> 40) % filterBits}
}
