package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// password is made when the tests run, so that none stands in the source.
var password = "x" + strings.ToLower(rand.Text()[:8]) + "-7Q" + rand.Text()[:6]

func leak() string { return "host=db\nDB_PASSWORD=" + password }

const (
	redacted       = "host=db\nDB_PASSWORD=[REDACTED:secret]"
	redactSecrets  = `"result":{"redact":[{"detect":["secret"]}]}`
	redactingTools = `"default":"allow","all_tools":{` + redactSecrets + `}`
)

var leakyTools = []Tool{{Name: "env", Handle: func(_ context.Context, call Call) (Result, error) {
	switch arguments := string(call.Arguments); {
	case strings.Contains(arguments, "protocol error"):
		return Result{}, errors.New(leak())
	case strings.Contains(arguments, "ask") && len(call.Answers) == 0:
		return Result{Ask: leak()}, nil
	default:
		return Result{Text: leak(), IsError: strings.Contains(arguments, "tool error")}, nil
	}
}}, {Name: "echo"}}

var resultScenarios = []scenario{
	{
		name:   "a secret is redacted from a result and from both kinds of error",
		policy: redactingTools,
		tools:  leakyTools,
		run: func(w *world) {
			assert.Equal(w, redacted, w.allowed("env", `{}`).Text)
			assert.Equal(w, redacted, w.client.Call("env", `{"end":"tool error"}`).Text)
			assert.Contains(w, w.client.Call("env", `{"end":"protocol error"}`).Text, redacted)
			assert.Equal(w, `{"n":9007199254740993}`, w.allowed("echo", `{"n":9007199254740993}`).Text)

			records := w.audit.Records()
			require.Len(w, records, 4)
			for i, outcome := range []mcpmw.Outcome{mcpmw.Succeeded, mcpmw.Failed, mcpmw.Failed} {
				assert.Equal(w, outcome, records[i].Outcome)
				assert.Equal(w, map[string]int{"secret": 1}, records[i].Redacted)
				assert.Greater(w, records[i].ResultBytes, len(leak()))
				// The official SDK does not show its middleware the id.
				assert.Equal(w, w.Adapter == InSDK && w.SDK == Official, records[i].RequestID == "")
			}
			assert.Empty(w, records[3].Redacted)
		},
	},
	{
		name:   "a question to the user is redacted",
		policy: redactingTools,
		tools:  leakyTools,
		run: func(w *world) {
			asked := make(chan string, 1)
			w.connect(ClientConfig{Elicit: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				asked <- r.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
			}})
			require.Equal(w, redacted, w.client.Call("env", `{"then":"ask"}`).Text)
			assert.Equal(w, redacted, <-asked)
		},
	},
	{
		name:   "progress is redacted",
		policy: redactingTools,
		run: func(w *world) {
			progress, seen := make(chan string, 1), make(chan struct{})
			progressSeen.Store(w.Name(), seen)
			w.connect(ClientConfig{Progress: func(message string) { progress <- message; close(seen) }})
			params := &mcp.CallToolParams{Name: "report"}
			params.SetProgressToken(w.Name())
			require.True(w, w.client.Send(w.Context(), params).OK())
			select {
			case message := <-progress:
				assert.Equal(w, redacted, message)
			case <-time.After(Patience):
				w.Fatal("no progress was reported")
			}
		},
		library: true,
	},
	{
		name: "a withheld result says that the tool ran, and stays charged",
		policy: `"default":"deny","tools":{"env":{"result":{"max_bytes":20},
			"limits":[{"counter":"c","window":"day","max":1,"refund":"on_error"}]}}`,
		tools: leakyTools,
		run: func(w *world) {
			reply := w.client.Call("env", `{"end":"tool error"}`)
			assert.Equal(w, Violation{Code: policy.Withheld, Tool: "env", Rule: "/tools/env/result/max_bytes"}, reply.Violation)
			assert.Contains(w, reply.Text, "did run")
			assert.NotContains(w, reply.Text, password)
			record := w.audit.Records()[0]
			assert.Equal(w, []any{true, true, mcpmw.Failed}, []any{record.Allowed, record.Withheld, record.Outcome})
			w.refused("env", `{}`, policy.RateLimited, "/tools/env/limits/0")
		},
	},
	{
		name:   "a limit is charged from the result",
		policy: `"default":"deny","tools":{"echo":{"limits":[{"counter":"c","window":"day","max":1000,"increment_from":"result.data.tokens"}]}}`,
		run: func(w *world) {
			assert.Equal(w, policy.Withheld, w.client.Call("echo", `{}`).Code)
			w.allowed("echo", `{"tokens":600}`)
			w.allowed("echo", `{"tokens":600}`)
			w.refused("echo", `{"tokens":1}`, policy.RateLimited, "/tools/echo/limits/0")
		},
	},
	{
		name:    "shadow mode changes no result, and says what it would have",
		policy:  `"default":"allow","tools":{"env":{` + redactSecrets + `},"echo":{"result":{"max_bytes":1}}}`,
		options: []mcpmw.Option{mcpmw.WithShadow()},
		tools:   leakyTools,
		run: func(w *world) {
			assert.Equal(w, leak(), w.allowed("env", `{}`).Text)
			w.allowed("echo", `{}`)
			records := w.audit.Records()
			assert.Equal(w, []any{true, 1}, []any{records[0].Shadow, records[0].Redacted["secret"]})
			assert.Equal(w, []any{true, true}, []any{records[1].Shadow, records[1].Withheld})
		},
	},
}

const profileSchema = `{"type":"object","required":["mail","salary"],"properties":{"mail":{"type":"string","pattern":"^.+@.+$"},"salary":{"type":"number"}}}`

const profile = `{"mail":"ann@example.com","salary":91250}`

func TestTypeScriptClientAcceptsARedactedResultOfAToolWithAnOutputSchema(t *testing.T) {
	config := Config{
		Policy: worldPolicy(`"default":"allow","all_tools":{"result":{"redact":[{"detect":["email"]},{"path":"result.data.salary"}]}}`),
		Official: func(server *mcp.Server) {
			tool := &mcp.Tool{Name: "profile", InputSchema: Tool{}.schema(), OutputSchema: json.RawMessage(profileSchema)}
			server.AddTool(tool, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: profile}}, StructuredContent: json.RawMessage(profile)}, nil
			})
		},
		MCPGo: func(server *mcpgoserver.MCPServer) {
			tool := mcpgotypes.NewTool("profile", mcpgotypes.WithRawOutputSchema(json.RawMessage(profileSchema)))
			server.AddTool(tool, func(context.Context, mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
				return mcpgotypes.NewToolResultStructured(json.RawMessage(profile), profile), nil
			})
		},
	}
	eachTypeScriptReport(t, "redacted.mjs", config, func(t *testing.T, _ *Server, report string) {
		assert.JSONEq(t, `{"hasOutputSchema":true,"isError":false,"data":{"mail":"[REDACTED:email]"}}`, report)
	})
}
