package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/cedar-policy/cedar-go"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// These are the hand-overs to other engines that the docs show. They are here
// because this module has the engines.

func assertOnlyAnnMayDeploy(t *testing.T, ask func(context.Context, policy.Call) (any, error)) {
	p, err := policy.Parse([]byte(`{"version": "1", "default": "allow", "facts": ["allowed"],
		"all_tools": {"require": [{"conditions": [{"path": "facts.allowed", "op": "eq", "value": true}]}]}}`))
	require.NoError(t, err)
	guard, err := mcpmw.New(p, mcpmw.WithFact("allowed", ask))
	require.NoError(t, err)
	for grant, want := range map[string]bool{"ann": true, "bob": false} {
		ticket, err := guard.Admit(t.Context(), policy.Call{Tool: "deploy", Caller: policy.Caller{Grant: grant}})
		assert.Equal(t, want, err == nil, "%s: %v", grant, err)
		ticket.Done(t.Context(), mcpmw.Succeeded)
	}
}

func TestHandOverToOPA(t *testing.T) {
	module := rego.Module("tools.rego", "package tools\nallow if { input.user == \"ann\"; input.tool == \"deploy\" }")
	query, err := rego.New(rego.Query("data.tools.allow"), module).PrepareForEval(t.Context())
	require.NoError(t, err)

	ask := func(ctx context.Context, call policy.Call) (any, error) {
		input := map[string]any{"user": call.Caller.Grant, "tool": call.Tool, "args": call.Arguments}
		results, err := query.Eval(ctx, rego.EvalInput(input))
		return results.Allowed(), err
	}
	assertOnlyAnnMayDeploy(t, ask)
}

func TestHandOverToCedar(t *testing.T) {
	policies, err := cedar.NewPolicySetFromBytes("tools.cedar", []byte(`permit (principal == User::"ann", action, resource == Tool::"deploy");`))
	require.NoError(t, err)
	entities := cedar.EntityMap{}

	ask := func(_ context.Context, call policy.Call) (any, error) {
		decision, _ := cedar.Authorize(policies, entities, cedar.Request{
			Principal: cedar.NewEntityUID("User", cedar.String(call.Caller.Grant)),
			Action:    cedar.NewEntityUID("Action", "call"),
			Resource:  cedar.NewEntityUID("Tool", cedar.String(call.Tool)),
		})
		return decision == cedar.Allow, nil
	}
	assertOnlyAnnMayDeploy(t, ask)
}

func TestHandOverToOpenFGA(t *testing.T) {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, `{"allowed":%t}`, string(body) == `{"tuple_key":{"object":"tool:deploy","relation":"can_call","user":"user:ann"}}`)
	}))
	defer mock.Close()
	storeURL := mock.URL + "/stores/shop"

	ask := func(ctx context.Context, call policy.Call) (any, error) {
		tuple := map[string]string{"user": "user:" + call.Caller.Grant, "relation": "can_call", "object": "tool:" + call.Tool}
		body, _ := json.Marshal(map[string]any{"tuple_key": tuple})
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, storeURL+"/check", bytes.NewReader(body))
		if err != nil {
			return nil, err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return nil, err
		}
		defer response.Body.Close()
		var check struct{ Allowed bool }
		err = json.NewDecoder(response.Body).Decode(&check)
		return check.Allowed, err
	}
	assertOnlyAnnMayDeploy(t, ask)
}
