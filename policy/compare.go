package policy

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// A Direction says which way a policy has moved. Running freely is looser than
// needing approval, which is looser than being refused.
type Direction string

// The directions.
const (
	Same     Direction = "same"     // every call is treated as before
	Stricter Direction = "stricter" // nothing is treated more loosely than before
	Unknown  Direction = "unknown"  // it cannot be told whether anything is looser
	Looser   Direction = "looser"   // something is treated more loosely than before
)

// directions are in the order in which they matter.
var directions = []Direction{Looser, Unknown, Stricter}

// A Comparison says how one policy differs from another.
type Comparison struct {
	// Verdict is the direction of the first change, or Same if there is none.
	Verdict Direction `json:"verdict"`

	// Changes has the looser ones first, then the unknown, then the stricter.
	Changes []Change `json:"changes"`
}

// A Change is one difference in what two policies do.
type Change struct {
	Direction Direction `json:"direction"`

	// Subjects are the tools, resources or prompts that the change concerns, as Kind
	// says. Each is a name, a pattern, or words such as "any other tool". There are
	// none if the change is about the whole policy.
	Kind     Kind     `json:"kind,omitempty"`
	Subjects []string `json:"subjects,omitempty"`

	// Rule is a JSON Pointer into the new policy, or the old one if InOld is set.
	Rule  string `json:"rule"`
	InOld bool   `json:"in_old,omitempty"`

	// Text says what has changed. It quotes the policies, so escape it for display.
	Text string `json:"text"`

	// Witness is an example of a call that is now treated more loosely. It is nil
	// if no single call shows the change, as with a limit, a history, a redaction
	// or a list.
	Witness *Witness `json:"witness,omitempty"`
}

// A Witness is a call that the new policy treats more loosely than the old one.
// It has been evaluated under both.
type Witness struct {
	Kind      Kind            `json:"kind,omitempty"`
	Tool      string          `json:"tool"` // as in [Call]
	Arguments json.RawMessage `json:"arguments"`
	Caller    WitnessCaller   `json:"caller"`

	// These are the circumstances that the call needs, if any.
	Category   Category                   `json:"category,omitempty"`
	Definition *Definition                `json:"definition,omitempty"` // if it is not one that Compare was given
	History    map[string]int64           `json:"history,omitempty"`    // any other count is 0
	Remembered map[string][]string        `json:"remembered,omitempty"` // by history
	Facts      map[string]json.RawMessage `json:"facts,omitempty"`      // any other is null
	Time       string                     `json:"time,omitempty"`       // in the policies' time zone, as "2030-01-07 09:00"
	Result     json.RawMessage            `json:"result,omitempty"`

	// Before and After are the codes that the two policies give, or "" to allow.
	Before Code `json:"before,omitempty"`
	After  Code `json:"after,omitempty"`
}

// A WitnessCaller is the [Caller] of a [Witness], in a form for JSON.
type WitnessCaller struct {
	Grant  string         `json:"grant"`
	Scopes []string       `json:"scopes,omitempty"`
	Claims map[string]any `json:"claims,omitempty"`
}

// A CompareOption configures [Compare].
type CompareOption func(*comparer)

// CompareTools gives the server's tools. Their categories and input schemas are
// then taken as they are. Other names are still compared, since a server can
// gain a tool.
func CompareTools(tools ...LintTool) CompareOption {
	return func(c *comparer) {
		for _, tool := range tools {
			if tool.Definition != nil {
				c.tools[tool.Definition.Name()] = tool
			}
		}
	}
}

// Compare says how after differs from before. Its verdict is [Same] or [Stricter]
// only if that is proved for every call, caller, history, fact, time and result,
// given a host that supplies what the rules need. Its work is bounded, and what
// it cannot settle is [Unknown]. The same policies always get the same answer.
//
// All the patterns of both policies run side by side, which sorts every possible
// name into classes that meet the same rules. In each class, the entries that both
// policies have cancel out. For each entry that is left, the question is whether a
// call can fail it and still pass the other policy.
//
// To answer that, the engine judges values at, between and beside the constants of
// both policies: for each path alone, of every type, and in each way that a server
// may read them. Where one value cannot stand for the rest, as under a regex, every
// outcome is assumed. If no combination answers the question, that is a proof.
// Otherwise a call is built from real values and evaluated. The linter's
// "unsatisfiable" and "never-fires" rest on the same proofs.
//
// Calls past the bounds on a schema check are left out. Limits are compared from
// the same counts, although a call that is now refused leaves room for another. A
// history with the caller or global scope may be read by other servers: one with
// "on": "call" is taken to forbid there, and one with "on": "success" to permit.
func Compare(before, after *Policy, opts ...CompareOption) Comparison {
	c := &comparer{analyst: newAnalyst(), places: map[changeKey]int{}, changes: []Change{}}
	for _, opt := range opts {
		opt(c)
	}
	if before, after = orRefusing(before), orRefusing(after); before.digest != after.digest {
		c.compare(c.edition(before), c.edition(after))
	}
	slices.SortStableFunc(c.changes, func(a, b Change) int {
		return slices.Index(directions, a.Direction) - slices.Index(directions, b.Direction)
	})
	if len(c.changes) == 0 {
		return Comparison{Same, c.changes}
	}
	return Comparison{c.changes[0].Direction, c.changes}
}

