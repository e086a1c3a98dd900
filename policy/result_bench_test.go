package policy_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/toolbailiff/bailiff/policy"
)

// BenchmarkJudgeResult gives the time for a byte, which should not grow with the result.
func BenchmarkJudgeResult(b *testing.B) {
	for _, rule := range []struct{ name, result string }{
		{"size", `"max_bytes": 100000000`},
		{"withhold", `"withhold_if": [{"conditions": [{"path": "result.text", "op": "regex", "value": "(?i)\\bconfidential\\b"}]}]`},
		{"detect", `"redact": [{"detect": ["secret", "card", "iban", "email", "hidden_text"]}]`},
		{"regex", `"redact": [{"regex": "\\b\\d{3}-\\d{2}-\\d{4}\\b"}]`},
		{"path", `"redact": [{"path": "result.data..badge"}]`},
	} {
		p, call := ruleForT(b, `"result": {`+rule.result+`}`), callOf("t", `{}`)
		decision := p.Evaluate(call, policy.Facts{})
		for _, shape := range []struct {
			name   string
			result func(size int) string
		}{{"prose", proseResult}, {"records", recordsResult}} {
			for _, size := range []int{150, 64 << 10, 1 << 20} {
				response := policy.Response{Result: []byte(shape.result(size))}
				b.Run(fmt.Sprint(rule.name, "/", shape.name, "/", size), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						if d := decision.JudgeResult(call, policy.Facts{}, response).Decision; !d.Allowed() {
							b.Fatal(d.Reason)
						}
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(response.Result)), "ns/B")
				})
			}
		}
	}
}

func proseResult(size int) string {
	words := strings.Split("The customer wrote on 3 May to say that her parcel had arrived with a broken corner, and asked "+
		"whether we would send another.\n Support agreed to a \"full\" refund: 42.50 within five days.", " ")
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for text.Len() < size-len(textResult("")) {
		text.WriteString(words[random.IntN(len(words))] + " ")
	}
	return textResult(text.String())
}

// recordsResult has its data twice, as the SDKs send it, and something for each rule to take out.
func recordsResult(size int) string {
	var records []string
	for i := range 1 + size/280 {
		records = append(records, fmt.Sprintf(`{"id":%d,"name":"Ann Lee","mail":"ann%[1]d@example.com","badge":"123-45-%04d","active":true,"note":"Prefers the morning."}`, i, i))
	}
	data := `{"staff":[` + strings.Join(records, ",") + `]}`
	return strings.TrimSuffix(textResult(data), "}") + `,"structuredContent":` + data + "}"
}
