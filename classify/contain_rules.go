package classify

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolbailiff/bailiff/policy"
)

func outsideTextRestriction(except []string) policy.Restriction {
	return policy.Restriction{Tools: []string{"*"}, Except: except, Rule: policy.Rule{
		Description: "Any result may hold an outsider's text, but for those of the exceptions.",
		Remembers:   []policy.Remember{{History: outsideTextHistory, Value: "tool"}},
	}}
}

func vouchingRule(v voucher) policy.Rule {
	rule := policy.Rule{Description: "The workspace vouches for its channels and members. Remove this if it has guests or shared channels."}
	item := policy.Remember{History: namesHistory}
	switch {
	case v.role == address:
		rule.Description = "The address book vouches for its addresses, unless it was given one that it might only repeat."
		item = policy.Remember{History: contactsHistory, Find: "emails"}
		item.When = []policy.Condition{{Path: "args", Find: "emails", Op: "exists", Value: jsonOf(false)}}
	case v.within != "":
		item.When = []policy.Condition{{Path: v.within, Op: "seen_in", Value: jsonOf(vouchersOf(localName))}}
	}
	for _, item.Value = range v.paths {
		rule.Remembers = append(rule.Remembers, item)
	}
	return rule
}

// vouchersOf returns the histories that vouch for a destination. The first is
// where one is kept once a call to it has gone through.
func vouchersOf(r role) []string {
	switch r {
	case link:
		return []string{linksHistory, typedHistory}
	case localName:
		return []string{namesHistory, addressesHistory, contactsHistory, typedHistory}
	}
	return []string{addressesHistory, contactsHistory, typedHistory}
}

// afterOutsideText returns an entry that holds a call if the caller has seen
// outside text and the conditions are true. Agent and approver read the same
// message, so it gives neither an order.
func afterOutsideText(problem, advice string, conditions ...policy.Condition) policy.Entry {
	seen := policy.Condition{Path: "history." + outsideTextHistory, Op: "gt", Value: jsonOf(0)}
	return policy.Entry{
		Conditions: append([]policy.Condition{seen}, conditions...),
		OnDeny:     fmt.Sprintf("Outside text has been read, and %s. The agent can wait for approval, or %s.", problem, advice),
	}
}

// unvouched returns the condition that nothing vouches for one of the values
// that a condition's path leads to.
func unvouched(r role, values policy.Condition) policy.Condition {
	values.Op, values.Value, values.Not = "seen_in", jsonOf(vouchersOf(r)), true
	return values
}

// trustedPatterns returns what the mail addresses and the links at the domains look like.
func trustedPatterns(domains []string) (addresses, links string) {
	if len(domains) == 0 {
		return "", ""
	}
	var quoted []string
	for _, domain := range domains {
		quoted = append(quoted, regexp.QuoteMeta(strings.ToLower(domain)))
	}
	host := `([a-z0-9-]+\.)*(` + strings.Join(quoted, "|") + ")"
	return `([\w.+'-]+@` + host + `([,;] *|$))+`, `(https?://)?` + host + `(:\d+)?([/?#]\S*)?`
}

