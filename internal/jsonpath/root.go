package jsonpath

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/match"
)

// A Root is what a path starts from. The zero Root is none.
type Root uint8

// The roots.
const (
	Args Root = iota + 1
	Grant
	Scopes
	Claims
	History
	Tool
	ResultText
	ResultData
	ResultIsError
	ResultBytes
	Weekday
	Hour
	Minute
	Date
	Facts
)

// roots says all that is known of a root before there is a call.
var roots = [...]root{
	Args:    {name: "args", holds: anObject},
	Grant:   {name: "caller.grant", holds: aString, constant: true, ofCaller: true},
	Scopes:  {name: "caller.scopes", holds: aStringList, constant: true, ofCaller: true},
	Claims:  {name: "caller.claims", holds: anObject, constant: true, ofCaller: true},
	History: {name: "history", holds: namedCounts},
	Tool:    {name: "tool", holds: aString, constant: true},

	ResultText:    {name: "result.text", holds: aString, ofResult: true},
	ResultData:    {name: "result.data", holds: anyValue, ofResult: true},
	ResultIsError: {name: "result.is_error", holds: aBoolean, ofResult: true},
	ResultBytes:   {name: "result.bytes", holds: aNumber, ofResult: true},

	Weekday: {name: "time.weekday", holds: aNumber, ofTime: true},
	Hour:    {name: "time.hour", holds: aNumber, ofTime: true},
	Minute:  {name: "time.minute", holds: aNumber, ofTime: true},
	Date:    {name: "time.date", holds: aString, ofTime: true},
	Facts:   {name: "facts", holds: namedValues},
}

type root struct {
	name               string
	holds              content
	constant, ofCaller bool
	ofResult, ofTime   bool
}

// A content is the type of a root's value, in the words of an error.
type content string

const (
	anObject    content = "is an object, not an array"
	aString     content = "is a string, so nothing can follow it"
	aNumber     content = "is a number, so nothing can follow it"
	aBoolean    content = "is true or false, so nothing can follow it"
	anyValue    content = "can be anything"
	aStringList content = "is an array of strings"
	namedCounts content = "takes one name, as in history.private"
	namedValues content = "takes a name first, as in facts.order.owner"
)

// admits reports whether some call can have a value at these steps.
func (c content) admits(steps []Step) bool {
	startsWithKey := len(steps) > 0 && steps[0].Kind == Key
	switch c {
	case anyValue:
		return true
	case anObject:
		return len(steps) == 0 || startsWithKey || steps[0].Kind == Descend
	case aStringList:
		return len(steps) == 0 || len(steps) == 1 && (steps[0].Kind == Index || steps[0].Kind == Each)
	case namedValues:
		return startsWithKey
	case namedCounts:
		return len(steps) == 1 && startsWithKey
	default:
		return len(steps) == 0
	}
}

func (r Root) String() string { return roots[r].name }

// Constant reports whether the root is the same in all calls that one caller
// makes of one tool.
func (r Root) Constant() bool { return roots[r].constant }

// OfCaller reports whether the root is a part of the caller.
func (r Root) OfCaller() bool { return roots[r].ofCaller }

// OfResult reports whether the root is known only once the call has run.
func (r Root) OfResult() bool { return roots[r].ofResult }

// OfTime reports whether the root is a part of the time of the call.
func (r Root) OfTime() bool { return roots[r].ofTime }

// rooted takes the first steps, of which there is one at least, for a root.
func rooted(steps []Step) (Path, error) {
	if steps[0].Kind != Key {
		return Path{}, errors.New("a name is missing")
	}
	name, steps := steps[0].Key, steps[1:]
	if len(steps) > 0 && steps[0].Kind == Key && slices.ContainsFunc(roots[:], func(r root) bool { return strings.HasPrefix(r.name, name+".") }) {
		name, steps = name+"."+steps[0].Key, steps[1:]
	}
	switch i := slices.IndexFunc(roots[:], func(r root) bool { return r.name == name }); {
	case i <= 0:
		var names []string
		for _, r := range roots[1:] {
			names = append(names, r.name)
		}
		return Path{}, fmt.Errorf("it must start with one of %s%s", strings.Join(names, ", "), match.Hint(name, names))
	case !roots[i].holds.admits(steps):
		return Path{}, fmt.Errorf("%s %s", name, roots[i].holds)
	case len(steps) > MaxSteps:
		return Path{}, fmt.Errorf("it has more than %d steps", MaxSteps)
	default:
		return Path{Root(i), steps}, nil
	}
}

// RootOf returns the root of a path as it is written, or none if it is no path.
func RootOf(text string) Root {
	path, _ := Parse(text)
	return path.Root
}
