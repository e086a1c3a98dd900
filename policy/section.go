package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/policy/internal/uri"
)

// A Kind is what a [Call] asks for.
type Kind string

// The kinds of call.
const (
	KindTool     Kind = ""
	KindResource Kind = "resource"
	KindPrompt   Kind = "prompt"
)

func (k Kind) noun() string { return cmp.Or(string(k), "tool") }

// pointer returns where a document keeps the default and hide for this kind.
func (k Kind) pointer() string {
	if k == KindTool {
		return ""
	}
	return "/" + string(k) + "s"
}

// rulesPointer returns where a document keeps the rules for names of this kind.
func (k Kind) rulesPointer() string {
	if k == KindTool {
		return "/tools"
	}
	return k.pointer() + "/rules"
}

// A Section says for resources or for prompts what a document's Default, Hide
// and Tools say for tools. A resource's name is its URI.
type Section struct {
	Default Action   `json:"default"` // [Allow] or [Deny]
	Hide    []string `json:"hide,omitempty"`
	Rules   Tools    `json:"rules,omitempty"`
}

var sectionKinds = [...]Kind{KindResource, KindPrompt}

func (d *Document) section(kind Kind) *Section {
	if kind == KindResource {
		return d.Resources
	}
	return d.Prompts
}

func decodeSection(n *document.Node) Section {
	return Section{
		Default: decodeText[Action](n.Get("default")),
		Hide:    decodeList(n.Get("hide"), decodeText[string]),
		Rules:   decodeTools(n.Get("rules")),
	}
}

// Governs reports whether the policy judges calls of a kind. Without a section
// for them, resources and prompts are all allowed and all listed.
func (p *Policy) Governs(kind Kind) bool {
	return p == nil || p.sections[kind] != nil || !slices.Contains(sectionKinds[:], kind)
}

// noRules is the index of a kind that does not exist.
var noRules ruleIndex

func (p *Policy) index(kind Kind) *ruleIndex {
	if kind == KindTool {
		return &p.tools
	}
	return cmp.Or(p.sections[kind], &noRules)
}

func (c *compiler) addSections(doc *Document) {
	c.policy.sections = map[Kind]*ruleIndex{}
	for _, kind := range sectionKinds {
		if section := doc.section(kind); section != nil {
			c.kind, c.policy.sections[kind] = kind, new(newRuleIndex(section.Default))
			if kind == KindResource {
				c.policy.canonicalURIs = newRuleIndex(Deny)
			}
			c.addHidden(section.Hide)
			c.addTools(section.Rules)
		}
	}
	c.kind = KindTool
}

// attach puts a rule in force for a name or a pattern of the kind being compiled.
func (c *compiler) attach(r *rule, name string) {
	c.policy.index(c.kind).attach(r, name)
	if c.kind == KindResource {
		c.policy.canonicalURIs.attach(r, uri.Canonical(name))
	}
}

// checkWildcard reports a name of nothing but stars, unless it can mean only one thing.
func (c *compiler) checkWildcard(pointer, name string) {
	switch {
	case name == "" || strings.Trim(name, "*") != "":
	case c.kind == KindTool:
		c.report(pointer, `a bare "*" is not a tool: use "all_tools" for a rule on every call, and "default" to allow or deny the tools that are not named`)
	case !c.policy.index(c.kind).allowByDefault:
		c.report(pointer, fmt.Sprintf(`a bare "*" would allow every %s, so it needs "default": "allow"`, c.kind))
	}
}

// checkSectionRule reports what only a tool's rule can have.
func checkSectionRule(rule placedRule, report func(pointer, message string)) {
	for field, given := range map[string]bool{"pin": rule.Pin != "", "validate_args": rule.ValidateArgs, "forwards": rule.Forwards != nil} {
		if given && rule.kind != KindTool {
			report(rule.pointer+"/"+field, fmt.Sprintf("%q is only for tools, not for a %s", field, rule.kind))
		}
	}
}

// argumentsOf returns what args stands for in a call.
func argumentsOf(call *Call) rawArguments {
	if call.Kind == KindResource {
		return rawArguments{raw: rawjson.Object(rawjson.Field{Name: "uri", Value: rawjson.Quote(call.Tool)})}
	}
	return rawArguments{raw: call.Arguments}
}

// checkURI refuses a URI that leads elsewhere than it seems to. One that would
// meet other rules as a server may read it counts as miscased.
func (c *judgement) checkURI() bool {
	if c.e.kind != KindResource {
		return true
	}
	if !uri.IsDirect(c.tool) {
		return c.refuse(InvalidCall, "", `A resource's URI must have no "." or ".." segment and no control character, encoded or not.`)
	}
	named := len(c.e.policy.index(KindResource).byName[c.tool]) > 0
	withoutFragment, _, _ := strings.Cut(c.tool, "#")
	for _, reading := range slices.Compact([]string{c.tool, withoutFragment}) {
		var other rulesInForce
		other.find(&c.e.policy.canonicalURIs, uri.Canonical(reading), "")
		c.miscased = c.miscased || other.miscased && !named ||
			slices.ContainsFunc(other.rules, func(r *rule) bool { return !slices.Contains(c.rules, r) })
	}
	return true
}

// differsForURI reports whether a condition matches a resource's URI only as a
// server may read it.
func (r *rereading) differsForURI() bool {
	plain := uri.Plain(r.tool)
	if plain == r.tool || r.matched() {
		return false
	}
	args, ok := r.parse(argumentsOf(&Call{Kind: KindResource, Tool: plain}).raw)
	return !ok || !(cursor{value: args}).each(r.cond.path.Steps, func(at cursor) bool { return !r.opposes(at) })
}

// ListsKind is [Policy.Lists] for a name of any kind. A resource or a prompt is
// listed if a rule or the default covers it, and it is not hidden. A resource
// template is matched as text, so "repo://acme/*" covers "repo://acme/{name}".
func (p *Policy) ListsKind(kind Kind, name string, caller Caller, facts Facts) bool {
	if kind == KindTool || p == nil {
		return p.Lists(name, caller, facts)
	} else if !p.Governs(kind) {
		return true
	}
	e := newEvaluation(p, &caller, &facts, nil)
	defer e.release()
	e.kind = kind
	c := e.begin(0, name)
	return c.checkName() && c.checkURI() && c.checkHidden() && c.checkListed() && (!p.listCallable || c.callable()) && !e.meter.Stopped()
}

// lintSections warns of the ways round a policy that denies by default.
func (l *linter) lintSections() {
	var open []string
	for _, kind := range sectionKinds {
		if l.doc.section(kind) == nil {
			open = append(open, fmt.Sprintf("%q", kind+"s"))
		}
	}
	if l.doc.Default == Deny && open != nil {
		l.warn(CheckOpenSection, "/default", `this denies only tools, and a server may offer the same data in other ways; add %s, with a "default"`, strings.Join(open, " and "))
	}
}
