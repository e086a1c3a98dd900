package e2e

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/rawjson"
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
		name:   "a question that is withheld is audited as such",
		policy: `"default":"allow","detectors":["faulty"],"all_tools":{"result":{"redact":[{"detect":["faulty"]}]}}`,
		options: []mcpmw.Option{mcpmw.WithErrorHandler(func(error) {}), mcpmw.WithDetector("faulty", func(text string) [][2]int {
			if strings.Contains(text, password) {
				panic("the detector is out of order")
			}
			return nil
		})},
		tools: leakyTools,
		only:  Modern,
		run: func(w *world) {
			w.connect(ClientConfig{Manual: true, Elicit: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return nil, errors.New("nobody is to be asked")
			}})
			reply := w.client.Call("env", `{"then":"ask"}`)
			assert.Equal(w, policy.Withheld, reply.Code)
			assert.NotContains(w, reply.Text, password)
			records := w.audit.Records()
			require.Len(w, records, 1)
			assert.Equal(w, []any{true, policy.Withheld, mcpmw.Unknown}, []any{records[0].Withheld, records[0].Code, records[0].Outcome})
		},
	},
	{
		name:    "a record has the request's id, and the result's size where that is at hand",
		policy:  `"default":"allow","hide":["wipe"],"resources":{"default":"allow"},"prompts":{"default":"allow"}`,
		library: true,
		run: func(w *world) {
			raw := w.Raw(policy.Caller{})
			for _, request := range [][3]string{
				{`41`, "tools/call", `"name":"echo","arguments":{}`},
				{`"a-1"`, "tools/call", `"name":"wipe"`},
				{`4300000000`, "resources/read", `"uri":"repo://acme/readme"`},
				{`44`, "prompts/get", `"name":"report"`},
				{`45`, "completion/complete", `"ref":{"type":"ref/prompt","name":"report"},"argument":{"name":"team","value":""}`},
			} {
				raw.Do(`{"jsonrpc":"2.0","id":` + request[0] + `,"method":"` + request[1] + `","params":` + raw.Params(request[2]) + `}`)
				records := w.audit.Records()
				assert.Equal(w, strings.Trim(request[0], `"`), records[len(records)-1].RequestID)
			}
			assert.Equal(w, w.Adapter == OnWire, w.audit.Records()[0].ResultBytes > 0, "only the wire has the result as bytes")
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

// A detailedError has one text for the log, and a message and data for whoever asks for them.
type detailedError struct{ text, message, data string }

func (e detailedError) Error() string { return e.text }

func (e detailedError) JSONRPCError() mcpgotypes.JSONRPCError {
	return mcpgotypes.JSONRPCError{Error: mcpgotypes.NewJSONRPCErrorDetails(7, e.message, e.data)}
}

func TestARedactedErrorShowsNoMoreThanTheSDKWould(t *testing.T) {
	const address, marker = "ann@example.com", "[REDACTED:email]"
	coded := &jsonrpc.Error{Code: 7, Message: "for " + address, Data: json.RawMessage(`"data of ` + address + `"`)}
	failures := map[string]error{
		"coded":     coded,
		"wrapped":   fmt.Errorf("failed: %w", coded),
		"no_method": errors.Join(coded, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}),
		"detailed":  detailedError{"text of " + address, "message of " + address, "data of " + address},
		"elicit": mcpgotypes.URLElicitationRequiredError{Elicitations: []mcpgotypes.ElicitationParams{
			{Mode: "url", ElicitationID: "1", URL: "https://example.com/login", Message: "as " + address},
		}},
	}
	var tools []Tool
	for name, err := range failures {
		tools = append(tools, Tool{Name: name, Handle: func(context.Context, Call) (Result, error) { return Result{}, err }})
	}
	Each(t, func(t *testing.T, stack Stack) {
		errorsUnder := func(rules string) map[string]string {
			server := Start(t, stack, Config{Policy: worldPolicy(rules), Tools: tools})
			if server.OneClient() {
				defer func() { server.hangUp() }()
			}
			raw, sent := server.Raw(policy.Caller{}), map[string]string{}
			for name := range failures {
				sent[name] = string(rawjson.Member([]byte(raw.Call(name, `{}`).Last()), "error"))
			}
			return sent
		}
		unchanged := errorsUnder(`"default":"allow"`)
		for name, sent := range errorsUnder(`"default":"allow","all_tools":{"result":{"redact":[{"detect":["email"]}]}}`) {
			assert.JSONEq(t, strings.ReplaceAll(unchanged[name], address, marker), sent, name)
		}
	})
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
