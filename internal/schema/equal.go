package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"hash/maphash"
	"math/bits"
	"slices"
)

// A valueSet is the values of an enum or a const.
type valueSet struct {
	keyword string
	values  []any
	keys    map[string]bool
	kinds   kind
}

func newValueSet(keyword string, values []any) (valueSet, error) {
	set := valueSet{keyword, values, map[string]bool{}, 0}
	raw, err := json.Marshal(values)
	if err != nil {
		return set, err
	}
	list, err := readText(raw)
	if err != nil {
		return set, err
	}
	var c Checker
	for _, v := range (value{list, 0}).children() {
		set.keys[string(c.appendKey(nil, v))], set.kinds = true, set.kinds|v.kind()
	}
	return set, c.err
}

func (c *Checker) isIn(set *valueSet, v value) bool {
	if set.kinds&v.kind() == 0 {
		return false
	}
	c.key = c.appendKey(c.key[:0], v)
	return set.keys[string(c.key)]
}

// appendKey appends bytes that are the same for two values just if they are equal.
func (c *Checker) appendKey(key []byte, v value) []byte {
	if !c.spend(stepsPerValue) {
		return key
	}
	switch v.kind() {
	case kindString:
		text := c.unquote(v)
		return append(binary.AppendUvarint(append(key, '"'), uint64(len(text))), text...)
	case kindNumber:
		number := c.number(v)
		c.spend(len(number))
		key, exponent := appendDigits(append(key, '#'), number)
		return binary.AppendVarint(append(key, 'e'), int64(exponent))
	case kindArray:
		key = append(key, '[')
		for _, element := range v.children() {
			key = c.appendKey(key, element)
		}
		return append(key, ']')
	case kindObject:
		key = append(key, '{')
		outer := len(c.members)
		for _, at := range c.pushSortedMembers(v) {
			member := value{v.text, at}
			key = c.appendKey(c.appendKey(key, member.name()), member)
		}
		c.members = c.members[:outer]
		return append(key, '}')
	}
	return append(key, v.raw()[0])
}

// pushSortedMembers adds the places of an object's members to c.members, in the
// order of their names, and returns them.
func (c *Checker) pushSortedMembers(object value) []int32 {
	outer, count := len(c.members), object.count()
	c.members = slices.Grow(c.members, count)
	for _, member := range object.children() {
		c.members = append(c.members, member.at)
	}
	c.spend(stepsPerValue * count)
	slices.SortFunc(c.members[outer:], func(a, b int32) int {
		return bytes.Compare(c.nameOf(value{object.text, a}), c.unquote(value{object.text, b}.name()))
	})
	return c.members[outer:]
}

// isUnique reports whether no two elements of an array are equal.
func (c *Checker) isUnique(array value, count int) bool {
	// Only the ten digits are one character long, so a shorter array repeats one. That
	// keeps the entries below from taking four times the memory of its text.
	const digits = 10
	if shortest := len("[") + count*len("10,") - digits; len(array.raw()) < shortest {
		return false
	}
	if count < 2 || !c.spend(2*count*bits.Len(uint(count))) {
		return true
	}
	// Each entry is half a hash and then the element's place, so that sorting brings
	// equal elements together. The seed is secret, so others meet only by chance.
	c.entries = slices.Grow(c.entries[:0], count)
	entries, seed := c.entries, maphash.MakeSeed()
	for _, element := range array.children() {
		c.key = c.appendKey(c.key[:0], element)
		entries = append(entries, maphash.Bytes(seed, c.key)<<32|uint64(element.at))
	}
	slices.Sort(entries)
	for i, entry := range entries {
		for _, other := range entries[i+1:] {
			if other>>32 != entry>>32 {
				break
			}
			c.key = c.appendKey(c.key[:0], value{array.text, int32(entry)})
			if bytes.Equal(c.key, c.appendKey(nil, value{array.text, int32(other)})) {
				return false
			}
		}
	}
	return true
}
