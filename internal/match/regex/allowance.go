package regex

import "sync/atomic"

// The most memory that automata hold.
const (
	bytesPerPattern = 1 << 20
	bytesPerPool    = 64 << 20
)

// An allowance is the bytes that are left to take. None is ever given back.
type allowance struct{ left atomic.Int64 }

func newAllowance(bytes int) *allowance {
	a := new(allowance)
	a.left.Store(int64(bytes))
	return a
}

// take takes all the bytes or none, and reports which.
func (a *allowance) take(bytes int) bool {
	for {
		left := a.left.Load()
		if left < int64(bytes) {
			return false
		}
		if a.left.CompareAndSwap(left, left-int64(bytes)) {
			return true
		}
	}
}
