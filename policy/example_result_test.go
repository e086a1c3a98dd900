package policy_test

import (
	"fmt"
	"log"
	"regexp"

	"github.com/toolbailiff/bailiff/policy"
)

func ExampleDecision_JudgeResult() {
	p, err := policy.Parse([]byte(`{
		"version": "1",
		"default": "allow",
		"detectors": ["badge"],
		"all_tools": {"result": {"redact": [{"detect": ["email", "badge"]}]}}
	}`))
	if err != nil {
		log.Fatal(err)
	}
	badge := regexp.MustCompile(`B-\d{4}`)
	facts := policy.Facts{Detectors: map[string]policy.Detector{
		"badge": func(text string) (found [][2]int) {
			for _, match := range badge.FindAllStringIndex(text, -1) {
				found = append(found, [2]int(match))
			}
			return found
		},
	}}

	call := policy.Call{Tool: "find_person"}
	decision := p.Evaluate(call, facts)
	result := []byte(`{"content":[{"type":"text","text":"Ann, ann@example.com, B-1234"}]}`)

	delivery := decision.JudgeResult(call, facts, policy.Response{Result: result})
	fmt.Println(string(delivery.JSON))
	fmt.Println(delivery.Redacted)
	// Output:
	// {"content":[{"type":"text","text":"Ann, [REDACTED:email], [REDACTED:badge]"}]}
	// map[badge:1 email:1]
}
