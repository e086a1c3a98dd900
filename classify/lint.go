package classify

import "github.com/toolbailiff/bailiff/policy"

// Lint runs [policy.Policy.Lint] against a server's tools, once it has
// classified them. With no tools it checks the policy alone.
func Lint(p *policy.Policy, tools []*policy.Definition, opts ...Option) []policy.Fault {
	var known []policy.LintTool
	for _, tool := range classifyAll(tools, opts) {
		known = append(known, policy.LintTool{Definition: tool.Definition, Category: tool.Category, Multiplexer: tool.Multiplexer})
	}
	return p.Lint(known...)
}
