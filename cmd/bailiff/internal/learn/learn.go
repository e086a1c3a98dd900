// Package learn writes the tightest sensible policy that admits the calls that an
// audit log shows to have been allowed.
package learn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/auditlog"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// maxTools bounds what a log of made-up names can make the learner hold.
const maxTools = 10_000

// A Result is a learned policy, and what went into it.
type Result struct {
	Document policy.Document
	// Calls were learned from, and Refused were not.
	Calls, Refused int
	// Notes say what is left for a person to do.
	Notes []string
}

// Run reads a log twice: to learn from it, and to drop any condition that one of
// its calls would not pass after all.
func Run(ctx context.Context, log auditlog.Log) (*Result, error) {
	l := &learner{
		tools: map[string]*tool{}, names: map[policy.Kind]*names{policy.KindResource: {}, policy.KindPrompt: {}},
		compiled: map[string]*policy.Policy{},
	}
	if err := log.Each(ctx, l.observe); err != nil {
		return nil, err
	}
	if l.result.Calls == 0 {
		return nil, errors.New("the log holds no call that was allowed")
	}
	l.write()

	log.Torn, log.Progress = nil, nil
	_, failure := l.result.Document.Compile()
	err := log.Each(ctx, func(record *mcpmw.Record, _ time.Time) {
		for again := record.Allowed && record.Kind == policy.KindTool; again && failure == nil; {
			var p *policy.Policy
			p, failure = l.policyFor(record.Tool)
			again = p != nil && l.loosen(p, record)
		}
	})
	return &l.result, cmp.Or(err, failure)
}

type learner struct {
	result  Result
	tools   map[string]*tool
	names   map[policy.Kind]*names
	unnamed int // calls of what no rule can name

	compiled map[string]*policy.Policy // by tool, or all of the document under wholeDocument
}

const wholeDocument = "*" // which is not the name of any tool that has a rule

func (l *learner) observe(record *mcpmw.Record, now time.Time) {
	if !record.Allowed {
		l.result.Refused++
		return
	}
	l.result.Calls++
	if record.Kind != policy.KindTool {
		if section := l.names[record.Kind]; section != nil && nameable(record.Tool) {
			section.add(record)
		} else {
			l.unnamed++
		}
		return
	}
	if t := l.tool(record.Tool); t != nil {
		t.observe(record, now)
	}
	for _, name := range record.Inner {
		if t := l.tool(name); t != nil {
			t.count(record.Grant, now)
		}
	}
}

func (l *learner) tool(name string) *tool {
	if l.tools[name] == nil {
		if !nameable(name) || len(l.tools) == maxTools {
			l.unnamed++
			return nil
		}
		l.tools[name] = &tool{arguments: map[string]*argument{}, rates: map[string]*rate{}}
	}
	return l.tools[name]
}

// nameable reports whether a rule can name this and nothing else, without holding a secret.
func nameable(name string) bool {
	return match.Nameable(name) && !holdsSecret("name", rawjson.Quote(name))
}

func (l *learner) write() {
	doc := &l.result.Document
	*doc = policy.Document{
		Version: policy.Version, Default: policy.Deny, List: "callable",
		Description: fmt.Sprintf("Learned by Bailiff from %s. Review it before you rely on it.", calls(l.result.Calls)),
		Resources:   l.names[policy.KindResource].section(), Prompts: l.names[policy.KindPrompt].section(),
	}
	var withoutValues int
	for _, name := range slices.Sorted(maps.Keys(l.tools)) {
		t := l.tools[name]
		doc.Tools = append(doc.Tools, policy.ToolRule{Name: name, Rule: t.rule(name)})
		if t.lacksValues {
			withoutValues++
		}
		if t.multiplexes && t.forwards == nil {
			l.notef(`%q calls other tools: add "forwards" to its rule, or those calls are not judged`, name)
		}
		if t.approved > 0 && t.approved < t.direct {
			l.notef("only some calls of %q needed approval: check that its approval_if holds the right ones", name)
		}
	}
	if withoutValues > 0 {
		l.notef("the log lacks argument values for %d of the tools, so those have no conditions (see --audit-redacted-values)", withoutValues)
	}
	if l.unnamed > 0 {
		l.notef("%s cannot be admitted, since a rule cannot name what they asked for, or would hold a secret", calls(l.unnamed))
	}
	if len(doc.Resources.Rules)+len(doc.Prompts.Rules) == 0 {
		l.notef("resources and prompts are refused: the log shows none, as it does when its policy has no section for them")
	}
}

