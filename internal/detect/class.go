package detect

import (
	"bytes"
	"slices"
)

// A class is a set of bytes. Classes are joined with |.
type class uint16

const (
	digit class = 1 << iota
	small
	capital
	hexLetter
	underscore
	dash
	dot
	plusSlash
	equals
	blank   // within a line
	newline // either half of a line ending
	quote
	mark // where the scanner stops, besides at words

	letter    = small | capital
	alnum     = letter | digit
	hex       = digit | hexLetter
	wordChar  = alnum | underscore
	base64URL = wordChar | dash
	base64Std = alnum | plusSlash | equals
	space     = blank | newline
)

var classes = func() (table [256]class) {
	for c, members := range map[class]string{
		digit: "0123456789", small: "abcdefghijklmnopqrstuvwxyz", capital: "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
		hexLetter: "abcdefABCDEF", underscore: "_", dash: "-", dot: ".", plusSlash: "+/", equals: "=",
		blank: " \t", newline: "\r\n", quote: "\"'`",
		mark: ":=>@-\xe1\xe2\xef\xf3", // the last four start invisible characters in UTF-8
	} {
		for i := range len(members) {
			table[members[i]] |= c
		}
	}
	return table
}()

func (c class) has(b byte) bool { return classes[b]&c != 0 }

func (c class) hasAll(text []byte) bool { return skip(text, 0, c) == len(text) }

func (c class) hasAny(text []byte) bool { return slices.ContainsFunc(text, c.has) }

// skip returns the first place from at on that is not in the class.
func skip(text []byte, at int, c class) int {
	for at < len(text) && c.has(text[at]) {
		at++
	}
	return at
}

// skipBack returns the start of the run of the class that ends at end.
func skipBack(text []byte, end int, c class) int {
	for end > 0 && c.has(text[end-1]) {
		end--
	}
	return end
}

func lower(b byte) byte {
	if capital.has(b) {
		return b + 'a' - 'A'
	}
	return b
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func hasSuffix(text []byte, suffix string) bool {
	return len(text) >= len(suffix) && string(text[len(text)-len(suffix):]) == suffix
}

func containsAny(text []byte, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// looksRandom reports whether text goes between digits, capitals and small
// letters more often than names and words do.
func looksRandom(text []byte) bool {
	changes, previous := 0, class(0)
	for _, b := range text {
		current := classes[b] & alnum
		if current != 0 && previous != 0 && current != previous && (previous != capital || current != small) {
			changes++
		}
		previous = current
	}
	return changes >= 3 && changes*5 >= len(text)
}
