package regex

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An opening is what the first bytes of every match must be like. It lets a
// search pass over most of a text without reading it.
type opening struct {
	prefix  []byte       // that every match starts with
	length  int          // no match is shorter
	offsets *[256]uint32 // for each byte, a bit for each offset below length where a match may have it
}

const (
	shortestOpening = 3 // a shorter one is slower than the automaton
	longestOpening  = 32
	widestOpening   = 64 // instructions at one offset; more would let any text pass
)

func newOpening(p program) opening {
	if prefix, _ := p.Prefix(); prefix != "" {
		return opening{prefix: []byte(prefix)}
	}
	o := opening{offsets: new([256]uint32)}
	var threads [longestOpening + utf8.UTFMax][]uint32 // by the offset that they are at
	var beyondASCII uint32
	for threads[0] = []uint32{uint32(p.Start)}; o.length < longestOpening; o.length++ {
		waiting, matched := p.follow(threads[o.length], allAssertions)
		if matched || len(waiting) > widestOpening {
			break
		}
		for _, inst := range waiting {
			ascii, fewest, most := bytesOf(inst)
			for _, b := range ascii {
				o.offsets[b] |= 1 << o.length
			}
			if most > 1 {
				beyondASCII |= (1<<most - 1) << o.length
			}
			for size := fewest; size <= most; size++ {
				threads[o.length+size] = append(threads[o.length+size], inst.Out)
			}
		}
	}
	if o.length < shortestOpening {
		return opening{}
	}
	for b := utf8.RuneSelf; b < len(o.offsets); b++ {
		o.offsets[b] = beyondASCII & (1<<o.length - 1)
	}
	return o
}

// bytesOf returns the ASCII characters that an instruction reads, and the fewest
// and the most bytes that any of its characters may take in a text.
func bytesOf(inst *syntax.Inst) (ascii []byte, fewest, most int) {
	fewest = utf8.UTFMax
	for r := range slices.Chunk(rangesOf(inst), 2) {
		for c := r[0]; c <= r[1] && c < utf8.RuneSelf; c++ {
			ascii = append(ascii, byte(c))
		}
		fewest, most = min(fewest, len(string(r[0]))), max(most, len(string(r[1])))
	}
	if inst.MatchRune(utf8.RuneError) { // which any stray byte is
		fewest = 1
	}
	return ascii, fewest, most
}

// index returns a place in text before which no match starts, or -1 if none
// starts at all.
//
// It reads backward from the end of where an opening would lie, until what it has
// read fits at no offset. No match starts up to there. It gives up half way, so
// that it never reads much more than it passes over.
func (o *opening) index(text []byte) int {
	if o.offsets == nil {
		return bytes.Index(text, o.prefix)
	}
	offsets, length := o.offsets, o.length
	for last := length - 1; last < len(text); {
		at := last - 1
		for fits := offsets[text[last]] >> 1 & offsets[text[at]]; fits != 0; fits = fits >> 1 & offsets[text[at]] {
			if at--; last-at > length/2+1 {
				return last + 1 - length
			}
		}
		last = at + length
	}
	return -1
}