func (l *learner) notef(format string, args ...any) {
	l.result.Notes = append(l.result.Notes, fmt.Sprintf(format, args...))
}

// placeOf returns where a tool's rule is in the document.
func (l *learner) placeOf(name string) (i int, found bool) {
	return slices.BinarySearchFunc(l.result.Document.Tools, name, func(t policy.ToolRule, name string) int { return cmp.Compare(t.Name, name) })
}

// policyFor returns as much of the policy as a tool's calls need, or nil if it has
// no rule. Compiling all of it for each change would grow with the square of the tools.
func (l *learner) policyFor(name string) (p *policy.Policy, err error) {
	doc := l.result.Document
	switch i, found := l.placeOf(name); {
	case !found:
		return nil, nil
	case doc.Tools[i].Rule.Forwards != nil:
		name = wholeDocument
	default:
		doc.Tools, doc.Resources, doc.Prompts = doc.Tools[i:i+1], nil, nil
	}
	if p = l.compiled[name]; p == nil {
		p, err = doc.Compile()
		l.compiled[name] = p
	}
	return p, err
}

var entryPointer = regexp.MustCompile(`/(require|approval_if)/(\d+)$`)

// loosen drops what keeps p from admitting a call, and reports whether there was any.
func (l *learner) loosen(p *policy.Policy, record *mcpmw.Record) bool {
	call, _ := auditlog.CallOf(record)
	d := p.Evaluate(call, policy.Facts{MaxArgumentBytes: math.MaxInt32})
	if d.Allowed() || d.Code == policy.ApprovalRequired && record.ApprovedBy != "" {
		return false
	}
	// The refusal may be that of a forwarded call.
	for _, name := range []string{d.Tool, call.Tool} {
		i, found := l.placeOf(name)
		if !found {
			continue
		}
		rule := &l.result.Document.Tools[i].Rule
		switch entry := entryPointer.FindStringSubmatch(d.Rule); {
		case entry != nil && name == d.Tool:
			entries := map[string]*[]policy.Entry{"require": &rule.Require, "approval_if": &rule.ApprovalIf}[entry[1]]
			index, _ := strconv.Atoi(entry[2])
			*entries = slices.Delete(*entries, index, index+1)
		case d.Code == policy.ApprovalRequired && rule.Action != "":
			rule.Action = ""
		case d.Code == policy.InvalidCall && len(rule.Require)+len(rule.ApprovalIf) > 0:
			rule.Require, rule.ApprovalIf = nil, nil
		case rule.Forwards != nil && call.Arguments != nil:
			rule.Forwards = nil
			l.notef(`%q calls other tools in more than one way: add "forwards" to its rule, or those calls are not judged`, name)
		default:
			continue
		}
		delete(l.compiled, name)
		delete(l.compiled, wholeDocument)
		return true
	}
	return false
}

func calls(n int) string {
	if n == 1 {
		return "1 call"
	}
	return fmt.Sprintf("%d calls", n)
}

// holdsSecret reports whether a member, as its name and value stand, has a secret in it.
func holdsSecret(name string, value []byte) bool {
	member := rawjson.Object(rawjson.Field{Name: name, Value: value})
	return bytes.Contains(value, []byte("[REDACTED:")) || !bytes.Equal(policy.RedactSecrets(member), member)
}
