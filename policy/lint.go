package policy

import (
	"errors"
	"fmt"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/schema"
)

// A Check names one of the linter's checks.
type Check string

// The linter's checks that need only the policy.
const (
	CheckUnanchoredRegex Check = "unanchored-regex" // a regex in require that matches part of a string
	CheckRenewableLimit  Check = "renewable-limit"  // a limit that a client can start afresh, with no firm one behind it
	CheckPerClaim        Check = "per-claim"        // per on a claim, in a scope that is one caller's anyway
	CheckNoEffect        Check = "no-effect"        // a part that cannot do what it seems to, such as history that nothing records
	CheckOpenSection     Check = "open-section"     // tools are denied by default, and resources or prompts are not judged

	CheckAllowsEverything    Check = "allows-everything"    // a policy that can refuse nothing
	CheckEveryElement        Check = "every-element"        // in on each element of a claim, where any one was meant
	CheckHostDenyList        Check = "host-deny-list"       // host_in that lists what is forbidden
	CheckOptionalRestriction Check = "optional-restriction" // optional, which lets tools without that argument through a restriction
	CheckTildePath           Check = "tilde-path"           // a glob that starts with ~

	CheckUnsatisfiable Check = "unsatisfiable" // conditions that no call can satisfy
	CheckNeverFires    Check = "never-fires"   // an entry or a when that is true for no call that gets as far
)

// The linter's checks that need the server's tools.
const (
	CheckNoMatch            Check = "no-match"            // a name or pattern that matches no tool
	CheckUnknownPath        Check = "unknown-path"        // a path that the input schema lacks
	CheckOptionalArgument   Check = "optional-argument"   // deny_if or approval_if on an argument that can be left out
	CheckDestructivePattern Check = "destructive-pattern" // a pattern that allows a destructive tool
	CheckLeftOpen           Check = "left-open"           // a destructive or financial tool with no check
	CheckNoForwards         Check = "no-forwards"         // a multiplexer whose inner calls are not judged
	CheckBadSchema          Check = "bad-schema"          // validate_args on a schema that does not compile
	CheckStalePin           Check = "stale-pin"           // a pin that the definition does not match
)

// A LintTool is one of a server's tools, as the linter needs to know it.
// Package classify works out the category and spots multiplexers.
type LintTool struct {
	Definition  *Definition
	Category    Category
	Multiplexer bool // it calls other tools
}

// Lint returns warnings, in document order, about what loads but probably does
// not do what was meant. Given all of a server's tools, it also checks the
// policy against them. A tool with no Definition is passed over.
func (p *Policy) Lint(tools ...LintTool) []Fault {
	if p == nil || p.tree == nil {
		return nil
	}
	l := newLinter(p, tools)
	for _, rule := range l.rules {
		l.lintConditions(rule)
		l.lintLimits(rule)
		l.lintPaths(rule)
		l.lintTraps(rule)
	}
	l.lintLogic()
	l.lintHistory()
	l.lintFacts()
	l.lintOpenness()
	l.lintSections()
	l.lintSpelling()
	if len(l.tools) > 0 {
		l.lintNames()
	}
	for _, tool := range l.tools {
		l.lintTool(tool)
	}
	for i := range l.warnings {
		at := p.tree.Locate(l.warnings[i].Pointer)
		l.warnings[i].Line, l.warnings[i].Column = at.Line, at.Column
	}
	return relocate(l.warnings, p.locate)
}

func (l *linter) warn(check Check, pointer, format string, args ...any) {
	l.warnings = append(l.warnings, Fault{Pointer: pointer, Message: fmt.Sprintf(format, args...), Check: check})
}

// lintSpelling warns of names with an invisible character, which pasting brings along.
func (l *linter) lintSpelling() {
	for _, named := range l.doc.placedNames() {
		if _, unseen, _ := display.Cut(named.name); unseen != "" && !l.matched[named.name] {
			l.warn(CheckNoEffect, named.pointer, "%s has an invisible character, so it does not match the name that it looks like", display.Line(document.Quote(named.name)))
		}
	}
}

// lintTool checks what the rules in force make of one of the server's tools.
func (l *linter) lintTool(tool *lintSubject) {
	if tool.refused {
		return
	}
	name := document.Quote(tool.name)
	for _, rule := range tool.rules {
		if rule.Pin != "" && !tool.Definition.MatchesPin(rule.Pin) {
			l.warn(CheckStalePin, rule.pointer+"/pin", "%s does not match this pin, so it is refused; if its definition is as it should be, pin %s", name, tool.Definition.PinV2())
		}
	}
	if rule := tool.find(func(r *placedRule) bool { return r.ValidateArgs }); rule != nil {
		if err := tool.Definition.CheckSchema(); err != nil {
			format := "every call of %s will be refused, because its input schema cannot be used: %v"
			if _, partly := errors.AsType[*schema.PatternError](err); partly {
				format = "a call of %s will be refused if it gives a value for one pattern of its input schema: %v"
			}
			l.warn(CheckBadSchema, rule.pointer+"/validate_args", format, name, err)
		}
	}
	if tool.Multiplexer && !tool.has(func(r *placedRule) bool { return r.Forwards != nil }) {
		l.warn(CheckNoForwards, tool.allowedBy(), `%s calls other tools, and without "forwards" the policy does not see those calls`, name)
	}
	l.lintExposure(tool)
}

// lintExposure warns of a dangerous tool that is allowed by accident or outright.
func (l *linter) lintExposure(tool *lintSubject) {
	if tool.Category != Destructive && tool.Category != Financial || tool.has(func(r *placedRule) bool { return r.Action == RequireApproval }) {
		return
	}
	name := document.Quote(tool.name)
	first := tool.find(func(r *placedRule) bool { return r.covers })
	if tool.Category == Destructive && first != nil && len(first.tools) == 1 && match.IsGlob(first.tools[0].name) {
		l.warn(CheckDestructivePattern, first.pointer, "the pattern %s allows %s, which is destructive; deny that tool, or name it if this is meant", document.Quote(first.tools[0].name), name)
		return
	}
	// What every call must pass was not written with this tool in mind.
	checked := tool.has(func(r *placedRule) bool {
		return r.pointer != "/all_tools" && (r.RateLimit != nil || len(r.Require)+len(r.DenyIf)+len(r.ApprovalIf)+len(r.Limits) > 0)
	})
	if !checked {
		l.warn(CheckLeftOpen, tool.allowedBy(), "%s is %s, and is allowed with no condition, limit or approval of its own", name, tool.Category)
	}
}
