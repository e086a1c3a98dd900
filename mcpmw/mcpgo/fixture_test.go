package mcpgo_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	allowAll   = `"default":"allow"`
	hideWipe   = `"default":"allow","hide":["wipe"]`
	oneCall    = `"default":"allow","all_tools":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}`
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
	patience   = 30 * time.Second
)

// A fixture is a protected server with the tools "pay" and "wipe".
type fixture struct {
	*testing.T
	server *server.MCPServer
	guard  *mcpmw.Guard
	ctx    context.Context // Of every message.
	audit  mcptest.Recorder
	runs   atomic.Int32
	lastID atomic.Int32
}

type setup struct {
	policy  string
	server  []server.ServerOption
	guard   []mcpmw.Option
	protect []mcpgo.Option
}

func newFixture(t *testing.T, s setup) *fixture {
	f := &fixture{T: t, server: server.NewMCPServer("test", "1", s.server...), ctx: t.Context()}
	f.guard = newGuard(t, s.policy, append(s.guard, mcpmw.WithAudit(&f.audit))...)
	f.server.AddTool(mcp.NewTool("pay"), f.handle)
	mcpgo.Protect(f.server, f.guard, s.protect...)
	f.server.AddTool(mcp.NewTool("wipe"), f.handle)
	return f
}

func newGuard(t *testing.T, members string, options ...mcpmw.Option) *mcpmw.Guard {
	p, err := policy.Parse([]byte(`{"version":"1",` + members + `}`))
	require.NoError(t, err)
	guard, err := mcpmw.New(p, options...)
	require.NoError(t, err)
	return guard
}

func (f *fixture) handle(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	f.runs.Add(1)
	return mcp.NewToolResultText("done"), nil
}

func (f *fixture) handleTask(context.Context, mcp.CallToolRequest) (*mcp.CreateTaskResult, error) {
	f.runs.Add(1)
	return &mcp.CreateTaskResult{}, nil
}

// A reply is a response as the client reads it.
type reply struct {
	text  string
	Error struct {
		Code    int
		Message string
		Data    struct{ Code policy.Code }
	}
	Result struct {
		Meta struct {
			Violation struct{ Code policy.Code } `json:"bailiff/violation"`
		} `json:"_meta"`
		Task         struct{ TaskID string }
		Tools        []struct{ Name string }
		RequestState string
	}
}

func (r reply) code() policy.Code { return r.Result.Meta.Violation.Code }

func (f *fixture) send(method, members string) (r reply) {
	message := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, f.lastID.Add(1), method, members)
	encoded, err := json.Marshal(f.server.HandleMessage(f.ctx, message))
	require.NoError(f, err)
	require.NoError(f, json.Unmarshal(encoded, &r))
	r.text = string(encoded)
	return r
}

func (f *fixture) call(tool string) reply {
	return f.send("tools/call", fmt.Sprintf(`"name":%q`, tool))
}

func (f *fixture) list() (names []string) {
	for _, tool := range f.send("tools/list", "").Result.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func (f *fixture) outcomes() (outcomes []mcpmw.Outcome) {
	for _, record := range f.audit.Records() {
		outcomes = append(outcomes, record.Outcome)
	}
	return outcomes
}

// A session has an id and tools of its own.
type session struct {
	id            string
	tools         map[string]server.ServerTool
	notifications chan mcp.JSONRPCNotification
}

func (*session) Initialize()                                           {}
func (*session) Initialized() bool                                     { return true }
func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }
func (s *session) SessionID() string                                   { return s.id }
func (s *session) GetSessionTools() map[string]server.ServerTool       { return s.tools }
func (s *session) SetSessionTools(tools map[string]server.ServerTool)  { s.tools = tools }

func (f *fixture) enter(id string, tools ...mcp.Tool) *session {
	s := &session{id, map[string]server.ServerTool{}, make(chan mcp.JSONRPCNotification, 8)}
	for _, tool := range tools {
		s.tools[tool.Name] = server.ServerTool{Tool: tool, Handler: f.handle}
	}
	f.ctx = f.server.WithContext(f.Context(), s)
	return s
}
