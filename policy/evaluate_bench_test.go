package policy_test

import (
	"strings"
	"testing"

	"github.com/toolbailiff/bailiff/policy"
)

func BenchmarkEvaluate(b *testing.B) {
	const conditions = `"require": [{"conditions": [{"path": "args.amount", "op": "lte", "value": 500},
			{"path": "args.currency", "op": "in", "value": ["usd", "eur", "gbp"]}]}],
		"deny_if": [{"conditions": [{"path": "args.note", "op": "regex", "value": "(?i)password"}]}]`
	const start = `{"amount":120,"currency":"eur","customer":"cus_9f2c41d7a0","notify":true,"path":"/srv/app/main.go","note":"Parcel arrived damaged"`
	for _, c := range []struct{ name, rule, more string }{
		{"conditions", conditions, ""},
		{"limits", conditions + `, "throttle": {"per_second": 1, "burst": 1}, "limits": [{"counter": "c", "max": 900, "window": "day", "increment_from": "args.amount"}]`, ""},
		{"paths", `"require": [{"conditions": [{"path": "args.path", "op": "path_within", "value": "/srv"}]}],
			"deny_if": [{"conditions": [{"path": "args.path", "op": "path_glob", "value": ["**/.env", "/srv/private/**"]}]}]`, ""},
		{"records", conditions, `,"items":[` + strings.Repeat(`{"sku":"A-1042","quantity":2,"gift":false},`, 1000) + `{}]`},
	} {
		p, call := ruleForT(b, c.rule), callOf("t", start+c.more+"}")
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if d := p.Evaluate(call, policy.Facts{}); !d.Allowed() {
					b.Fatal(d.Reason)
				}
			}
		})
	}
}
