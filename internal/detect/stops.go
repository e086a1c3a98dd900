package detect

import "strings"

// A stop is a place where a recogniser may have work. It is told by four bytes:
// the one before it, its own and the next two. Each sort of stop has a bit, which
// stopBytes sets for the bytes that it may have in each of those places.
//
// A recogniser that [scanner.word] gains must be added here, or it is never asked.
var stopBytes = func() (table [4][256]uint32) {
	const number, account, punctuation = 1 << 26, 1 << 27, 1 << 28 // after a bit for each first letter
	for b := range 256 {
		table[0][b] = punctuation
		if !alnum.has(byte(b)) {
			table[0][b] = ^uint32(0) // all else starts a word
		}
		table[2][b], table[3][b] = number|account|punctuation, number|punctuation
		switch c := classes[b]; {
		case c&digit != 0:
			table[1][b], table[3][b] = number, number|account|punctuation
		case c&letter != 0:
			table[1][b] = account
		case c&mark != 0:
			table[1][b] = punctuation
		}
	}
	addWord := func(start string, anyCase bool) {
		sort := uint32(1) << (lower(start[0]) - 'a')
		for i := range 3 {
			for b := range 256 {
				if i >= len(start) || byte(b) == start[i] || anyCase && lower(byte(b)) == start[i] {
					table[1+i][b] |= sort
				}
			}
		}
	}
	for _, f := range formats {
		for prefix := range strings.FieldsSeq(f.prefixes) {
			addWord(prefix, false)
		}
	}
	addWord("eyJ", false)
	addWord("basic", true)
	addWord("bearer", true)
	return table
}()

// nextStop returns the first stop from at on, or end if there is none before it.
// Every place near an edge of the text is one.
func nextStop(text []byte, at, end int) int {
	if at == 0 {
		return at
	}
	for end = min(end, len(text)-2); at < end; at++ {
		b := text[at-1 : at+3]
		if stopBytes[0][b[0]]&stopBytes[1][b[1]]&stopBytes[2][b[2]]&stopBytes[3][b[3]] != 0 {
			break
		}
	}
	return at
}
