package rawjson

import (
	"bytes"
	"slices"
)

// Object builds an object of the members that have a value.
func Object(members ...Field) []byte { return Edit([]byte("{}"), members...) }

// Edit returns a copy of an object with each edit's member set, or
// removed if its Value is nil. The other members
// keep their order and their bytes, and new ones go last. It returns nil if
// object is not one.
func Edit(object []byte, edits ...Field) []byte {
	s := NewScanner(object)
	defer s.Release()
	out := append(make([]byte, 0, len(object)+64), '{')
	add := func(head, value []byte) {
		if len(out) > 1 {
			out = append(out, ',')
		}
		out = append(append(out, head...), value...)
	}

	found := make([]bool, len(edits))
	next := bytes.IndexByte(object, '{') + 1
	err := s.Members(func(name []byte) error {
		value, err := s.Value()
		if err != nil {
			return err
		}
		head := object[next : s.Offset()-len(value)]
		if comma := bytes.IndexAny(head, `,"`); head[comma] == ',' {
			head = head[comma+1:]
		}
		next = s.Offset()
		if i := slices.IndexFunc(edits, func(e Field) bool { return e.Name == string(name) }); i >= 0 {
			value, found[i] = edits[i].Value, true
		}
		if value != nil {
			add(head, value)
		}
		return nil
	})
	if err != nil {
		return nil
	}
	for i, e := range edits {
		if !found[i] && e.Value != nil {
			add(append(Quote(e.Name), ':'), e.Value)
		}
	}
	return append(out, object[next:s.Offset()]...)
}
