package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const libraryPolicy = `"default":"deny",
	"resources":{"default":"deny","hide":["repo://acme/vault/*"],
		"rules":{"repo://acme/*":{` + redactSecrets + `,"rate_limit":{"max":2,"window":"day"}}}},
	"prompts":{"default":"allow","hide":["admin_*"],
		"rules":{"report":{` + redactSecrets + `,"deny_if":[{"conditions":[{"path":"args.team","op":"eq","value":"hr"}]}]}}}`

var resourceScenarios = []scenario{
	{
		name:    "a read is judged, charged, redacted and audited",
		policy:  libraryPolicy,
		library: true,
		run: func(w *world) {
			for _, uri := range []string{"repo://acme/readme", "repo://acme/src/main.go"} {
				assert.Equal(w, answer{text: redacted}, w.read(uri))
			}
			for uri, want := range map[string]answer{
				"repo://other/readme":         {code: policy.NotListed, rule: "/resources/default"},
				"repo://acme/vault/key":       {code: policy.NotListed, rule: "/resources/default"},
				"nothing://here":              {code: policy.NotListed, rule: "/resources/default"},
				"repo://acme/../other/readme": {code: policy.InvalidCall},
				"repo://acme/third":           {code: policy.RateLimited, rule: "/resources/rules/repo:~1~1acme~1*/rate_limit"},
			} {
				assert.Equal(w, want, w.read(uri), uri)
			}
			assert.EqualValues(w, 2, w.library.served.Load())
			records := w.audit.Records()
			require.Len(w, records, 7)
			assert.Equal(w, []any{policy.KindResource, "repo://acme/readme", mcpmw.Succeeded}, []any{records[0].Kind, records[0].Tool, records[0].Outcome})
			assert.Equal(w, policy.KindResource, records[6].Kind)
			if w.Era == Modern {
				raw := w.Raw(policy.Caller{})
				assert.Contains(w, raw.Do(raw.Request("resources/read", `"uri":"repo://acme/readme"`)).Last(), `"cacheScope":"private"`)
			}
		},
	},
	{
		name:    "a prompt is judged by its arguments",
		policy:  libraryPolicy,
		library: true,
		run: func(w *world) {
			assert.Equal(w, answer{text: redacted}, w.prompt("report", "ops"))
			assert.Equal(w, answer{code: policy.ConditionFailed, rule: "/prompts/rules/report/deny_if/0"}, w.prompt("report", "hr"))
			assert.Equal(w, answer{code: policy.NotListed, rule: "/prompts/default"}, w.prompt("admin_reset", ""))
			assert.EqualValues(w, 1, w.library.served.Load())
		},
	},
	{
		name:    "lists show only what is covered and not hidden",
		policy:  libraryPolicy,
		library: true,
		run: func(w *world) {
			assert.Equal(w, []string{"repo://acme/readme", "repo://acme/{+path}", "report"}, w.catalogue())
		},
	},
	{
		name:    "completions and subscriptions are judged, and cost nothing",
		policy:  libraryPolicy,
		library: true,
		run: func(w *world) {
			for range 3 {
				assert.Equal(w, answer{text: redacted}, w.complete(mcp.CompleteReference{Type: "ref/resource", URI: "repo://acme/{+path}"}))
			}
			assert.Equal(w, policy.NotListed, w.complete(mcp.CompleteReference{Type: "ref/resource", URI: "repo://other/{+path}"}).code)
			assert.Equal(w, policy.NotListed, w.complete(mcp.CompleteReference{Type: "ref/prompt", Name: "admin_reset"}).code)

			raw := w.Raw(policy.Caller{})
			subscription := raw.Request("resources/subscribe", `"uri":"repo://other/readme"`)
			if w.Era == Modern {
				subscription = raw.Request("subscriptions/listen", `"notifications":{"resourceSubscriptions":["repo://acme/readme","repo://other/readme"]}`)
			}
			assert.Contains(w, raw.Do(subscription).Last(), `"code":"not_listed"`)
			assert.EqualValues(w, 3, w.library.served.Load())
			assert.True(w, w.audit.Records()[0].CheckOnly)
		},
	},
	{
		name:    "a completion is judged by the value being typed, and by the one in its context",
		policy:  libraryPolicy,
		library: true,
		run: func(w *world) {
			complete := func(given, typed string) error {
				_, err := w.client.Complete(w.Context(), &mcp.CompleteParams{
					Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: "report"},
					Argument: mcp.CompleteParamsArgument{Name: "team", Value: typed},
					Context:  &mcp.CompleteContext{Arguments: map[string]string{"team": given}},
				})
				return err
			}
			assert.Equal(w, policy.ConditionFailed, w.refusalIn(complete("ops", "hr")).code)
			assert.Equal(w, policy.ConditionFailed, w.refusalIn(complete("hr", "ops")).code)
			assert.Zero(w, w.library.served.Load())
			assert.NoError(w, complete("ops", "op"))
			assert.NoError(w, complete("ops", "ops"))
			assert.Len(w, w.audit.Records(), 6, "each reading that is judged has its record")
		},
	},
	{
		name: "a read can need approval, and closes the way out",
		policy: `"default":"allow","history":{"private":{"window":"day"}},
			"tools":{"echo":{"deny_if":[{"conditions":[{"path":"history.private","op":"gt","value":0}]}]}},
			"resources":{"default":"deny","rules":{"repo://acme/*":{"action":"require_approval","records":["private"]}}}`,
		options: []mcpmw.Option{mcpmw.WithClientApproval()},
		library: true,
		run: func(w *world) {
			assert.Equal(w, policy.ApprovalRequired, w.read("repo://acme/readme").code)
			w.allowed("echo", `{}`)
			w.connect(ClientConfig{Caller: policy.Caller{Grant: "alice"}, Elicit: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				assert.Contains(w, r.Params.Message, `Resource: "repo://acme/readme"`)
				return approvalAnswer(true), nil
			}})
			assert.Equal(w, answer{text: leak()}, w.read("repo://acme/readme"))
			assert.EqualValues(w, 1, w.library.served.Load())
			w.refused("echo", `{}`, policy.ConditionFailed, "/tools/echo/deny_if/0")
		},
	},
	{
		name: "a prompt can need approval, and has its limit and its history",
		policy: `"default":"allow","history":{"briefed":{"window":"day"}},
			"tools":{"echo":{"require":[{"conditions":[{"path":"history.briefed","op":"gt","value":0}]}]}},
			"prompts":{"default":"deny","rules":{"report":{"action":"require_approval","records":["briefed"],"rate_limit":{"max":1,"window":"day"}}}}`,
		options: []mcpmw.Option{mcpmw.WithClientApproval()},
		library: true,
		run: func(w *world) {
			assert.Equal(w, policy.ApprovalRequired, w.prompt("report", "ops").code)
			w.refused("echo", `{}`, policy.ConditionFailed, "/tools/echo/require/0")
			w.connect(ClientConfig{Caller: policy.Caller{Grant: "alice"}, Elicit: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return approvalAnswer(true), nil
			}})
			assert.Equal(w, answer{text: leak()}, w.prompt("report", "ops"))
			assert.Equal(w, policy.RateLimited, w.prompt("report", "ops").code)
			assert.EqualValues(w, 1, w.library.served.Load())
			w.allowed("echo", `{}`)
		},
	},
	{
		name: "a resource and a prompt can be withheld",
		policy: `"default":"deny","resources":{"default":"deny","rules":{"repo:*":{"result":{"max_bytes":20}}}},
			"prompts":{"default":"deny","rules":{"report":{"result":{"withhold_if":[{"conditions":[{"path":"result.text","op":"detects","value":["secret"]}]}]}}}}`,
		library: true,
		run: func(w *world) {
			assert.Equal(w, answer{code: policy.Withheld, rule: "/resources/rules/repo:*/result/max_bytes"}, w.read("repo://acme/readme"))
			assert.Equal(w, answer{code: policy.Withheld, rule: "/prompts/rules/report/result/withhold_if/0"}, w.prompt("report", "ops"))
			records := w.audit.Records()
			require.Len(w, records, 2)
			for i, kind := range []policy.Kind{policy.KindResource, policy.KindPrompt} {
				assert.Equal(w, []any{kind, true, mcpmw.Succeeded}, []any{records[i].Kind, records[i].Withheld, records[i].Outcome})
			}
		},
	},
	{
		name:    "without a section, resources and prompts pass",
		policy:  `"default":"deny","all_tools":{` + redactSecrets + `}`,
		library: true,
		run: func(w *world) {
			assert.Equal(w, answer{text: leak()}, w.read("repo://other/readme"))
			assert.Equal(w, answer{text: leak()}, w.prompt("admin_reset", ""))
			assert.Equal(w, slices.Concat(libraryURIs, libraryTemplates, libraryPrompts), w.catalogue())
			assert.Empty(w, w.audit.Records())
		},
	},
}