// orRefusing returns a policy with a document in place of one that has none.
func orRefusing(p *Policy) *Policy {
	if p != nil && p.tree != nil {
		return p
	}
	doc := Document{Version: Version, Default: Deny, List: "callable"}
	if p == nil {
		doc.Resources, doc.Prompts = &Section{Default: Deny}, &Section{Default: Deny}
	} else {
		doc.List = ""
	}
	p, _ = doc.Compile() // which has no fault
	return p
}

// A comparer gathers the changes between two policies.
type comparer struct {
	*analyst
	changes []Change
	places  map[changeKey]int
}

type changeKey struct {
	direction  Direction
	kind       Kind
	rule, text string
}

// A finding is a way in which one policy lets through what another does not.
// Seen from the old policy it is a looser change, and from the new a stricter.
type finding struct {
	pointer string
	inLoose bool // the pointer is into the looser policy, not the tighter
	unsure  bool
	witness *Witness

	tight, loose string // what each does, such as "needs approval"; one may be ""
	note         string // why it is unsure, or what else there is to say
}

func (c *comparer) compare(before, after *edition) {
	for _, kind := range [...]Kind{KindTool, KindResource, KindPrompt} {
		if before.Governs(kind) || after.Governs(kind) {
			c.compareKind(kind, before, after)
		}
	}
	c.report(KindTool, nil, looserHistories(before, after), looserHistories(after, before))
}

func (c *comparer) compareKind(kind Kind, before, after *edition) {
	groups, complete := c.groups(kind, before, after)
	foundLooser := false
	for _, group := range groups {
		was, is := before.termsFor(group.subject), after.termsFor(group.subject)
		looser := c.looser(was, is)
		foundLooser = foundLooser || slices.ContainsFunc(looser, isSure)
		c.report(kind, group.labels, looser, c.looser(is, was))
	}
	if !complete {
		note := "the patterns overlap in too many ways to try every " + kind.noun()
		c.report(kind, nil, []finding{{pointer: kind.rulesPointer(), inLoose: true, unsure: true, note: note}}, nil)
	}
	if kind == KindResource && !foundLooser {
		c.report(kind, nil, looserSpellings(before, after), looserSpellings(after, before))
	}
}

func isSure(f finding) bool { return !f.unsure }

// report turns findings into changes. Of a part that has moved both ways, or may
// have, it tells only the looser side.
func (c *comparer) report(kind Kind, subjects []string, looser, stricter []finding) {
	for _, f := range looser {
		change := Change{Looser, kind, subjects, f.pointer, !f.inLoose, describeMove(f.tight, f.loose, f.note), f.witness}
		if f.unsure {
			change.Direction = Unknown
		}
		c.add(change)
	}
	for _, f := range stricter {
		told := slices.ContainsFunc(looser, func(other finding) bool { return other.tight == f.loose && other.loose == f.tight })
		if !told && (!f.unsure || len(looser) == 0) {
			note := ""
			if f.unsure {
				note = "it may make no difference"
			}
			c.add(Change{Stricter, kind, subjects, f.pointer, f.inLoose, describeMove(f.loose, f.tight, note), nil})
		}
	}
}

func describeMove(was, is, note string) (text string) {
	switch {
	case was == is:
		text = was
	case was == "":
		text = withAdverb("now", is)
	case is == "":
		text = withAdverb("no longer", was)
	default:
		text = was + " → " + is
	}
	if text != "" && note != "" {
		return text + " (" + note + ")"
	}
	return cmp.Or(text, note)
}

func withAdverb(adverb, phrase string) string {
	if rest, ok := strings.CutPrefix(phrase, "is "); ok {
		return "is " + adverb + " " + rest
	}
	return adverb + " " + phrase
}

// add joins a change to one that says the same of other subjects.
func (c *comparer) add(change Change) {
	key := changeKey{change.Direction, change.Kind, change.Rule, change.Text}
	place, known := c.places[key]
	if !known {
		place, c.places[key] = len(c.changes), len(c.changes)
		c.changes = append(c.changes, change)
		c.changes[place].Subjects = nil
	}
	for _, subject := range change.Subjects {
		if all := &c.changes[place].Subjects; !slices.Contains(*all, subject) {
			*all = append(*all, subject)
		}
	}
}
