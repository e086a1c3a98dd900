package intercept

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
	"github.com/toolbailiff/bailiff/policy"
)

// A tool gathers the rules that Intercept lists for one tool into one of ours.
type tool struct {
	*converter
	policy.Rule
	owner string // what state paths call it
	to    string // the pointer of Rule in the result
}

func (c *converter) tool(owner string, node *document.Node, from, to string) policy.Rule {
	t := tool{converter: c, owner: owner, to: to}
	var names []string
	for i, rule := range document.ItemsOf(node.Get("rules")) {
		if pointer := item(from+"/rules", i); !c.unsound[pointer] {
			t.add(rule, pointer)
		}
		if name := document.TextOf(rule.Get("name")); name != "" {
			names = append(names, name)
		}
	}
	t.Description = strings.Join(names, "; ")
	return t.Rule
}

func (t *tool) add(rule *document.Node, from string) {
	action, rate := document.TextOf(rule.Get("action")), document.TextOf(rule.Get("rate_limit"))
	conditional := len(document.ItemsOf(rule.Get("conditions"))) > 0 || rule.Get("state") != nil
	switch {
	case action == "require_approval" && conditional:
		t.refuse(from, `an approval with conditions cannot be carried over; take the rule out, and write it as "approval_if" in the result`)
	case action == "deny" || action == "require_approval":
		if conditional || rate != "" {
			t.refuse(from, `a rule with "action": %q cannot also have conditions, state or a rate_limit`, action)
		} else if t.Action != policy.Deny && t.Action != policy.Action(action) { // a denial outranks an approval
			t.Action, t.Reason = policy.Action(action), document.TextOf(rule.Get("on_deny"))
		}
	case rate != "" && conditional:
		t.refuse(from, "a rule with a rate_limit cannot also have conditions or state")
	case rate != "":
		count, window, _ := strings.Cut(rate, "/")
		t.addLimit(rule, from+"/rate_limit", policy.Limit{Counter: t.owner + "/calls", Max: json.Number(count), Window: policy.Window(window)})
	case conditional:
		t.addConditions(rule, from)
	default:
		t.refuse(from, "the rule has no conditions, action or rate_limit")
	}
}

func (t *tool) addConditions(rule *document.Node, from string) {
	entry := policy.Entry{OnDeny: document.TextOf(rule.Get("on_deny"))}
	capped := false
	for i, condition := range document.ItemsOf(rule.Get("conditions")) {
		pointer := item(from+"/conditions", i)
		if strings.HasPrefix(document.TextOf(condition.Get("path")), "state.") {
			capped = true
			t.addCap(rule, condition, pointer)
			continue
		}
		t.origins[item(item(t.to+"/require", len(t.Require))+"/conditions", len(entry.Conditions))] = pointer
		entry.Conditions = append(entry.Conditions, t.condition(condition, pointer))
	}
	if len(entry.Conditions) > 0 {
		t.Require = append(t.Require, entry)
	}
	if state := rule.Get("state"); state != nil {
		t.checkState(state, from+"/state", capped)
	}
}

func (t *tool) condition(node *document.Node, from string) policy.Condition {
	value := node.Get("value")
	condition := policy.Condition{Path: t.argumentPath(node.Get("path"), from+"/path"), Op: document.TextOf(node.Get("op")), Value: value.JSON()}
	switch condition.Op {
	case "eq", "neq", "in", "not_in":
		t.note(noteTypes)
	case "exists":
		if value.Text == "false" {
			t.note(noteNull)
		}
	}
	// With [1, "a"], Intercept refuses "1", while we would compare it with "a" alone.
	if condition.Op == "not_in" && slices.ContainsFunc(value.Items, func(n *document.Node) bool { return n.Kind != value.Items[0].Kind }) {
		t.refuse(from+"/value", "a not_in list of mixed types would refuse less here; give all its members one type")
	}
	return condition
}

// argumentPath returns a path if both formats read it alike. If not, it refuses
// it and returns a path that will not be reported again.
func (t *tool) argumentPath(node *document.Node, from string) string {
	if !strings.HasPrefix(node.Text, "args.") || strings.ContainsAny(node.Text, `[]"*`) {
		t.refuse(from, `%s cannot be carried over; a path here is "args." and names joined by dots`, document.Quote(node.Text))
		return "args.unreadable"
	}
	return node.Text
}

// addCap turns a condition on the rule's own counter into a limit.
func (t *tool) addCap(rule, condition *document.Node, from string) {
	state := rule.Get("state")
	counter := t.owner + "." + document.TextOf(state.Get("counter"))
	if state == nil || document.TextOf(condition.Get("path")) != "state."+counter {
		t.refuse(from+"/path", `only the counter in the rule's own "state" can be carried over; to read another tool's calls, use "history" in the result`)
		return
	}
	op, value := document.TextOf(condition.Get("op")), condition.Get("value")
	bound, err := strconv.ParseUint(value.Text, 10, 63)
	if err != nil || value.Kind != jsonkind.Number || op != "lte" && (op != "lt" || bound == 0) {
		t.refuse(from, "a counter can be carried over only as a cap: lt or lte, and a whole number that leaves room for 0")
		return
	}
	if op == "lt" {
		bound--
	}
	limit := policy.Limit{
		Counter:   counter,
		Max:       json.Number(strconv.FormatUint(bound, 10)),
		Window:    policy.Window(document.TextOf(state.Get("window"))),
		Increment: json.Number(document.TextOf(state.Get("increment"))),
	}
	if path := state.Get("increment_from"); path != nil {
		limit.IncrementFrom = t.argumentPath(path, parent(parent(from))+"/state/increment_from")
	}
	t.addLimit(rule, from, limit)
}

func (t *tool) checkState(state *document.Node, from string, capped bool) {
	counter := t.owner + "." + document.TextOf(state.Get("counter"))
	switch {
	case !capped:
		t.refuse(from, "no condition of this rule caps the counter; add one on %s", document.Quote("state."+counter))
	case t.counters[counter]:
		t.refuse(from, "two rules add to the counter %s, and here a call would be charged only once", document.Quote(counter))
	}
	t.counters[counter] = true
}

// addLimit adds a limit that counts as Intercept's do: for all callers together, by the calendar.
func (t *tool) addLimit(rule *document.Node, from string, limit policy.Limit) {
	limit.Align, limit.Scope, limit.Refund, limit.OnDeny = "calendar", "server", "never", document.TextOf(rule.Get("on_deny"))
	t.origins[item(t.to+"/limits", len(t.Limits))] = from
	t.Limits = append(t.Limits, limit)
	t.note(noteRefund)
	t.note(noteCounts)
}
