package argschema

import (
	"bytes"
	"hash/maphash"
	"math/big"
	"slices"

	"github.com/toolbailiff/bailiff/internal/schema"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
)

// This file prices what the validator does beyond visiting values, where that
// can grow faster than the value does.

const (
	// The validator spells out the location of every value, and keeps it for each
	// mismatch. A long key above a long array would cost the product of the two.
	nameBytesPerStep = 64

	// It searches an enum from the start, and parses two numbers at each comparison.
	numbersPerStep, stringsPerStep = 2, 64

	// It compares the elements of an array this short pair by pair, unhashed.
	fewElements = 20
)

func enumSteps(s *schema.Part, v arguments.Value) int {
	if v.Kind() == arguments.String {
		return len(s.Enum) / stringsPerStep
	}
	return len(s.Enum) / numbersPerStep
}

// spendOnUniqueness pays for uniqueItems. The validator compares each element
// with all that hash alike, and its hash sees neither a number's sign nor where
// an array ends. So a caller can make any number of different elements collide.
func (b *Budget) spendOnUniqueness(array arguments.Value) bool {
	type bucket struct {
		first []byte
		size  int
	}
	buckets, hashed := map[uint64]bucket{}, array.Element(fewElements).Given()
	var h elementHash
	for _, element := range array.Children() {
		h.Reset()
		values, key := h.add(element), uint64(0)
		if hashed {
			key = h.Sum64()
		}
		alike := buckets[key]
		if !b.spend(min(alike.size+1, maxSteps/values+1) * values) {
			return false
		}
		if bytes.Equal(alike.first, element.Raw()) {
			break // as the validator does, at the first duplicate
		}
		if alike.size++; alike.first == nil {
			alike.first = element.Raw()
		}
		buckets[key] = alike
	}
	return true
}

// An elementHash has the same collisions as the validator's.
type elementHash struct {
	maphash.Hash
	text []byte
}

// add hashes v, and returns how many values it is made of.
func (h *elementHash) add(v arguments.Value) (values int) {
	const null, boolean, number, text, array, object = 0, 1, 2, 3, 4, 5
	switch v.Kind() {
	case arguments.Null:
		h.write(null, nil)
	case arguments.Bool:
		if h.write(boolean, nil); v.True() {
			h.write(1, nil)
		} else {
			h.write(0, nil)
		}
	case arguments.Number:
		n, _ := new(big.Rat).SetString(string(v.Raw())) // it has been screened
		h.write(number, append(n.Num().Bytes(), n.Denom().Bytes()...))
	case arguments.String:
		h.write(text, v.Text(&h.text))
	case arguments.Array:
		h.write(array, nil)
		for _, element := range v.Children() {
			values += h.add(element)
		}
	case arguments.Object:
		h.write(object, nil)
		for _, member := range sortedMembers(v) {
			h.write(text, member.Name())
			values += h.add(member)
		}
	}
	return values + 1
}

func (h *elementHash) write(tag byte, data []byte) {
	_ = h.WriteByte(tag) // a hash never fails
	_, _ = h.Write(data)
}

func sortedMembers(object arguments.Value) (members []arguments.Value) {
	for _, member := range object.Children() {
		members = append(members, member)
	}
	slices.SortFunc(members, func(a, b arguments.Value) int { return bytes.Compare(a.Name(), b.Name()) })
	return members
}
