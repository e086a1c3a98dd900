package policy_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/policy"
)

func ExampleParse_faults() {
	_, err := policy.Parse([]byte(`{
  "version": "1",
  "default": "denny",
  "tools": { "pay": { "deny_iff": [] } }
}`))
	if invalid, ok := errors.AsType[*policy.LoadError](err); ok {
		for _, fault := range invalid.Faults {
			fmt.Println(fault)
		}
	}
	// Output:
	// 3:3: "default" must be "allow" or "deny", not "denny" (did you mean "deny"?) (at /default)
	// 4:23: unknown field "deny_iff" (did you mean "deny_if"?) (at /tools/pay/deny_iff)
}

func ExampleDocument() {
	doc := policy.Document{
		Version: policy.Version,
		Default: policy.Deny,
		Tools: policy.Tools{
			{Name: "get_*"},
			{Name: "run_build", Rule: policy.Rule{
				RateLimit: &policy.RateLimit{Max: "10", Window: "minute", Scope: "grant"},
			}},
		},
		Resources: &policy.Section{Default: policy.Deny},
		Prompts:   &policy.Section{Default: policy.Allow},
	}
	p, err := doc.Compile()
	if err != nil {
		log.Fatal(err)
	}
	file, err := doc.JSON()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d warnings in\n%s", len(p.Lint()), file)
	// Output:
	// 0 warnings in
	// {
	//   "version": "1",
	//   "default": "deny",
	//   "tools": {
	//     "get_*": {},
	//     "run_build": {
	//       "rate_limit": {
	//         "max": 10,
	//         "window": "minute",
	//         "scope": "grant"
	//       }
	//     }
	//   },
	//   "resources": {
	//     "default": "deny"
	//   },
	//   "prompts": {
	//     "default": "allow"
	//   }
	// }
}

func ExamplePolicy_Lint() {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow", "hide": ["getUser"]}`))
	if err != nil {
		log.Fatal(err)
	}
	tool, err := policy.ParseDefinition([]byte(`{"name": "get_user", "inputSchema": {"type": "object"}}`))
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range p.Lint(policy.LintTool{Definition: tool, Category: policy.Read}) {
		fmt.Printf("%s: %s\n", warning.Check, warning.Message)
	}
	// Output:
	// no-match: "getUser" matches none of the server's tools (did you mean "get_user"?)
}
