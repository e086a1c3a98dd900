package policy_test

import (
	"encoding/json"
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/policy"
)

const refundPolicy = `{
  "version": "1",
  "default": "deny",
  "tools": {
    "create_refund": {
      "require": [{"conditions": [{"path": "args.currency", "op": "in", "value": ["usd", "eur"]}]}],
      "deny_if": [{"conditions": [{"path": "args.amount", "op": "gt", "value": 500}]}],
      "limits": [{"counter": "refunds", "window": "day", "max": 1000, "increment_from": "args.amount"}]
    }
  }
}`

func ExamplePolicy_Evaluate() {
	p, err := policy.Parse([]byte(refundPolicy))
	if err != nil {
		log.Fatal(err)
	}
	for _, arguments := range []string{
		`{"amount": 20.5, "currency": "usd"}`,
		`{"amount": 20.5, "currency": "gbp"}`,
		`{"amount": 1, "Amount": 900, "currency": "usd"}`,
	} {
		decision := p.Evaluate(policy.Call{Tool: "create_refund", Arguments: json.RawMessage(arguments)}, policy.Facts{})
		if decision.Allowed() {
			fmt.Println("allowed, if there is room for", decision.Charges[0].Amount)
		} else {
			fmt.Printf("%s: %s\n", decision.Code, decision.Reason)
		}
	}
	// Output:
	// allowed, if there is room for 20.5
	// condition: The call is allowed only when args.currency is one of ["usd","eur"].
	// invalid_call: The arguments cannot be accepted: a key differs from "amount" only by letter case.
}

func ExamplePolicy_Explain() {
	p, err := policy.Parse([]byte(refundPolicy))
	if err != nil {
		log.Fatal(err)
	}
	call := policy.Call{Tool: "create_refund", Arguments: json.RawMessage(`{"amount": 900, "currency": "usd"}`)}
	fmt.Print(p.Explain(call, policy.Facts{}))
	// Output:
	// condition by /tools/create_refund/deny_if/0: The call is refused when args.amount is greater than 500.
	// call of "create_refund"
	//   /tools/create_refund
	//     require/0 [true]
	//       conditions/0: args.currency is one of ["usd","eur"] [true]
	//     deny_if/0 [true]
	//       conditions/0: args.amount is greater than 500 [true]
	//     limits/0: 1000 per day on args.amount, in grant scope [not reached]
}
