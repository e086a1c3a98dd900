package mcptest_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

func Example() {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny",
		"tools": {"build": {"rate_limit": {"max": 1, "window": "hour"}}}}`))
	if err != nil {
		log.Fatal(err)
	}

	clock := mcptest.NewClock(time.Now())
	var audit mcptest.Recorder
	guard, err := mcpmw.New(p, mcpmw.WithClock(clock.Now), mcpmw.WithAudit(&audit))
	if err != nil {
		log.Fatal(err)
	}
	build := mcpmw.Wrap(guard,
		func(context.Context, string) (policy.Call, error) { return policy.Call{Tool: "build"}, nil },
		func(_ context.Context, target string) (string, error) { return "built " + target, nil })

	for range 3 {
		result, _ := build(context.Background(), "docs")
		fmt.Printf("%q\n", result)
		clock.Advance(30 * time.Minute)
	}
	fmt.Println(audit.Records()[1].Code)
	// Output:
	// "built docs"
	// ""
	// "built docs"
	// rate_limited
}

func ExampleLoad() {
	tests, err := mcptest.Load("testdata/refunds.test.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for _, test := range tests {
		failures := test.Run(context.Background())
		fmt.Println(test.Name(), failures)
	}
	// Output:
	// refunds stop at the daily cap []
}

func TestPolicy(t *testing.T) {
	mcptest.Run(t, "testdata/*.test.yaml")
}
