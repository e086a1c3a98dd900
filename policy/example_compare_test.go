package policy_test

import (
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/policy"
)

func ExampleCompare() {
	refundsUpTo := func(amount string) *policy.Policy {
		p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {
			"refund": {"require": [{"conditions": [{"path": "args.amount", "op": "lte", "value": ` + amount + `}]}]}}}`))
		if err != nil {
			log.Fatal(err)
		}
		return p
	}
	before, after := refundsUpTo("500"), refundsUpTo("5000")

	comparison := policy.Compare(before, after)
	for _, change := range comparison.Changes {
		fmt.Println(change.Direction, change.Rule)
		if witness := change.Witness; witness != nil {
			fmt.Println(witness.Tool, string(witness.Arguments))
		}
	}
	// Output:
	// looser /tools/refund/require/0
	// refund {"amount":5000}
}
