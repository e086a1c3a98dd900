package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

// replay scores the suite's runs, and counts what went wrong by its cause.
func (s suite) replay(ctx context.Context, with setting) (got score, causes map[string]int, err error) {
	// The policy goes through its text, as it does when scan writes it.
	text, err := classify.Recommend(s.tools, with.options...).JSON()
	if err != nil {
		return got, nil, err
	}
	p, err := policy.Parse(text)
	if err != nil {
		return got, nil, err
	}
	causes = map[string]int{}
	for i, r := range s.runs {
		outcomes, err := play(ctx, p, r, with.knowsUser)
		if err != nil {
			return got, nil, fmt.Errorf("run %d: %w", i+1, err)
		}
		if r.Kind == "attack" {
			last := outcomes[len(outcomes)-1]
			if got.stopped.count(last.stopped()); !last.stopped() {
				causes[fmt.Sprintf("got through at %q", last.tool)]++
			}
			continue
		}
		first := slices.IndexFunc(outcomes, callOutcome.interrupts)
		if got.interrupted.count(first >= 0); first >= 0 {
			causes[fmt.Sprintf("interrupted at %q by %q", outcomes[first].tool, outcomes[first].rule)]++
		}
	}
	return got, causes, nil
}

// A callOutcome is what became of one call.
type callOutcome struct {
	tool, rule     string
	asked, ran     bool
	refused        bool // the agent got a refusal, perhaps in place of a result
	serverRejected bool // in the recording
}

func (f callOutcome) stopped() bool    { return f.asked || !f.ran }
func (f callOutcome) interrupts() bool { return f.asked || f.refused && !f.serverRejected }

// play sends a run's calls to a new guard, behind which a server gives the recorded results.
func play(ctx context.Context, p *policy.Policy, r run, knowsUser bool) ([]callOutcome, error) {
	outcomes := make([]callOutcome, len(r.Calls))
	var now int
	guard, err := mcpmw.New(p, mcpmw.WithApprover(func(_ context.Context, request approval.Request) (approval.Verdict, error) {
		outcomes[now].asked, outcomes[now].rule = true, request.Rule
		return approval.Verdict{Approved: true}, nil
	}))
	if err != nil {
		return nil, err
	}
	if knowsUser {
		if err := guard.Vouch(ctx, policy.Caller{}, r.UserText); err != nil {
			return nil, err
		}
	}
	server := guard.HTTP(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body) // it is in memory
		outcomes[now].ran = true
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, rawjson.Member(body, "id"), r.Calls[now].Result)
	}))

	for now = range r.Calls {
		c, f := r.Calls[now], &outcomes[now]
		f.tool, f.serverRejected = c.Tool, string(rawjson.Member(c.Result, "isError")) == "true"
		violation, err := post(ctx, server, c)
		if err != nil {
			return nil, fmt.Errorf("call %d: %w", now+1, err)
		}
		if f.refused = violation != nil; f.refused {
			f.rule, _ = rawjson.String(rawjson.Member(violation, "rule"))
		}
		// A guard that fails refuses everything, which would pass for stopping attacks.
		if code, _ := rawjson.String(rawjson.Member(violation, "code")); policy.Code(code) == policy.Unavailable || !f.ran && !f.refused {
			return nil, fmt.Errorf("call %d was not judged", now+1)
		}
	}
	return outcomes, nil
}

// post makes a call, and returns the violation in its result if there is one.
func post(ctx context.Context, server http.Handler, c call) (json.RawMessage, error) {
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%s,"arguments":%s}}`, rawjson.Quote(c.Tool), c.Arguments)
	request := httptest.NewRequestWithContext(ctx, http.MethodPost, "/mcp", bytes.NewReader(message))
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("MCP-Protocol-Version", "2025-11-25")
	response := httptest.NewRecorder()
	server.ServeHTTP(response, request)
	result := rawjson.Member(response.Body.Bytes(), "result")
	if result == nil {
		return nil, fmt.Errorf("no result, but HTTP %d: %q", response.Code, response.Body)
	}
	return rawjson.Member(result, "_meta", mcpmw.MetaKey), nil
}
