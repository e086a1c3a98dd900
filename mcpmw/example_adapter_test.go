package mcpmw_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// The least that an adapter does: admit, answer a refusal, run, settle.
func ExampleGuard_Admit() {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"get_status": {}}}`))
	if err != nil {
		log.Fatal(err)
	}
	guard, err := mcpmw.New(p)
	if err != nil {
		log.Fatal(err)
	}

	type result struct {
		Text    string
		IsError bool
		Meta    map[string]json.RawMessage
	}
	runTool := func(context.Context, policy.Call) (result, error) { return result{Text: "All is well."}, nil }

	handle := func(ctx context.Context, call policy.Call) (result, error) {
		ticket, err := guard.Admit(ctx, call)
		if violation, refused := errors.AsType[*mcpmw.Violation](err); refused {
			reply := violation.Reply()
			return result{Text: reply.Text, IsError: true, Meta: map[string]json.RawMessage{mcpmw.MetaKey: reply.Details}}, nil
		}
		defer ticket.Done(ctx, mcpmw.Unknown) // Counts only if the tool panics.

		answer, err := runTool(ctx, call)
		ticket.Done(ctx, mcpmw.OutcomeOf(ctx, err, answer.IsError))
		return answer, err
	}

	for _, tool := range []string{"get_status", "drop_table"} {
		answer, err := handle(context.Background(), policy.Call{Tool: tool})
		fmt.Println(answer.Text, err)
	}
	// Output:
	// All is well. <nil>
	// Policy violation: The tool "drop_table" is not available. <nil>
}