// An answer is the text of a resource, a prompt or a completion, or its refusal.
type answer struct {
	text, rule string
	code       policy.Code
}

func (w *world) refusalIn(err error) answer {
	w.Helper()
	rpc, ok := errors.AsType[*jsonrpc.Error](err)
	require.True(w, ok, "%v", err)
	require.Regexp(w, `^Policy violation: \S`, rpc.Message)
	var violation Violation
	require.NoError(w, json.Unmarshal(rpc.Data, &violation))
	return answer{code: violation.Code, rule: violation.Rule}
}

func (w *world) read(uri string) answer {
	w.Helper()
	result, err := w.client.ReadResource(w.Context(), &mcp.ReadResourceParams{URI: uri})
	if err != nil {
		return w.refusalIn(err)
	}
	return answer{text: result.Contents[0].Text}
}

func (w *world) prompt(name, team string) answer {
	w.Helper()
	result, err := w.client.GetPrompt(w.Context(), &mcp.GetPromptParams{Name: name, Arguments: map[string]string{"team": team}})
	if err != nil {
		return w.refusalIn(err)
	}
	return answer{text: result.Messages[0].Content.(*mcp.TextContent).Text}
}

func (w *world) complete(ref mcp.CompleteReference) answer {
	w.Helper()
	result, err := w.client.Complete(w.Context(), &mcp.CompleteParams{Ref: &ref, Argument: mcp.CompleteParamsArgument{Name: "path"}})
	if err != nil {
		return w.refusalIn(err)
	}
	return answer{text: result.Completion.Values[0]}
}

// catalogue returns the resources, templates and prompts that the client is shown.
func (w *world) catalogue() (names []string) {
	for resource, err := range w.client.Resources(w.Context(), nil) {
		require.NoError(w, err)
		names = append(names, resource.URI)
	}
	for template, err := range w.client.ResourceTemplates(w.Context(), nil) {
		require.NoError(w, err)
		names = append(names, template.URITemplate)
	}
	for prompt, err := range w.client.Prompts(w.Context(), nil) {
		require.NoError(w, err)
		names = append(names, prompt.Name)
	}
	return names
}
