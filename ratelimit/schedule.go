package ratelimit

import (
	"container/heap"
	"maps"
	"math"
	"slices"
)

// A schedule says when to look at each item again, to see whether it can be
// freed. Using an item does not change that time: one that turns out to be
// alive is postponed then. It is a heap, and times are Unix nanoseconds.
type schedule[T any] []scheduled[T]

type scheduled[T any] struct {
	due  int64
	item T
}

// next returns when the first item is due.
func (s schedule[T]) next() int64 {
	if len(s) == 0 {
		return math.MaxInt64
	}
	return s[0].due
}

func (s *schedule[T]) add(due int64, item T) {
	*s = append(*s, scheduled[T]{due, item})
	heap.Fix(s, len(*s)-1)
}

// visit looks at up to limit items that are due at now. For each, check
// returns when to look again, or a time up to now if it has freed the item.
func (s *schedule[T]) visit(now int64, limit int, check func(T) int64) {
	for ; limit > 0 && s.next() <= now; limit-- {
		first := &(*s)[0]
		if first.due = check(first.item); first.due > now {
			heap.Fix(s, 0)
		} else {
			heap.Pop(s)
		}
	}
	if oversized(len(*s), cap(*s)) {
		*s = slices.Clone(*s)
	}
}

// cancel drops the items for which gone is true.
func (s *schedule[T]) cancel(gone func(T) bool) {
	*s = slices.DeleteFunc(*s, func(a scheduled[T]) bool { return gone(a.item) })
	heap.Init(s)
}

func (s schedule[T]) Len() int           { return len(s) }
func (s schedule[T]) Less(i, j int) bool { return s[i].due < s[j].due }
func (s schedule[T]) Swap(i, j int)      { s[i], s[j] = s[j], s[i] }
func (s *schedule[T]) Push(x any)        { *s = append(*s, x.(scheduled[T])) }

// Pop returns nothing, since boxing the item would allocate.
func (s *schedule[T]) Pop() any {
	*s = slices.Delete(*s, len(*s)-1, len(*s))
	return nil
}

// oversized reports whether a container has emptied enough to be worth copying.
func oversized(size, capacity int) bool { return capacity > 64 && size < capacity/4 }

// A shrinkingMap gives its memory back as it empties, which a map does not.
// Its zero value is ready for use.
type shrinkingMap[K comparable, V any] struct {
	items map[K]V
	peak  int
}

func (m *shrinkingMap[K, V]) set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

func (m *shrinkingMap[K, V]) delete(key K) {
	delete(m.items, key)
	if oversized(len(m.items), m.peak) {
		m.items, m.peak = maps.Collect(maps.All(m.items)), len(m.items)
	}
}

// addCount adds n to a count, which is dropped once it is zero.
func addCount[K comparable](counts *shrinkingMap[K, int], key K, n int) {
	if n += counts.items[key]; n == 0 {
		counts.delete(key)
	} else {
		counts.set(key, n)
	}
}
