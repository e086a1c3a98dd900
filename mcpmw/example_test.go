package mcpmw_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func refundPolicy() *policy.Policy {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"create_refund": {"require": [{
		"conditions": [{"path": "args.amount", "op": "lte", "value": 500}],
		"on_deny": "Refunds stop at 500."
	}]}}}`))
	if err != nil {
		log.Fatal(err)
	}
	return p
}

func Example() {
	ctx := context.Background()
	guard, err := mcpmw.New(refundPolicy())
	if err != nil {
		log.Fatal(err)
	}

	for _, arguments := range []string{`{"amount": 20}`, `{"amount": 900}`} {
		ticket, err := guard.Admit(ctx, policy.Call{
			Tool:      "create_refund",
			Arguments: json.RawMessage(arguments),
			Caller:    policy.Caller{Grant: "ci"},
		})
		if violation, refused := errors.AsType[*mcpmw.Violation](err); refused {
			fmt.Println(violation.Code, violation.Rule, violation)
			continue
		}
		fmt.Println("refunded")
		ticket.Done(ctx, mcpmw.Succeeded)
	}
	// Output:
	// refunded
	// condition /tools/create_refund/require/0 Policy violation: Refunds stop at 500.
}

func ExampleWrap() {
	guard, err := mcpmw.New(refundPolicy())
	if err != nil {
		log.Fatal(err)
	}

	type refund struct {
		Amount int `json:"amount"`
	}
	createRefund := mcpmw.Wrap(guard,
		func(_ context.Context, r refund) (policy.Call, error) {
			arguments, err := json.Marshal(r)
			return policy.Call{Tool: "create_refund", Arguments: arguments}, err
		},
		func(_ context.Context, r refund) (int, error) { return r.Amount, nil })

	fmt.Println(createRefund(context.Background(), refund{Amount: 20}))
	fmt.Println(createRefund(context.Background(), refund{Amount: 900}))
	// Output:
	// 20 <nil>
	// 0 Policy violation: Refunds stop at 500.
}

func ExampleWithAudit() {
	p, file := refundPolicy(), os.Stderr
	guard, err := mcpmw.New(p,
		mcpmw.WithAudit(mcpmw.JSONLinesSink(file), mcpmw.SlogSink(slog.Default())),
		mcpmw.WithErrorHandler(func(err error) { slog.Error("guard", "error", err) }),
	)
	if err != nil {
		log.Fatal(err)
	}
	_, _ = guard.Admit(context.Background(), policy.Call{Tool: "wipe"})
}

func ExampleGuard_Watch() {
	guard, err := mcpmw.New(refundPolicy())
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()

	go func() {
		if err := guard.Watch(ctx, "policy.json"); err != nil {
			log.Print(err)
		}
	}()
}

func ExampleGuard_Explain() {
	ctx := context.Background()
	guard, err := mcpmw.New(refundPolicy())
	if err != nil {
		log.Fatal(err)
	}

	call := policy.Call{Tool: "create_refund", Arguments: json.RawMessage(`{"amount": 900}`)}
	fmt.Print(guard.Explain(ctx, call))
	// Output:
	// condition by /tools/create_refund/require/0: Refunds stop at 500.
	// call of "create_refund"
	//   /tools/create_refund
	//     require/0 [false]
	//       conditions/0: args.amount is at most 500 [false]
}
