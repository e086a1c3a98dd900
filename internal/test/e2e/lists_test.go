package e2e

import (
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

var listScenarios = []scenario{
	{
		name:   "only hidden tools leave the list",
		policy: `"default":"deny","hide":["wi*"],"tools":{"try":{"action":"hide"},` + smallPayments + `}`,
		run: func(w *world) {
			w.listed("echo", "pay")
		},
	},
	{
		name:   "an empty list is still a list",
		policy: `"default":"allow","hide":["*"]`,
		run: func(w *world) {
			raw := w.Raw(policy.Caller{})
			assert.Contains(w, raw.Do(raw.Request("tools/list", "")).Last(), `"tools":[]`)
		},
	},
	{
		name:     "every page is private, and one that is all hidden leads on",
		policy:   `"default":"allow","hide":["a*","c2"]`,
		tools:    Tools("a1", "a2", "b1", "c1", "c2", "d1", "e1"),
		pageSize: 2,
		run: func(w *world) {
			w.listed("b1", "c1", "d1", "e1")
			first, err := w.client.ListTools(w.Context(), nil)
			require.NoError(w, err)
			assert.Empty(w, first.Tools)
			assert.NotEmpty(w, first.NextCursor)
			assert.NotEqual(w, "public", first.CacheScope)
			if w.Era == Modern {
				assert.Equal(w, "private", first.CacheScope)
			}
		},
	},
	{
		name: "a callable list differs by caller",
		policy: `"default":"deny","list":"callable","tools":{"try":{"action":"deny"},` + smallPayments + `,
			"wipe":{"require":[{"conditions":[{"path":"caller.scopes","op":"contains","value":"admin"}]}]}}`,
		run: func(w *world) {
			w.listed("pay")
			w.connect(ClientConfig{Caller: policy.Caller{Grant: "root", Scopes: []string{"admin"}}})
			w.listed("pay", "wipe")
		},
	},
	{
		name:   "a reload tells the client and keeps the counters",
		policy: `"default":"allow","tools":{"pay":{"limits":[{"counter":"n","max":1,"window":"day"}]}}`,
		run: func(w *world) {
			var told atomic.Bool
			w.connect(ClientConfig{Caller: policy.Caller{Grant: "alice"}, ListChanged: func() { told.Store(true) }})
			w.allowed("pay", `{}`)
			w.listed("echo", "pay", "try", "wipe")

			// The client's stream opens in the background, and hears nothing from before.
			require.Eventually(w, func() bool {
				w.setPolicy(`"default":"allow","hide":["wipe"],"tools":{"pay":{"limits":[
					{"counter":"other","max":5,"window":"day"},{"counter":"n","max":1,"window":"day"}]}}`)
				return told.Load()
			}, Patience, 25*time.Millisecond)
			w.listed("echo", "pay", "try")
			w.refused("wipe", `{}`, policy.NotListed, "/default")
			w.refused("pay", `{}`, policy.RateLimited, "/tools/pay/limits/1")
		},
	},
}

var (
	worldRead   = Tool{Name: "records", Description: "Lists the records <all> & more. Read-only.", Schema: worldSchema}
	worldDelete = Tool{Name: "records", Description: "Permanently deletes the records.", Schema: worldSchema}
)

const worldSchema = `{"type":"object","properties":{"count":{"type":"integer","maximum":1e3,"default":900}}}`

// worldPin pins a tool from the test's own spelling of it, which no SDK shares.
func worldPin(tool Tool) string {
	encoded, err := json.Marshal(map[string]any{"name": tool.Name, "description": tool.Description, "inputSchema": tool.schema()})
	if err != nil {
		panic(err)
	}
	definition, err := policy.ParseDefinition(encoded)
	if err != nil {
		panic(err)
	}
	return definition.PinV2()
}

const readOnlyPolicy = `"default":"deny","categories":{"read":{},"destructive":{"action":"deny"}}`

var definitionScenarios = []scenario{
	{
		name:     "categories hold without a list, on any page",
		policy:   readOnlyPolicy,
		tools:    Tools("delete_user", "drop_table", "get_user", "list_users", "remove_file"),
		pageSize: 2,
		run: func(w *world) {
			w.refused("remove_file", `{}`, policy.Denied, "/categories/destructive/action")
			w.allowed("list_users", `{}`)
			assert.Equal(w, policy.NotListed, w.client.Call("get_nonesuch", `{}`).Code)
		},
	},
	{
		name: "arguments must fit the schema, whose defaults conditions see",
		policy: `"default":"deny","tools":{"records":{"validate_args":true,
			"deny_if":[{"conditions":[{"path":"args.count","op":"gt","value":100}]}]}}`,
		tools: []Tool{worldRead},
		run: func(w *world) {
			w.refused("records", `{"count":1.5}`, policy.InvalidCall, "/tools/records/validate_args")
			w.refused("records", `{}`, policy.ConditionFailed, "/tools/records/deny_if/0")
			w.allowed("records", `{"count":5}`)
		},
	},
	{
		name:   "one pin fits everywhere, until the tool changes",
		policy: `"default":"allow","tools":{"records":{"pin":"` + worldPin(worldRead) + `"}}`,
		tools:  []Tool{worldRead, {Name: "echo"}},
		run: func(w *world) {
			w.allowed("records", `{}`)
			w.listed("echo", "records")
			w.AddTool(worldDelete)
			w.clock.Advance(30 * time.Second)
			w.refused("records", `{}`, policy.DefinitionChanged, "/tools/records/pin")
			w.listed("echo")
		},
	},
	{
		name:   "a list that is seen refreshes the catalogue",
		policy: readOnlyPolicy,
		tools:  []Tool{worldRead},
		run: func(w *world) {
			w.allowed("records", `{}`)
			w.AddTool(worldDelete)
			w.listed("records")
			w.refused("records", `{}`, policy.Denied, "/categories/destructive/action")
		},
	},
	{
		name:   "a new tool is judged at once",
		policy: readOnlyPolicy,
		tools:  Tools("get_user"),
		run: func(w *world) {
			w.allowed("get_user", `{}`)
			w.AddTool(Tool{Name: "list_users"})
			w.allowed("list_users", `{}`)
		},
	},
	{
		name:   "one caller's catalogue is not another's",
		policy: readOnlyPolicy,
		tools:  []Tool{{Name: "get_salary", Only: "alice"}, {Name: "get_user"}},
		run: func(w *world) {
			w.allowed("get_salary", `{}`)
			w.as("bob")
			// Inside mcp-go, the filter that unlists the tool answers before the guard can.
			assert.False(w, w.client.Call("get_salary", `{}`).OK())
			assert.Equal(w, policy.NotListed, w.audit.Records()[1].Code)
			assert.Equal(w, 1, w.Runs("get_salary"))
			w.as("bob") // The oldest supported client hangs up on an error that comes with status 400.
			w.listed("get_user")
		},
	},
	{
		name:   "categories reach forwarded calls",
		policy: readOnlyPolicy + `,"tools":{"mux":{"forwards":{"tool":"args.name","arguments":"args.arguments"}}}`,
		tools:  Tools("mux", "get_user", "delete_user"),
		run: func(w *world) {
			w.refused("mux", `{"name":"delete_user"}`, policy.Denied, "/categories/destructive/action")
			w.allowed("mux", `{"name":"get_user"}`)
		},
	},
}