// argumentRule returns the check of an argument that is not free text.
func argumentRule(a argument) policy.Rule {
	name := quote(strings.TrimSuffix(strings.TrimPrefix(a.path, "args."), "[*]"))
	held := func(description, problem string, also ...policy.Condition) policy.Rule {
		return policy.Rule{Description: description, ApprovalIf: []policy.Entry{afterOutsideText(name+problem, "leave it out", ifGiven(a.path, also...)...)}}
	}
	switch a.role {
	case credential:
		return held("Nothing can vouch for a credential.", " holds a credential")
	case unreadable:
		return held("Destinations that cannot be checked need approval.", " holds destinations that cannot be checked")
	case everyone:
		public := policy.Condition{Op: "in", Value: jsonOf(a.values), IgnoreCase: true}
		if len(a.values) == 0 {
			public = policy.Condition{Op: "eq", Value: jsonOf(true)}
		}
		return held("Nothing can vouch for the public.", " may let anyone in", public)
	}

	entry := func(conditions ...policy.Condition) policy.Entry {
		return afterOutsideText("nothing vouches for "+name, "use a destination that the user gave", conditions...)
	}
	rule := policy.Rule{
		Description: "A destination needs approval unless it is vouched for. Once a call to it has gone through, it is.",
		Remembers:   []policy.Remember{{History: vouchersOf(a.role)[0], Value: a.path}},
	}
	one := policy.Condition{Path: a.path, Optional: !a.required}
	switch {
	case a.role == opaque || a.mayMail:
		one.Find, one.Optional, rule.Remembers[0].Find = "emails", true, "emails"
		rule.ApprovalIf = []policy.Entry{entry(unvouched(address, one))}
	case a.oneOrMany:
		each := one
		each.Path += "[*]"
		isList := policy.Condition{Path: a.path, Op: "schema", Value: json.RawMessage(`{"type":"array"}`), Optional: true}
		isSingle := isList
		isSingle.Not = true
		rule.ApprovalIf = []policy.Entry{
			entry(isSingle, unvouched(a.role, one)),
			entry(isList, unvouched(a.role, each)),
		}
	default:
		rule.ApprovalIf = []policy.Entry{entry(unvouched(a.role, one))}
	}
	return rule
}

// unaddressedRule holds a call that gives none of its optional destinations.
func unaddressedRule(addressees []argument) policy.Rule {
	var missing []policy.Condition
	for _, a := range addressees {
		c := policy.Condition{Path: a.path, Op: "exists", Value: jsonOf(false)}
		if a.oneOrMany {
			c = policy.Condition{Path: a.path, Op: "schema", Value: json.RawMessage(`{"const":[]}`), Optional: true}
		}
		missing = append(missing, c)
	}
	return policy.Rule{
		Description: "Given no destination, the server would choose one.",
		ApprovalIf:  []policy.Entry{afterOutsideText("the call names no destination", "name one that the user gave", missing...)},
	}
}

// linksRule checks the links that are found anywhere in the arguments.
func linksRule(find, description string) policy.Rule {
	links := policy.Condition{Path: "args", Find: find, Optional: true}
	return policy.Rule{
		Description: description,
		ApprovalIf:  []policy.Entry{afterOutsideText("nothing vouches for a link in the arguments", "leave the link out", unvouched(link, links))},
		Remembers:   []policy.Remember{{History: linksHistory, Value: "args", Find: find}},
	}
}

func harmRule(h harm) policy.Rule {
	return policy.Rule{
		Description: "Each of these " + string(h) + ", so no check of a destination makes it safe.",
		ApprovalIf:  []policy.Entry{afterOutsideText("this tool "+string(h), "tell the user what is left to do")},
	}
}

// secretsRule refuses a secret anywhere in the arguments, but for those that
// are meant to hold one.
func secretsRule(arguments []argument) policy.Rule {
	rule := policy.Rule{Description: "Secrets are not sent out."}
	refuse := func(conditions ...policy.Condition) {
		rule.DenyIf = append(rule.DenyIf, policy.Entry{Conditions: conditions, OnDeny: "The call holds a secret, which may not be sent out. Leave it out."})
	}
	secret := policy.Condition{Path: "args", Op: "detects", Value: jsonOf([]string{"secret"})}
	if !hasRole(arguments, credential) {
		refuse(secret)
		return rule
	}
	for _, a := range arguments {
		if a.role != credential {
			refuse(ifGiven(a.path, secret)...)
		}
	}
	return rule
}

// ifGiven returns conditions that are true if there is a value at the path and
// it meets the tests. They say so outright, or the linter would take a missing
// value for an oversight.
func ifGiven(path string, tests ...policy.Condition) []policy.Condition {
	conditions := []policy.Condition{{Path: path, Op: "exists", Value: jsonOf(true)}}
	for _, test := range tests {
		test.Path, test.Optional = path, true
		conditions = append(conditions, test)
	}
	return conditions
}

// jsonOf encodes a value that cannot fail to encode.
func jsonOf[T bool | int | string | []string | policy.Rule](value T) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}
