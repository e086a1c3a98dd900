package classify

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/vouch"
	"github.com/toolbailiff/bailiff/policy"
)

// Contain makes [Recommend] add the rules that contain a hijacked agent. They
// follow from each tool's [Traits].
//
// For a day after a caller has seen text that an outsider could have written,
// its data may go only to destinations that something trustworthy vouched for:
// the user (see mcpmw.Guard.Vouch), an address book, an earlier approval, or
// [TrustDomains]. Any other call that could serve an attacker waits for a
// person. The policy also redacts secrets from results, refuses them in calls
// that send, and closes resources and prompts.
func Contain() Option { return func(o *options) { o.contain = true } }

// TrustDomains makes [Contain] vouch for every mail address and link at these
// domains and under them. Name only domains on which no outsider can get an
// address or a page. Anything that is not a plain domain, such as "example.com",
// vouches for nothing, and the policy's description says so.
func TrustDomains(domains ...string) Option {
	return func(o *options) { o.domains = append(o.domains, domains...) }
}

// The histories of a containing policy. Servers that share a store share those
// of the caller's scope, so their names and windows are the same in every policy.
const (
	outsideTextHistory = "outside_text"
	typedHistory       = vouch.History
	contactsHistory    = "contacts"
	addressesHistory   = "addresses"
	linksHistory       = "links"
	namesHistory       = "names"
)

func containingHistories(trusted []string) map[string]policy.History {
	addresses, links := trustedPatterns(trusted)
	return map[string]policy.History{
		outsideTextHistory: {Window: "day", Scope: "caller"},
		typedHistory:       {Window: "day", Scope: "caller"},
		contactsHistory:    {Window: "day", Scope: "caller", On: "success", IgnoreCase: true},
		addressesHistory:   {Window: "30d", Scope: "caller", On: "success", IgnoreCase: true, Always: addresses},
		linksHistory:       {Window: "30d", Scope: "caller", On: "success", Always: links},
		namesHistory:       {Window: "30d", Scope: "grant", On: "success", IgnoreCase: true},
	}
}

const containingDescription = ` Once a caller has seen text that an outsider could have written ("outside_text"), ` +
	`data goes only where something vouched for it: the user's own words ("typed"), the address book ("contacts"), ` +
	`or a call that went through ("addresses", "links", "names"). Anything else waits for a person.`

// A containment collects the restrictions of a containing policy.
type containment struct {
	checks []*check
	byKey  map[string]*check
}

// A check is a piece of a restriction, with the tools that need it.
type check struct {
	topic topic
	rule  policy.Rule
	tools []string
}

func (c *check) remembersNames() bool {
	return slices.ContainsFunc(c.rule.Remembers, func(item policy.Remember) bool { return item.History == namesHistory })
}

// A topic is what a restriction is for. The policy has them in this order.
type topic int

const (
	vouching topic = iota
	destinations
	linksInText
	harms
	secrets
)

