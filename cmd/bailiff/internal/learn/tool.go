package learn

import (
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	// maxArguments bounds the names kept for a tool whose arguments are a free map.
	maxArguments = 64
	// period is just over the longest that a charge counts under a window of a minute.
	period    = 62 * time.Second
	leastRate = 10
)

// A tool is what has been seen of one tool's calls.
type tool struct {
	calls    int // forwarded ones too
	direct   int
	approved int

	arguments   map[string]*argument // of the calls that needed no approval
	lacksValues bool

	multiplexes bool
	forwards    *policy.Forwards

	rates   map[string]*rate // by grant
	sweptAt int64
	peak    int
}

// A rate is a grant's calls in two periods in a row, which hold any minute.
type rate struct {
	period        int64
	earlier, last int
}

func (t *tool) count(grant string, now time.Time) {
	current := now.UnixNano() / int64(period)
	if t.calls++; current != t.sweptAt {
		t.sweptAt = current
		maps.DeleteFunc(t.rates, func(_ string, r *rate) bool { return r.period < current-1 })
	}
	r := t.rates[grant]
	if r == nil {
		r = &rate{period: current}
		t.rates[grant] = r
	} else if r.period != current {
		*r = rate{period: current, earlier: r.last}
	}
	r.last++
	t.peak = max(t.peak, r.earlier+r.last)
}

func (t *tool) observe(record *mcpmw.Record, now time.Time) {
	t.count(record.Grant, now)
	t.direct++
	fields, _ := rawjson.Fields(record.Arguments) // None, if there are no values.
	t.lacksValues = t.lacksValues || record.Arguments == nil && len(record.ArgumentKeys) > 0
	if len(record.Inner) > 0 {
		if t.multiplexes = true; t.forwards == nil {
			t.forwards = forwardsIn("args", fields, record.Inner[0])
		}
	}
	if record.ApprovedBy != "" {
		t.approved++
		return
	}
	for _, field := range fields {
		if t.arguments[field.Name] == nil && len(t.arguments) < maxArguments && plainKey.MatchString(field.Name) {
			t.arguments[field.Name] = new(argument)
			if !nameable(field.Name) { // A key of a free map can be a secret too.
				t.arguments[field.Name].form = freeText
			}
		}
		if a := t.arguments[field.Name]; a != nil {
			a.observe(field)
		}
	}
}

// plainKey matches the names that can stand in a path as they are.
var plainKey = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$`)

// forwardsIn finds where a multiplexer's arguments name its first inner call.
func forwardsIn(path string, fields []rawjson.Field, inner string) *policy.Forwards {
	var forwards policy.Forwards
	for _, field := range fields {
		if !plainKey.MatchString(field.Name) {
			continue
		}
		if name, _ := rawjson.String(field.Value); name == inner {
			forwards.Tool = path + "." + field.Name
		} else if rawjson.IsObject(field.Value) {
			forwards.Arguments = path + "." + field.Name
		} else if elements, _ := rawjson.Elements(field.Value); len(elements) > 0 && path == "args" {
			first, _ := rawjson.Fields(elements[0])
			if found := forwardsIn(path+"."+field.Name+"[*]", first, inner); found != nil {
				return found
			}
		}
	}
	if forwards.Tool == "" {
		return nil
	}
	return &forwards
}

func (t *tool) rule(name string) policy.Rule {
	rule := policy.Rule{
		Description: "Rests on " + calls(t.calls) + ".",
		Forwards:    t.forwards,
		Limits:      []policy.Limit{{Counter: name + "_rate", Window: "minute", Scope: "grant", Max: number(roundUp(float64(max(2*t.peak, leastRate))))}},
	}
	if t.approved > 0 && t.approved == t.direct {
		rule.Action = policy.RequireApproval
	}
	if t.lacksValues || t.multiplexes {
		return rule
	}
	for _, key := range slices.Sorted(maps.Keys(t.arguments)) {
		for _, condition := range t.arguments[key].conditions(key, t.direct-t.approved) {
			// Where a person approved some calls, the unusual ones go on to a person.
			if condition.Not = t.approved > 0; condition.Not {
				rule.ApprovalIf = append(rule.ApprovalIf, policy.Entry{Conditions: []policy.Condition{condition}})
			} else {
				rule.Require = append(rule.Require, policy.Entry{Conditions: []policy.Condition{condition}})
			}
		}
	}
	return rule
}
