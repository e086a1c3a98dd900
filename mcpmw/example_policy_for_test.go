package mcpmw_test

import (
	"cmp"
	"context"
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func ExampleWithPolicyFor() {
	allowing := func(pattern string) *policy.Policy {
		doc := policy.Document{Version: policy.Version, Default: policy.Deny, Tools: policy.Tools{{Name: pattern}}}
		p, err := doc.Compile()
		if err != nil {
			log.Fatal(err)
		}
		return p
	}
	everyoneElse, support, finance := allowing("get_*"), allowing("ticket_*"), allowing("invoice_*")

	byTeam := map[string]*policy.Policy{"support": support, "finance": finance}
	guard, err := mcpmw.New(everyoneElse, mcpmw.WithPolicyFor(
		func(_ context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error) {
			team, _ := caller.Claims["team"].(string)
			return cmp.Or(byTeam[team], base), nil
		}))
	if err != nil {
		log.Fatal(err)
	}

	for _, team := range []string{"finance", "support"} {
		call := policy.Call{Tool: "invoice_pay", Caller: policy.Caller{Claims: map[string]any{"team": team}}}
		fmt.Println(team, guard.Explain(context.Background(), call).Decision.Allowed())
	}
	// Output:
	// finance true
	// support false
}