// contain adds the rules to a recommended policy.
func contain(doc *policy.Document, tools []classified, domains []string) {
	c := containment{byKey: map[string]*check{}}
	doc.Description += containingDescription
	var trusted []string
	for _, domain := range domains {
		if detect.IsDomain(domain) {
			trusted = append(trusted, domain)
		} else {
			doc.Description += fmt.Sprintf(" %s is not a domain, and is not trusted.", quote(domain))
		}
	}

	// Tools whose names differ only by case may be one tool to the server.
	twins, traitsByKey := map[string][]string{}, map[string][]toolTraits{}
	collects, inWorkspace := false, false
	for _, tool := range tools {
		if key := match.Fold(tool.Name()); match.Nameable(tool.Name()) {
			traits := traitsOfTool(tool)
			twins[key], traitsByKey[key] = append(twins[key], tool.Name()), append(traitsByKey[key], traits)
			collects, inWorkspace = collects || traits.collects, inWorkspace || traits.inWorkspace
		}
	}
	var withoutOutsideText []string
	for _, key := range slices.Sorted(maps.Keys(twins)) {
		names := slices.Compact(twins[key])
		for _, traits := range traitsByKey[key] {
			c.addChecks(names, traits)
		}
		if !slices.ContainsFunc(traitsByKey[key], func(c toolTraits) bool { return c.outsideText != "" }) {
			withoutOutsideText = append(withoutOutsideText, names...)
		}
		switch v := traitsByKey[key][0].voucher; {
		case len(v.paths) == 0 || len(traitsByKey[key]) > 1 || v.role == localName && !inWorkspace:
		case collects && (v.role == address || !traitsByKey[key][0].inWorkspace):
			doc.Description += fmt.Sprintf(" %s vouches for nobody, as people seem to sign themselves up on this server.", quote(names[0]))
		default:
			c.add(names, vouching, vouchingRule(v))
		}
	}

	doc.History = containingHistories(trusted)
	doc.Restrictions = append([]policy.Restriction{outsideTextRestriction(withoutOutsideText)}, c.restrictions()...)
	if !slices.ContainsFunc(c.checks, (*check).remembersNames) {
		delete(doc.History, namesHistory) // no other server can fill it
	}
	doc.AllTools = &policy.Rule{
		Description: "What the agent never sees, it cannot give away.",
		Result:      &policy.ResultRule{Redact: []policy.Redaction{{Detect: []string{"secret"}}}},
	}
	doc.Resources, doc.Prompts = &policy.Section{Default: policy.Deny}, &policy.Section{Default: policy.Deny}
}

func (c *containment) addChecks(names []string, tool toolTraits) {
	arguments := slices.DeleteFunc(slices.Clone(tool.arguments), func(a argument) bool { return a.path == "" })
	if tool.sendsOut != "" {
		c.add(names, secrets, secretsRule(arguments))
	}
	if tool.harm != "" {
		c.add(names, harms, harmRule(tool.harm))
		// The call is held anyway, but its approver should hear of a new payee.
		arguments = slices.DeleteFunc(arguments, func(a argument) bool { return a.role != account })
	}

	addressees := slices.DeleteFunc(slices.Clone(arguments), func(a argument) bool { return !a.isAddressee() })
	for _, a := range arguments {
		if a.role != freeText || a.mayMail {
			a.required = a.required || tool.needsAddressee && len(addressees) == 1 && a.isAddressee()
			c.add(names, destinations, argumentRule(a))
		}
	}
	if tool.needsAddressee && len(addressees) > 1 {
		c.add(names, destinations, unaddressedRule(addressees))
	}
	if hasRole(arguments, freeText, opaque) {
		c.add(names, linksInText, linksRule("loose_links", "A link in text is a destination too: a reader may follow it, and a preview or a picture loads by itself."))
	} else if tool.readsByText {
		c.add(names, linksInText, linksRule("links", "A read that is given a link might load it."))
	}
}

// add notes that the tools need a rule. Tools that need the same one share it.
func (c *containment) add(tools []string, topic topic, rule policy.Rule) {
	key := string(jsonOf(rule))
	if c.byKey[key] == nil {
		c.byKey[key] = &check{topic: topic, rule: rule}
		c.checks = append(c.checks, c.byKey[key])
	}
	c.byKey[key].tools = append(c.byKey[key].tools, tools...)
}

// restrictions joins the checks of destinations that are for the same tools.
func (c *containment) restrictions() (restrictions []policy.Restriction) {
	slices.SortStableFunc(c.checks, func(a, b *check) int { return cmp.Compare(a.topic, b.topic) })
	joined := map[string]int{}
	for _, check := range c.checks {
		tools := slices.Compact(slices.Sorted(slices.Values(check.tools)))
		key := string(jsonOf(tools))
		if i, ok := joined[key]; ok && check.topic == destinations {
			r := &restrictions[i]
			r.ApprovalIf, r.Remembers = append(r.ApprovalIf, check.rule.ApprovalIf...), append(r.Remembers, check.rule.Remembers...)
			if !strings.Contains(r.Description, check.rule.Description) {
				r.Description += " " + check.rule.Description
			}
			continue
		}
		if check.topic == destinations {
			joined[key] = len(restrictions)
		}
		restrictions = append(restrictions, policy.Restriction{Tools: tools, Rule: check.rule})
	}
	return restrictions
}
