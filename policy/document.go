package policy

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Version is the version of the policy format that this package reads.
const Version = "1"

// A Document is a policy as Go values. Its fields are those of the format, and
// a zero field is one that is left out. Numbers are [json.Number], so that they
// stay exact.
type Document struct {
	Schema       string             `json:"$schema,omitempty"`
	Version      string             `json:"version"` // must be [Version]
	Description  string             `json:"description,omitempty"`
	Default      Action             `json:"default"`        // [Allow] or [Deny]
	List         string             `json:"list,omitempty"` // "all" or "callable"
	Hide         []string           `json:"hide,omitempty"`
	History      map[string]History `json:"history,omitempty"`
	Tools        Tools              `json:"tools,omitempty"`
	Categories   map[Category]Rule  `json:"categories,omitempty"`
	Restrictions []Restriction      `json:"restrictions,omitempty"`
	AllTools     *Rule              `json:"all_tools,omitempty"`
	Resources    *Section           `json:"resources,omitempty"`
	Prompts      *Section           `json:"prompts,omitempty"`
	Detectors    []string           `json:"detectors,omitempty"` // the kinds that [Facts.Detectors] adds
	Facts        []string           `json:"facts,omitempty"`     // the names of the host's facts that rules read
	Timezone     string             `json:"timezone,omitempty"`  // an IANA name; UTC by default
}

// An Action is what a rule does with a call before any condition is read.
type Action string

// The actions. A rule with no action allows.
const (
	Allow           Action = "allow"
	Deny            Action = "deny"
	Hide            Action = "hide"
	RequireApproval Action = "require_approval"
)

// Tools holds the rules for tool names and patterns, in document order. In JSON
// it is an object.
type Tools []ToolRule

// A ToolRule is the rule for one tool name, or for a pattern in which * stands
// for any run of characters.
type ToolRule struct {
	Name string
	Rule Rule
}

// A Rule is what must hold for a call. The zero Rule allows it.
type Rule struct {
	Description  string      `json:"description,omitempty"`
	Action       Action      `json:"action,omitempty"`
	Reason       string      `json:"reason,omitempty"`
	Pin          string      `json:"pin,omitempty"` // see [Definition.PinV2]
	ValidateArgs bool        `json:"validate_args,omitempty"`
	Require      []Entry     `json:"require,omitempty"`
	DenyIf       []Entry     `json:"deny_if,omitempty"`
	ApprovalIf   []Entry     `json:"approval_if,omitempty"`
	Limits       []Limit     `json:"limits,omitempty"`
	RateLimit    *RateLimit  `json:"rate_limit,omitempty"`
	Throttle     *Throttle   `json:"throttle,omitempty"`
	Forwards     *Forwards   `json:"forwards,omitempty"`
	Records      []string    `json:"records,omitempty"`
	Remembers    []Remember  `json:"remembers,omitempty"`
	Result       *ResultRule `json:"result,omitempty"`
}

// A Restriction adds the checks of its rule to the tools and the categories
// that it lists. It never makes a tool allowed.
type Restriction struct {
	Tools      []string   `json:"tools,omitempty"`
	Categories []Category `json:"categories,omitempty"`
	Except     []string   `json:"except,omitempty"` // names or patterns that it leaves out
	Rule
}

// An Entry is true when all of its conditions are, and so also when it has none.
// If Match is "any", it is true when one is.
type Entry struct {
	Conditions []Condition `json:"conditions"`
	Match      string      `json:"match,omitempty"` // "all" or "any"
	OnDeny     string      `json:"on_deny,omitempty"`
}

// A Condition tests the value at Path with the operator Op, against either
// Value or the value at ValueFrom.
type Condition struct {
	Path       string          `json:"path"`
	Op         string          `json:"op"`
	Value      json.RawMessage `json:"value,omitempty"`
	ValueFrom  string          `json:"value_from,omitempty"`
	IgnoreCase bool            `json:"ignore_case,omitempty"`
	Not        bool            `json:"not,omitempty"`
	Optional   bool            `json:"optional,omitempty"`
	Find       string          `json:"find,omitempty"` // "links", "loose_links" or "emails": it is about those in the strings at Path
}

