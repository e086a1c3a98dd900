package schema

import (
	"errors"

	"github.com/toolbailiff/bailiff/internal/schema/pattern"
	"github.com/toolbailiff/bailiff/internal/work"
)

const (
	// MaxSteps bounds the work of a [Checker], in the steps of a [work.Meter].
	MaxSteps = 150_000_000

	// maxNesting bounds the subschemas that are being applied at once, and so the stack.
	maxNesting = 4096
)

// What things cost. Memory that can pile up is paid for in steps too.
const (
	stepsPerValue      = 6 // to read one, or to apply a subschema to it
	stepsPerLookup     = 2
	stepsPerMark       = 4 // a byte, for unevaluatedProperties and unevaluatedItems
	stepsToRound       = 100
	stepsForArithmetic = 150
	bytesPerStep       = 4 // of a plain scan
)

// ErrTooComplex is the error for a value that would take too long to check.
var ErrTooComplex = errors.New("checking them against the schema would take too many steps")

// A Checker checks the values of one request, which share [MaxSteps], so that
// many small values get no more than one large one. The zero Checker is ready
// for one goroutine.
//
// Each value must be well-formed JSON in which no object repeats a key.
type Checker struct {
	// Meter can stop a check, which then ends in [work.ErrStopped].
	Meter *work.Meter

	spent, paid int // steps, and those of them that the meter knows of
	check

	// The rest is memory to work in.
	text                         text
	matcher                      pattern.Matcher
	seen                         map[*subschema]int // the round in which expand last met it
	round                        int
	parts                        []*subschema // a stack, for checkKeys
	members                      []int32      // a stack, for appendKey
	entries                      []uint64     // for isUnique
	key, name, unescaped, folded []byte
}

// Reset starts another request. The checker keeps its memory, but no value or schema.
func (c *Checker) Reset() {
	if c.spent > 0 {
		c.spent, c.paid, c.check, c.text.raw = 0, 0, check{}, nil
		c.matcher.Reset()
		clear(c.seen)
		clear(c.parts[:cap(c.parts)])
	}
}

// Size returns about how many bytes c holds on to.
func (c *Checker) Size() int {
	return 12*cap(c.text.spans) + 8*(cap(c.parts)+cap(c.entries)) + 4*cap(c.members) + cap(c.key) + cap(c.name) + cap(c.unescaped) + cap(c.folded)
}

// check is the part of a Checker that starts afresh for each value.
type check struct {
	schema   *Schema
	err      error   // why there can be no answer; all results are then void
	failure  failure // the latest
	due      int     // what spent may reach before the meter is told again
	nesting  int
	rounding bool
	inString bool        // the value is JSON that was inside a string
	scope    []*resource // those entered, for dynamic references
	results  map[application]failure
	saved    int // the steps that went into results, and need not be taken again
}

// Validate returns nil if the JSON value raw fits the schema, a *[Mismatch] if
// it does not, and another error if that cannot be told. It also fails where
// [Checker.CheckKeys] does.
func (c *Checker) Validate(s *Schema, raw []byte) error {
	root, err := c.begin(s, raw)
	if err != nil {
		return err
	}
	c.checkKeys([]*subschema{s.root}, root)
	if fits := c.apply(s.root, root, nil); fits || c.err != nil {
		return c.err
	}
	return c.mismatch()
}

// CheckKeys fails on a key that differs only by case from one that the schema
// names at that place, in any branch: a tool might take it for that one.
func (c *Checker) CheckKeys(s *Schema, raw []byte) error {
	root, err := c.begin(s, raw)
	if err != nil {
		return err
	}
	c.checkKeys([]*subschema{s.root}, root)
	return c.err
}

// Fits reports whether raw fits the schema. It fails if that cannot be told, or
// if the answer is another for a tool that reads numbers into float64.
func (c *Checker) Fits(s *Schema, raw []byte) (bool, error) {
	root, err := c.begin(s, raw)
	if err != nil {
		return false, err
	}
	fits := c.apply(s.root, root, nil)
	if root.text.mayRound {
		c.rounding, c.results = true, nil
		if c.apply(s.root, root, nil) != fits {
			c.giveUp(errors.New("a number fits only if it is rounded, or only if it is not"))
		}
	}
	return fits, c.err
}

func (c *Checker) begin(s *Schema, raw []byte) (value, error) {
	c.check = check{schema: s}
	return c.read(&c.text, raw)
}

func (c *Checker) read(into *text, raw []byte) (value, error) {
	const stepsToStart = 60
	if !c.spend(stepsToStart + len(raw)/bytesPerStep) {
		return value{}, c.err
	}
	most := mostSpans(raw)
	if !c.spend(stepsPerValue * most) {
		return value{}, c.err
	}
	return value{into, 0}, into.read(raw, most)
}

// spend pays for steps, and reports whether the check may go on.
func (c *Checker) spend(steps int) bool {
	c.spent += min(steps, MaxSteps+1)
	return c.spent < c.due || c.pay()
}

// pay tells the meter of the steps since the last time.
func (c *Checker) pay() bool {
	const stepsOnCredit = 200
	switch {
	case c.err != nil:
	case c.spent > MaxSteps:
		c.err = ErrTooComplex
	case !c.Meter.Spend(c.spent - c.paid):
		c.err = work.ErrStopped
	}
	c.spent = min(c.spent, MaxSteps+1)
	if c.paid, c.due = c.spent, 0; c.err == nil {
		c.due = min(c.spent+stepsOnCredit, MaxSteps)
	}
	return c.err == nil
}

// giveUp ends the check without an answer. It returns false.
func (c *Checker) giveUp(err error) bool {
	if c.err == nil {
		c.err, c.due = err, 0
	}
	return false
}

// unquote returns what a string holds, good until the next call.
func (c *Checker) unquote(v value) []byte { return c.unquoteInto(v, &c.unescaped) }

// nameOf returns the name of a member, good until the next call.
func (c *Checker) nameOf(member value) []byte { return c.unquoteInto(member.name(), &c.name) }

func (c *Checker) unquoteInto(v value, buffer *[]byte) []byte {
	quoted := len(v.raw())
	if !c.spend(stepsPerLookup + quoted/bytesPerStep) {
		return nil
	}
	text := v.unquote(buffer)
	if len(text) < quoted-2 {
		c.spend(stepsPerValue + quoted)
	}
	return text
}
