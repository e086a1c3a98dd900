package policy

import (
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/policy/internal/arguments"
	"github.com/toolbailiff/bailiff/policy/internal/redact"
)

// A Policy is a compiled policy. It is immutable and safe for concurrent use.
// A nil Policy refuses every call and lists no tool.
type Policy struct {
	source

	tools            ruleIndex
	listCallable     bool
	needsDefinitions bool
	readsTime        bool
	timezone         string
	readFacts        map[string]bool // those of factNames that a rule reads
	factNames        []string
	histories        map[string]*history
	hasThrottles     bool

	sections      map[Kind]*ruleIndex
	canonicalURIs ruleIndex // the rules for resources, under the canonical form of their names

	judgesResults, redactsTools bool
	allRedactions               redact.Rules
}

// A rule is a compiled [Rule], or an entry of hide.
type rule struct {
	rank   int          // orders the rules in force
	covers bool         // it takes its tools out of the policy's default
	simple bool         // it has no check but require, deny_if and limits that read only the call
	except []match.Glob // the names that it leaves out
	exact  bool         // it is under a tool's exact name

	action       Action
	reason       string
	pin          string
	validateArgs bool
	schemas      []schemaCondition
	shape        *arguments.Shape // what it reads of the arguments

	require, denyIf, approvalIf []entry

	limits    []*limit
	records   []*history
	remembers []rememberItem // those that read only the call
	forwards  *forwarding
	throttle  *Bucket
	throttles []Bucket // that one alone, for decisions to share

	result    *resultRule
	detectors []string // the host's, which it needs

	pointer       string
	actionPointer string
}

// NeedsDefinitions reports whether any rule depends on the definitions or the
// categories of tools.
func (p *Policy) NeedsDefinitions() bool { return p != nil && p.needsDefinitions }
