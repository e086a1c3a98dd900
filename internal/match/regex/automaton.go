package regex

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/toolbailiff/bailiff/internal/work"
)

// An automaton runs all the threads of a program at once. Each set of threads
// that a text has led to is a state, with a row in a table that says where each
// class of character leads from it. A move is worked out when it is first needed.
type automaton struct {
	program
	alphabet
	opening  opening
	anchored bool

	// Searches read the table without a lock. When it is full it is copied, and
	// a search that still has the old one only finds fewer moves in it.
	table atomic.Pointer[[]atomic.Int32]

	mu       sync.Mutex // for what follows, and for writing to the table
	states   map[progress]state
	progress []progress // of each state, in the order of the rows
	taken    int        // bytes
	memory   *allowance
}

// A progress is all that a search must know of the text that it has read.
type progress struct {
	threads string // in order, four bytes each
	last    rune   // the stand-in for the last character
}

// A state is the place of its row in the table. An entry of the table is the
// next state, negated if a match ends before the character that leads there.
type state = int32

const (
	notBuilt state = iota // the move has not been worked out
	dead                  // no match can follow; it has no row
	start                 // the search is as it was at the start of the text
)

// What the parts of an automaton take in memory, rounded up.
const (
	bytesPerAutomaton = 2048
	bytesPerState     = 128 // besides its row and its threads
	bytesPerEntry     = 4
	bytesPerRun       = 16
)

// newAutomaton returns nil if the program is better left to package regexp.
func newAutomaton(prog *syntax.Prog, memory *allowance, meter *work.Meter) *automaton {
	const stepsPerInstruction = 100
	meter.Spend(len(prog.Inst) * stepsPerInstruction)
	p := newProgram(prog)
	a := &automaton{program: p, states: map[progress]state{}, memory: memory}
	if p.hasSurrogate() || !a.take(bytesPerAutomaton+p.size()) || !a.classify(p, meter) || !a.take(len(a.starts)*bytesPerRun) {
		return nil
	}
	if a.anchored = p.isAnchored(); !a.anchored {
		a.opening = newOpening(p)
	}
	a.table.Store(new([]atomic.Int32))
	if a.stateOf(progress{last: a.standIn(edgeOfText)}) != start {
		return nil
	}
	return a
}

// move returns the entry for a state and a class, or notBuilt if it does not fit
// in memory or the meter has stopped.
func (a *automaton) move(from state, c class, meter *work.Meter) state {
	if to := a.entry(from, c).Load(); to != notBuilt {
		return to
	}
	const stepsPerMove = 50
	if !meter.Spend(stepsPerMove + len(a.Inst)) {
		return notBuilt
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	next, matched := a.after(a.progress[int(from-start)/len(a.samples)], a.samples[c])
	to := dead
	if c != endOfText && (next.threads != "" || !a.anchored) {
		to = a.stateOf(next)
	}
	if matched {
		to = -to
	}
	a.entry(from, c).Store(to)
	return to
}

func (a *automaton) entry(from state, c class) *atomic.Int32 {
	return &(*a.table.Load())[from+state(c)]
}

// after returns the progress once r is read, and whether a match ends before r.
func (a *automaton) after(p progress, r rune) (next progress, matched bool) {
	threads := []uint32{uint32(a.Start)} // a match may start anywhere
	for thread := range slices.Chunk([]byte(p.threads), 4) {
		threads = append(threads, binary.BigEndian.Uint32(thread))
	}
	waiting, matched := a.follow(threads, syntax.EmptyOpContext(p.last, r))
	threads = threads[:0]
	for _, inst := range waiting {
		if inst.MatchRune(r) {
			threads = append(threads, inst.Out)
		}
	}
	slices.Sort(threads)
	var packed []byte
	for _, thread := range slices.Compact(threads) {
		packed = binary.BigEndian.AppendUint32(packed, thread)
	}
	return progress{string(packed), a.standIn(r)}, matched
}

// stateOf adds the state if it is new. It returns notBuilt if there is no room.
func (a *automaton) stateOf(p progress) state {
	if known, ok := a.states[p]; ok {
		return known
	}
	row := int(start) + len(a.progress)*len(a.samples)
	if !a.growTable(row+len(a.samples)) || !a.take(bytesPerState+len(p.threads)) {
		return notBuilt
	}
	a.states[p], a.progress = state(row), append(a.progress, p)
	return state(row)
}

// growTable reports whether the table now has that many entries.
func (a *automaton) growTable(entries int) bool {
	old := *a.table.Load()
	if entries <= len(old) {
		return true
	}
	if entries += entries / 2; !a.take((entries - len(old)) * bytesPerEntry) {
		return false
	}
	table := make([]atomic.Int32, entries)
	for i := range old {
		table[i].Store(old[i].Load())
	}
	a.table.Store(&table)
	return true
}

// take reports whether both the pattern and its pool can spare the bytes.
func (a *automaton) take(bytes int) bool {
	if a.taken+bytes > bytesPerPattern || !a.memory.take(bytes) {
		return false
	}
	a.taken += bytes
	return true
}
