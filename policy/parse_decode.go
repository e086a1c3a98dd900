package policy

import (
	"encoding/json"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/jsonkind"
)

// decodeDocument reads a tree into Go values. A value of the wrong type, which
// the schema has reported, becomes a zero value and keeps its place in its list.
func decodeDocument(n *document.Node) *Document {
	return &Document{
		Schema:       decodeText[string](n.Get("$schema")),
		Version:      Version,
		Description:  decodeText[string](n.Get("description")),
		Default:      decodeText[Action](n.Get("default")),
		List:         decodeText[string](n.Get("list")),
		Hide:         decodeList(n.Get("hide"), decodeText[string]),
		History:      decodeMap[string](n.Get("history"), decodeHistory),
		Categories:   decodeMap[Category](n.Get("categories"), decodeRule),
		Restrictions: decodeList(n.Get("restrictions"), decodeRestriction),
		AllTools:     decodeOptional(n.Get("all_tools"), decodeRule),
		Tools:        decodeTools(n.Get("tools")),
		Resources:    decodeOptional(n.Get("resources"), decodeSection),
		Prompts:      decodeOptional(n.Get("prompts"), decodeSection),
		Facts:        decodeList(n.Get("facts"), decodeText[string]),
		Timezone:     decodeText[string](n.Get("timezone")),
		Detectors:    decodeList(n.Get("detectors"), decodeText[string]),
	}
}

func decodeTools(n *document.Node) (tools Tools) {
	if n != nil {
		for _, member := range n.Members {
			tools = append(tools, ToolRule{Name: member.Name, Rule: decodeRule(member.Value)})
		}
	}
	return tools
}

func decodeRule(n *document.Node) Rule {
	return Rule{
		Description:  decodeText[string](n.Get("description")),
		Action:       decodeText[Action](n.Get("action")),
		Reason:       decodeText[string](n.Get("reason")),
		Pin:          decodeText[string](n.Get("pin")),
		ValidateArgs: decodeFlag(n.Get("validate_args")),
		Require:      decodeList(n.Get("require"), decodeEntry),
		DenyIf:       decodeList(n.Get("deny_if"), decodeEntry),
		ApprovalIf:   decodeList(n.Get("approval_if"), decodeEntry),
		Limits:       decodeList(n.Get("limits"), decodeLimit),
		RateLimit:    decodeOptional(n.Get("rate_limit"), decodeRateLimit),
		Throttle:     decodeOptional(n.Get("throttle"), decodeThrottle),
		Forwards:     decodeOptional(n.Get("forwards"), decodeForwards),
		Records:      decodeList(n.Get("records"), decodeText[string]),
		Remembers:    decodeList(n.Get("remembers"), decodeRemember),
		Result:       decodeOptional(n.Get("result"), decodeResultRule),
	}
}

func decodeRestriction(n *document.Node) Restriction {
	return Restriction{
		Tools:      decodeList(n.Get("tools"), decodeText[string]),
		Categories: decodeList(n.Get("categories"), decodeText[Category]),
		Except:     decodeList(n.Get("except"), decodeText[string]),
		Rule:       decodeRule(n),
	}
}

func decodeEntry(n *document.Node) Entry {
	return Entry{
		Conditions: decodeList(n.Get("conditions"), decodeCondition),
		Match:      decodeText[string](n.Get("match")),
		OnDeny:     decodeText[string](n.Get("on_deny")),
	}
}

func decodeCondition(n *document.Node) Condition {
	return Condition{
		Path:       decodeText[string](n.Get("path")),
		Op:         decodeText[string](n.Get("op")),
		Value:      n.Get("value").JSON(),
		ValueFrom:  decodeText[string](n.Get("value_from")),
		IgnoreCase: decodeFlag(n.Get("ignore_case")),
		Not:        decodeFlag(n.Get("not")),
		Optional:   decodeFlag(n.Get("optional")),
		Find:       decodeText[string](n.Get("find")),
	}
}

func decodeLimit(n *document.Node) Limit {
	return Limit{
		Counter:       decodeText[string](n.Get("counter")),
		Max:           decodeNumber(n.Get("max")),
		Window:        decodeWindow(n.Get("window")),
		MaxFrom:       decodeText[string](n.Get("max_from")),
		Align:         decodeText[string](n.Get("align")),
		Scope:         decodeText[string](n.Get("scope")),
		When:          decodeList(n.Get("when"), decodeCondition),
		Per:           decodeText[string](n.Get("per")),
		Increment:     decodeNumber(n.Get("increment")),
		IncrementFrom: decodeText[string](n.Get("increment_from")),
		Refund:        decodeText[string](n.Get("refund")),
		OnDeny:        decodeText[string](n.Get("on_deny")),
	}
}

func decodeRateLimit(n *document.Node) RateLimit {
	return RateLimit{
		Max:    decodeNumber(n.Get("max")),
		Window: decodeWindow(n.Get("window")),
		Scope:  decodeText[string](n.Get("scope")),
		OnDeny: decodeText[string](n.Get("on_deny")),
	}
}

func decodeThrottle(n *document.Node) Throttle {
	return Throttle{PerSecond: decodeNumber(n.Get("per_second")), Burst: decodeNumber(n.Get("burst"))}
}

func decodeForwards(n *document.Node) Forwards {
	return Forwards{
		Tool:      decodeText[string](n.Get("tool")),
		Arguments: decodeText[string](n.Get("arguments")),
		Prefix:    decodeText[string](n.Get("prefix")),
	}
}

func decodeHistory(n *document.Node) History {
	return History{
		Window: decodeWindow(n.Get("window")),
		Scope:  decodeText[string](n.Get("scope")),
		On:     decodeText[string](n.Get("on")),

		Always:     decodeText[string](n.Get("always")),
		IgnoreCase: decodeFlag(n.Get("ignore_case")),
	}
}

func decodeWindow(n *document.Node) Window {
	if seconds := decodeNumber(n); seconds != "" {
		return Window(seconds)
	}
	text := strings.TrimSpace(decodeText[string](n))
	if strings.HasSuffix(text, "M") {
		return Window(text) // "1M" may mean a month: it must not pass for a minute
	}
	return Window(strings.ToLower(text))
}

func decodeText[T ~string](n *document.Node) T {
	if n == nil || n.Kind != jsonkind.String {
		return ""
	}
	return T(n.Text)
}

func decodeNumber(n *document.Node) json.Number {
	if n == nil || n.Kind != jsonkind.Number {
		return ""
	}
	return json.Number(n.Text)
}

func decodeFlag(n *document.Node) bool {
	return n != nil && n.Kind == jsonkind.Bool && n.Text == "true"
}

func decodeOptional[T any](n *document.Node, decode func(*document.Node) T) *T {
	if n == nil {
		return nil
	}
	return new(decode(n))
}

func decodeList[T any](n *document.Node, decode func(*document.Node) T) []T {
	if n == nil || len(n.Items) == 0 {
		return nil
	}
	list := make([]T, len(n.Items))
	for i, item := range n.Items {
		list[i] = decode(item)
	}
	return list
}

func decodeMap[K ~string, V any](n *document.Node, decode func(*document.Node) V) map[K]V {
	if n == nil || len(n.Members) == 0 {
		return nil
	}
	values := make(map[K]V, len(n.Members))
	for _, member := range n.Members {
		values[K(member.Name)] = decode(member.Value)
	}
	return values
}
