package approval_test

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

var refund = policy.Call{Tool: "refund", Arguments: json.RawMessage(`{"amount":450}`), Caller: policy.Caller{Grant: "support"}}

func refundPolicy() *policy.Policy {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "deny", "tools": {"refund": {"action": "require_approval"}}}`))
	if err != nil {
		log.Fatal(err)
	}
	return p
}

// try makes the call as an adapter would, and returns its approval's id if it is refused.
func try(ctx context.Context, guard *mcpmw.Guard) (id string) {
	ticket, err := guard.Admit(ctx, refund)
	if v, refused := errors.AsType[*mcpmw.Violation](err); refused {
		fmt.Println(v.Code)
		return v.ApprovalID
	}
	fmt.Println("ran")
	ticket.Done(ctx, mcpmw.Succeeded)
	return ""
}

func Example() {
	ctx, p := context.Background(), refundPolicy()
	queue := approval.NewQueue()
	guard, err := mcpmw.New(p, mcpmw.WithApprovalQueue(queue))
	if err != nil {
		log.Fatal(err)
	}

	id := try(ctx, guard)
	if _, err := queue.Decide(ctx, id, approval.Verdict{Approved: true, By: "ada"}); err != nil {
		log.Fatal(err)
	}
	try(ctx, guard)
	try(ctx, guard)
	// Output:
	// approval_required
	// ran
	// approval_required
}

func ExampleFunc() {
	p := refundPolicy()
	askOnCall := func(_ context.Context, tool string, arguments []byte) (who string, yes bool, err error) {
		fmt.Printf("May %s run with %s?\n", tool, arguments)
		return "ada", false, nil
	}
	guard, err := mcpmw.New(p, mcpmw.WithApprover(func(ctx context.Context, r approval.Request) (approval.Verdict, error) {
		who, yes, err := askOnCall(ctx, r.Tool, r.Arguments)
		return approval.Verdict{Approved: yes, By: who}, err
	}))
	if err != nil {
		log.Fatal(err)
	}
	try(context.Background(), guard)
	// Output:
	// May refund run with {"amount":450}?
	// approval_denied
}

func ExampleQueue_Handler() {
	queue, mux, secret := approval.NewQueue(), http.NewServeMux(), []byte("from your secret store")
	handler, err := queue.Handler(func(r *http.Request) (approver string, err error) {
		if _, password, _ := r.BasicAuth(); subtle.ConstantTimeCompare([]byte(password), secret) != 1 {
			return "", approval.Challenge(`Basic realm="approvals"`)
		}
		return "operator", nil
	})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/approvals/", handler)

	for _, password := range []string{"a guess", string(secret)} {
		r, w := httptest.NewRequest(http.MethodGet, "/approvals/api/requests", nil), httptest.NewRecorder()
		r.SetBasicAuth("operator", password)
		mux.ServeHTTP(w, r)
		fmt.Print(w.Code, " ", w.Body)
	}
	// Output:
	// 401 {"error":"Sign in to decide on these requests."}
	// 200 {"requests":[]}
}
