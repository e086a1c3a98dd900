package setup_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/setup"
	"github.com/toolbailiff/bailiff/policy"
)

// inScratchFolder works in a new folder that holds policy.yaml, until leave is called.
func inScratchFolder(policyText string) (leave func()) {
	home, err1 := os.Getwd()
	dir, err2 := os.MkdirTemp("", "example")
	if err := errors.Join(err1, err2); err != nil {
		panic(err)
	}
	if err := errors.Join(os.Chdir(dir), os.WriteFile(dir+"/policy.yaml", []byte(policyText), 0o600)); err != nil {
		panic(err)
	}
	return func() { _, _ = os.Chdir(home), os.RemoveAll(dir) }
}

func Example() {
	defer inScratchFolder("version: 1\ndefault: allow\nhide: [wipe]\n")()
	ctx := context.Background()

	guard, closeAll, err := setup.Open(ctx, setup.Config{
		Name: "shop", Policy: "policy.yaml", State: "state.db", Audit: "audit.jsonl",
	})
	if err != nil {
		panic(err)
	}
	defer closeAll() //nolint:errcheck // the example ends here

	_, err = guard.Admit(ctx, policy.Call{Tool: "wipe"})
	fmt.Println(err)
	// Output: Policy violation: The tool "wipe" is not available.
}

func ExampleConfig_approvalPage() {
	ctx := context.Background()
	signedInUser := func(*http.Request) (string, error) { return "", errors.New("look at the host's session here") }

	var page http.Handler
	guard, closeAll, err := setup.Open(ctx, setup.Config{
		Policy: "policy.yaml",
		Approvals: func(queue *approval.Queue) (err error) {
			page, err = queue.Handler(signedInUser)
			return err
		},
		Options: []mcpmw.Option{mcpmw.WithAuditValues()},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer closeAll() //nolint:errcheck // the example ends here

	http.Handle("/approvals/", http.StripPrefix("/approvals", page))
	_, _ = guard.Admit(ctx, policy.Call{Tool: "create_refund"})
}

func ExampleConfig_policyForEachTeam() {
	ctx := context.Background()

	files := map[string]string{"support": "support.yaml", "finance": "finance.yaml"}
	guard, closeAll, err := setup.Open(ctx, setup.Config{
		Policy: "everyone-else.yaml",
		PolicyFor: func(_ context.Context, caller policy.Caller) (string, error) {
			team, _ := caller.Claims["team"].(string)
			return files[team], nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer closeAll() //nolint:errcheck // the example ends here

	_, _ = guard.Admit(ctx, policy.Call{Tool: "create_refund"})
}
