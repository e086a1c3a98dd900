package arguments

import (
	"slices"

	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
)

// A Shape is a set of paths into a value: the part of it that someone will
// read. The zero Shape reads nothing. Once built, it is safe for concurrent use.
type Shape struct {
	keys     []*key
	lengths  uint64          // has bit n%64 set if a folded key is n bytes long
	byFold   map[string]*key // once keys are too many to search
	each     *Shape
	elements map[int]*Shape

	below      *Shape // what is read at every depth of the value
	everywhere bool   // this is the below of another
}

// A key is a member that is read, in one spelling or more.
type key struct {
	folded    string
	spellings []string
	plain     bool // its only spelling is the folded one
	shape     Shape
}

// otherSpelling returns a spelling in which the key is read, other than name.
func (k *key) otherSpelling(name []byte) (spelling string, found bool) {
	for _, spelling := range k.spellings {
		if spelling != string(name) {
			return spelling, true
		}
	}
	return "", false
}

const fewKeys = 8

// Add adds a path to the set.
func (s *Shape) Add(steps []jsonpath.Step) {
	for _, step := range steps {
		switch step.Kind {
		case jsonpath.Key:
			s = s.addKey(step.Key)
		case jsonpath.Index:
			s = s.addIndex(step.Index)
		case jsonpath.Each:
			if s.each == nil {
				s.each = new(Shape)
			}
			s = s.each
		case jsonpath.Descend:
			if s.below == nil {
				s.below = &Shape{everywhere: true}
			}
			s = s.below.addKey(step.Key)
		}
	}
}

func (s *Shape) addKey(name string) *Shape {
	folded := match.AppendFold(nil, []byte(name))
	k := s.find(folded)
	if k == nil {
		k = &key{folded: string(folded)}
		s.keys, s.lengths = append(s.keys, k), s.lengths|1<<(len(folded)%64)
		if len(s.keys) > fewKeys {
			s.indexKeys()
		}
	}
	if !slices.Contains(k.spellings, name) {
		k.spellings = append(k.spellings, name)
	}
	k.plain = len(k.spellings) == 1 && name == k.folded
	return &k.shape
}

func (s *Shape) indexKeys() {
	if s.byFold == nil {
		s.byFold = make(map[string]*key)
	}
	for _, k := range s.keys[len(s.byFold):] {
		s.byFold[k.folded] = k
	}
}

func (s *Shape) addIndex(index int) *Shape {
	if s.elements == nil {
		s.elements = make(map[int]*Shape)
	}
	if s.elements[index] == nil {
		s.elements[index] = new(Shape)
	}
	return s.elements[index]
}

func (s *Shape) find(folded []byte) *key {
	if s.lengths&(1<<(len(folded)%64)) == 0 {
		return nil
	}
	if s.byFold != nil {
		return s.byFold[string(folded)]
	}
	for _, k := range s.keys {
		if k.folded == string(folded) {
			return k
		}
	}
	return nil
}

func (s *Shape) readsMembers() bool { return s.keys != nil }

func (s *Shape) readsElements() bool { return s.each != nil || s.elements != nil || s.everywhere }
