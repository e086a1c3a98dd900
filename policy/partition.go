package policy

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/work"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/decimal"
	"github.com/toolbailiff/bailiff/policy/internal/uri"
)

// maxStoredText is the longest name or value that goes into a key as it is.
const maxStoredText = 128

// partition returns the per path with its value. Values that a tool might take
// for the same one share a counter: strings are folded, and numbers are rounded
// to a float64, or else 1.00000000000000000001 would be a fresh 1. A string that
// a tool may trim or convert is also charged to an alias: what it then becomes.
func (c *judgement) partition(l *limit) (partition, alias string, ok bool) {
	if l.per == nil {
		return "", "", true
	}
	value := make([]byte, 0, maxStoredText)
	switch at := c.one(l.per, &c.e.subject); {
	case !c.e.scratch.Read(at.value):
		return "", "", false
	case at.is(jsonkind.String):
		text := at.value.Text(&c.text)
		if c.e.kind == KindResource && l.per.Root == jsonpath.Args {
			text = []byte(uri.Plain(string(text)))
		}
		if value = match.AppendFold(value, text); l.per.Root != jsonpath.Args {
			break
		}
		if len(l.per.Steps) == 1 && arguments.HeldKind(text) != jsonkind.String {
			c.doubt(l.pointer, fmt.Sprintf("The call cannot be counted: %v must not hold JSON.", l.per))
		}
		if converted := convert(value, &c.e.meter); !bytes.Equal(converted, value) {
			alias = l.partitionOf(converted)
		}
	case at.countable():
		number, ok := decimal.Float(at.value.Raw())
		if !ok {
			return "", "", false
		}
		value = appendNumber(value, number)
	default:
		return "", "", false
	}
	return l.partitionOf(value), alias, true
}

func (l *limit) partitionOf(value []byte) string {
	if len(value) > maxStoredText {
		return l.perText + "#" + digestOf(value)
	}
	return l.perText + "=" + string(value)
}

func appendNumber(text []byte, number float64) []byte {
	return strconv.AppendFloat(text, number+0, 'f', -1, 64) // the sum turns -0 into 0
}

// wholeNumber matches an integer, with its sign and its significant digits.
var wholeNumber = regexp.MustCompile(`^(?:\+|(-))?0*([1-9]\d*)(?:\.0*)?$`)

// convert returns a folded string without the space around it and, if Go, Python
// or JavaScript can read it as a number, as that number is written.
func convert(folded []byte, meter *work.Meter) []byte {
	trimmed := bytes.TrimSpace(folded)
	if len(trimmed) == 0 || !bytes.ContainsAny(trimmed[:1], "0123456789+-.") || len(bytes.Trim(trimmed, "0123456789")) == 0 && trimmed[0] != '0' {
		return trimmed
	}
	if !meter.Spend(50 + 4*len(trimmed)) {
		return trimmed
	}
	text := strings.ReplaceAll(string(trimmed), "_", "")
	if parts := wholeNumber.FindStringSubmatch(text); parts != nil {
		return []byte(parts[1] + parts[2]) // exactly, since identifiers outgrow a float64
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return appendNumber(nil, number)
	}
	if number, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.AppendInt(nil, number, 10)
	}
	return trimmed
}