// A Limit caps a named counter within a window.
type Limit struct {
	Counter       string      `json:"counter"`
	Max           json.Number `json:"max,omitempty"` // required
	MaxFrom       string      `json:"max_from,omitempty"`
	Window        Window      `json:"window"`
	Align         string      `json:"align,omitempty"` // "sliding" or "calendar"
	Scope         string      `json:"scope,omitempty"` // "grant", "session", "server", "caller" or "global"
	When          []Condition `json:"when,omitempty"`
	Per           string      `json:"per,omitempty"`
	Increment     json.Number `json:"increment,omitempty"`
	IncrementFrom string      `json:"increment_from,omitempty"`
	Refund        string      `json:"refund,omitempty"` // "never" or "on_error"
	OnDeny        string      `json:"on_deny,omitempty"`
}

// A RateLimit caps the calls of one rule, on a counter private to that rule.
type RateLimit struct {
	Max    json.Number `json:"max,omitempty"` // required
	Window Window      `json:"window"`
	Scope  string      `json:"scope,omitempty"` // as in [Limit], but "session" by default
	OnDeny string      `json:"on_deny,omitempty"`
}

// A Throttle is a token bucket for each grant. It counts refused calls too.
type Throttle struct {
	PerSecond json.Number `json:"per_second,omitempty"` // required
	Burst     json.Number `json:"burst,omitempty"`      // required
}

// Forwards gives the paths at which a tool that calls other tools takes their
// names and their arguments.
type Forwards struct {
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	Prefix    string `json:"prefix,omitempty"` // put before each name
}

// A History counts the recent calls that name it in [Rule.Records] or
// [Rule.Remembers], and keeps the values of the latter.
type History struct {
	Window Window `json:"window"`
	Scope  string `json:"scope,omitempty"` // as in [Limit]
	On     string `json:"on,omitempty"`    // "call" or "success"

	// IgnoreCase compares the values that it keeps without regard to ASCII case.
	IgnoreCase bool `json:"ignore_case,omitempty"`

	// Always is an RE2 pattern. seen_in finds any string that it matches from
	// start to end, as if that had been kept.
	Always string `json:"always,omitempty"`
}

// A Window is a length of time: a name ("minute"), a duration ("15m") or a
// number of seconds ("60").
type Window string

// MarshalJSON writes a number of seconds as a number, and the rest as a string.
func (w Window) MarshalJSON() ([]byte, error) {
	if w != "" && w[0] >= '0' && w[0] <= '9' && json.Valid([]byte(w)) {
		return []byte(w), nil
	}
	return json.Marshal(string(w))
}

// UnmarshalJSON reads a number or a string.
func (w *Window) UnmarshalJSON(data []byte) error {
	var seconds json.Number
	if json.Unmarshal(data, &seconds) == nil {
		*w = Window(seconds)
		return nil
	}
	return json.Unmarshal(data, (*string)(w))
}

// MarshalJSON writes the entry, with an empty list if it has no conditions.
func (e Entry) MarshalJSON() ([]byte, error) {
	type plain Entry
	if e.Conditions == nil {
		e.Conditions = []Condition{}
	}
	return marshal(plain(e))
}

// MarshalJSON writes the rules as the members of an object, in order.
func (t Tools) MarshalJSON() ([]byte, error) {
	out := []byte{'{'}
	for i, tool := range t {
		name, err := marshal(tool.Name)
		if err != nil {
			return nil, err
		}
		rule, err := marshal(tool.Rule)
		if err != nil {
			return nil, fmt.Errorf("the rule for %q: %w", tool.Name, err)
		}
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, name...), ':'), rule...)
	}
	return append(out, '}'), nil
}

// marshal is json.Marshal without the escapes for HTML, which would make
// regular expressions and messages hard to read.
func marshal(v any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
