package policy

import (
	_ "embed" // for the names of time zones
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonpath"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/operator"
)

// timezones has the names in the IANA time zone database, so that a misspelt one
// fails to load on any machine. Their rules stay with the host.
//
//go:embed timezones.txt
var timezones string

// Timezone returns the name of the location that [Facts.Time] must be in, for
// [time.LoadLocation]. It is "" for UTC, and any location will then do.
func (p *Policy) Timezone() string {
	if p == nil {
		return ""
	}
	return p.timezone
}

// NeedsTime reports whether any rule depends on [Facts.Time].
func (p *Policy) NeedsTime() bool { return p != nil && p.readsTime }

func (c *compiler) addTimezone(name string) {
	if name == "" || name == "UTC" {
		return
	}
	if known := strings.Fields(timezones); !slices.Contains(known, name) {
		c.report("/timezone", fmt.Sprintf(`%s is not an IANA time zone such as "Europe/Berlin"%s`, document.Quote(name), match.Hint(name, known)))
	}
	c.policy.timezone = name
}

// checkTimeCondition reports a condition on the time that no time can decide.
func (c *compiler) checkTimeCondition(pointer string, cond *condition, source *Condition) bool {
	if !cond.path.Root.OfTime() || cond.from != nil {
		return true
	}
	sample, _ := partOfTime(time.Time{}, cond.path.Root, new(arguments.Encoder)) // which cannot fail
	if cond.op.Test(sample, new(operator.Scratch)) == operator.Undecidable {
		c.report(pointer, fmt.Sprintf("%v is %v, but with this value %s needs %s", cond.path, sample.Kind(), source.Op, cond.op.Needs))
		return false
	}
	return true
}

var errNoTime = errors.New("the time is not known")

func (e *evaluation) timeAt(root jsonpath.Root, encoder *arguments.Encoder) (arguments.Value, error) {
	now, zone := e.facts.Time, e.policy.timezone
	if now.IsZero() || zone != "" && now.Location().String() != zone {
		e.missesTime = true
		return arguments.Value{}, errNoTime
	}
	if zone == "" {
		now = now.UTC()
	}
	return partOfTime(now, root, encoder)
}

func partOfTime(t time.Time, root jsonpath.Root, encoder *arguments.Encoder) (arguments.Value, error) {
	switch root {
	case jsonpath.Weekday:
		return encoder.Int(int64(t.Weekday()+6)%7 + 1)
	case jsonpath.Hour:
		return encoder.Int(int64(t.Hour()))
	case jsonpath.Minute:
		return encoder.Int(int64(t.Minute()))
	default:
		return encoder.String(t.Format(time.DateOnly))
	}
}
