package policy

import (
	"iter"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// A finder is what a condition's find looks for in text.
type finder struct {
	noun string
	in   func(text []byte) iter.Seq[[]byte]
}

var finders = map[string]*finder{
	"links":       {"a link", detect.Links},
	"loose_links": {"a link", detect.LooseLinks},
	"emails":      {"a mail address", detect.Addresses},
}

// foundText is the memory that a search works in.
type foundText struct {
	unescaped []byte
	encoder   arguments.Encoder
}

func (f *foundText) size() int { return cap(f.unescaped) + f.encoder.Size() }

// testFound tests what is found in the strings at or under a condition's path,
// as if they were the elements of one array.
func (c *judgement) testFound(cond *condition, operand arguments.Value, every bool) operator.Outcome {
	outcome, none := operator.Of(every), true
	settled := outcome.Not()
	test := func(at cursor) bool {
		outcome, none = join(outcome, cond.test(at, operand, &c.e.scratch), every), false
		return outcome != settled && !c.e.meter.Stopped()
	}
	c.eachSubject(cond, func(at cursor) bool {
		if at.unreadable {
			return test(at)
		}
		return !at.present() || c.e.eachFound(cond.find, at, test)
	})
	if none {
		test(cursor{})
	}
	return outcome
}

func (e *evaluation) eachFound(f *finder, at cursor, yield func(cursor) bool) bool {
	const stepsPerByte, stepsPerFind = 2, 30
	if !e.meter.Spend(stepsPerByte * len(at.value.Raw())) {
		return false
	}
	for text := range at.value.Strings(&e.found.unescaped) {
		for found := range f.in(text) {
			value, err := e.found.encoder.String(string(found))
			if !e.meter.Spend(stepsPerFind) || !yield(cursor{value: value, unreadable: err != nil, orAbsent: at.orAbsent}) {
				return false
			}
		}
	}
	return true
}
