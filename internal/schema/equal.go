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
	kinds   map[string]bool
}

func newValueSet(keyword string, values []any) (valueSet, error) {
	set := valueSet{keyword, values, map[string]bool{}, map[string]bool{}}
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
		set.keys[string(c.appendKey(nil, v))], set.kinds[v.kind()] = true, true
	}
	return set, c.err
}

func (c *Checker) isIn(set *valueSet, v value) bool {
	if !set.kinds[v.kind()] {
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
	case "string":
		text := c.unquote(v)
		return append(binary.AppendUvarint(append(key, '"'), uint64(len(text))), text...)
	case "number":
		number := c.number(v)
		c.spend(len(number))
		key, exponent := appendDigits(append(key, '#'), number)
		return binary.AppendVarint(append(key, 'e'), int64(exponent))
	case "array":
		key = append(key, '[')
		for _, element := range v.children() {
			key = c.appendKey(key, element)
		}
		return append(key, ']')
	case "object":
		key = append(key, '{')
		for _, member := range c.sortedMembers(v) {
			key = c.appendKey(c.appendKey(key, member.name()), member)
		}
		return append(key, '}')
	}
	return append(key, v.raw()[0])
}

func (c *Checker) sortedMembers(object value) []value {
	members := make([]value, 0, object.count())
	for _, member := range object.children() {
		members = append(members, member)
	}
	c.spend(stepsPerValue * len(members))
	slices.SortFunc(members, func(a, b value) int { return bytes.Compare(c.nameOf(a), c.nameOf(b)) })
	return members
}

// isUnique reports whether no two elements of an array are equal.
func (c *Checker) isUnique(array value, count int) bool {
	if count < 2 || !c.spend(2*count*bits.Len(uint(count))) {
		return true
	}
	// Each entry is half a hash and then the element's place, so that sorting brings
	// equal elements together. The seed is secret, so others meet only by chance.
	entries, seed := make([]uint64, 0, count), maphash.MakeSeed()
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
