package mcpgo_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

// What all adapters have in common is tested in internal/test/e2e. These are mcp-go's own traps.

var withTasks = []server.ServerOption{server.WithTaskCapabilities(true, true, true)}

func TestTasksAreJudgedBeforeTheyStartAndChargedOnce(t *testing.T) {
	required, optional := mcp.WithTaskSupport(mcp.TaskSupportRequired), mcp.WithTaskSupport(mcp.TaskSupportOptional)
	for name, add := range map[string]func(*fixture){
		"task tool":     func(f *fixture) { f.server.AddTaskTool(mcp.NewTool("job", required), f.handleTask) },
		"required task": func(f *fixture) { f.server.AddTool(mcp.NewTool("job", required), f.handle) },
		"optional task": func(f *fixture) { f.server.AddTool(mcp.NewTool("job", optional), f.handle) },
		"session task":  func(f *fixture) { f.enter("s", mcp.NewTool("job", optional)) },
	} {
		for era, meta := range map[string]string{"legacy": "", "modern": "," + modernMeta} {
			t.Run(name+"/"+era, func(t *testing.T) {
				f := newFixture(t, setup{policy: oneCall, server: withTasks})
				add(f)

				started := f.send("tools/call", `"name":"job","task":{}`+meta)
				require.NotEmpty(t, started.Result.Task.TaskID, started.text)
				f.send("tasks/result", fmt.Sprintf(`"taskId":%q`, started.Result.Task.TaskID))

				refused := f.send("tools/call", `"name":"job","task":{}`+meta)
				assert.Equal(t, []any{mcp.INVALID_REQUEST, policy.RateLimited}, []any{refused.Error.Code, refused.Error.Data.Code}, refused.text)
				assert.Equal(t, policy.RateLimited, f.send("tools/call", `"name":"job"`+meta).code())
				assert.EqualValues(t, 1, f.runs.Load())
				assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown, "", ""}, f.outcomes())
			})
		}
	}
}

func TestAskingForATaskOfAToolThatHasNoneChangesNothing(t *testing.T) {
	f := newFixture(t, setup{policy: hideWipe, server: withTasks})
	assert.Contains(t, f.send("tools/call", `"name":"pay","task":{}`).text, "done")
	assert.Equal(t, policy.NotListed, f.send("tools/call", `"name":"wipe","task":{}`).Error.Data.Code)
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, ""}, f.outcomes())
}

func TestTheCatalogueHasTaskToolsAndEachSessionsOwn(t *testing.T) {
	f := newFixture(t, setup{policy: `"default":"allow","hide":["secret"],"all_tools":{"validate_args":true}`, server: withTasks})
	needsID := mcp.WithString("id", mcp.Required())
	f.server.AddTaskTool(mcp.NewTool("job", needsID, mcp.WithTaskSupport(mcp.TaskSupportRequired)), f.handleTask)
	assert.Equal(t, policy.InvalidCall, f.send("tools/call", `"name":"job","task":{}`).Error.Data.Code)

	f.enter("plain")
	assert.Contains(t, f.call("pay").text, "done")
	f.enter("strict", mcp.NewTool("pay", needsID), mcp.NewTool("secret"))
	assert.Equal(t, policy.InvalidCall, f.call("pay").code())
	assert.Equal(t, policy.NotListed, f.call("secret").code())
	assert.Equal(t, []string{"job", "pay", "wipe"}, f.list())
	assert.EqualValues(t, 1, f.runs.Load())
}

func TestSessionsThatShareACallerShareNoCatalogue(t *testing.T) {
	f := newFixture(t, setup{policy: `"default":"allow","all_tools":{"validate_args":true}`, protect: []mcpgo.Option{
		mcpgo.WithCaller(func(context.Context, http.Header) (policy.Caller, error) { return policy.Caller{Session: "one"}, nil }),
	}})
	f.enter("lax", mcp.NewTool("own"))
	f.list()
	assert.Contains(t, f.call("own").text, "done")
	f.enter("strict", mcp.NewTool("own", mcp.WithString("id", mcp.Required())))
	assert.Equal(t, policy.InvalidCall, f.call("own").code())
}

func TestAnInventedSessionSelectsNoFreshCounter(t *testing.T) {
	for _, stateless := range []bool{false, true} {
		f := newFixture(t, setup{policy: `"default":"allow","all_tools":{"rate_limit":{"max":1,"window":"day"}}`})
		handler := server.NewStreamableHTTPServer(f.server, server.WithStateLess(stateless))
		var answer *httptest.ResponseRecorder
		for i := range 2 {
			request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"pay"}}`))
			request.Header.Set("Content-Type", "application/json")
			request.Header.Set("Mcp-Session-Id", fmt.Sprintf("mcp-session-00000000-0000-4000-8000-%012d", i))
			answer = httptest.NewRecorder()
			handler.ServeHTTP(answer, request)
		}
		assert.Contains(t, answer.Body.String(), `"code":"rate_limited"`)
		assert.EqualValues(t, 1, f.runs.Load())
	}
}

func TestAnUnknownCallerGetsNothing(t *testing.T) {
	f := newFixture(t, setup{policy: allowAll, protect: []mcpgo.Option{mcpgo.WithCaller(func(context.Context, http.Header) (policy.Caller, error) {
		return policy.Caller{}, errors.New("nobody is signed in")
	})}})
	assert.Contains(t, f.call("pay").text, "nobody is signed in")
	assert.Zero(t, f.runs.Load())
	list := f.send("tools/list", "")
	assert.Contains(t, list.text, `"tools":[]`)
	assert.Equal(t, policy.Denied, list.code())
}

func TestTheCarrierIsNeitherListedNorRun(t *testing.T) {
	f := newFixture(t, setup{policy: allowAll})
	assert.Equal(t, []string{"pay", "wipe"}, f.list())
	f.server.DeleteTools("pay", "wipe")
	assert.Empty(t, f.list())

	require.Len(t, f.server.ListTools(), 1)
	for carrier := range f.server.ListTools() {
		assert.Equal(t, f.call("nonesuch").Error.Code, f.call(carrier).Error.Code)
		assert.Contains(t, f.call(carrier).text, "not found")
	}
}

func TestRefusalsOutliveSetTools(t *testing.T) {
	f := newFixture(t, setup{policy: `"default":"deny"`})
	f.server.SetTools(server.ServerTool{Tool: mcp.NewTool("pay"), Handler: f.handle})
	assert.Equal(t, policy.NotListed, f.call("nonesuch").code())
	assert.Equal(t, []string{"pay"}, f.list())
}

func TestValidationTellsNothingOfAHiddenTool(t *testing.T) {
	f := newFixture(t, setup{policy: `"default":"allow","hide":["wipe"],"all_tools":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}`,
		server: []server.ServerOption{server.WithInputSchemaValidation()}})
	for _, name := range []string{"pay", "wipe"} {
		f.server.AddTool(mcp.NewTool(name, mcp.WithString("password", mcp.Required())), f.handle)
	}
	hidden := f.call("wipe")
	assert.Equal(t, policy.NotListed, hidden.code())
	assert.NotContains(t, hidden.text, "password")
	assert.Contains(t, f.call("pay").text, "password")
	assert.Equal(t, []mcpmw.Outcome{"", mcpmw.Failed}, f.outcomes())
}

func TestAToolThatSucceededOrPanickedIsNotRefunded(t *testing.T) {
	for want, handler := range map[mcpmw.Outcome]server.ToolHandlerFunc{
		mcpmw.Unknown: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic("boom") },
		mcpmw.Succeeded: func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return mcp.NewToolResultStructuredOnly(map[string]any{"total": "many"}), nil
		},
	} {
		f := newFixture(t, setup{policy: oneCall, server: []server.ServerOption{server.WithRecovery(), server.WithOutputSchemaValidation()}})
		f.server.AddTool(mcp.NewTool("risky", mcp.WithRawOutputSchema([]byte(`{"type":"object","properties":{"total":{"type":"number"}}}`))), handler)
		assert.Regexp(t, "boom|output schema validation", f.call("risky").text)
		assert.Equal(t, policy.RateLimited, f.call("pay").code())
		assert.Equal(t, []mcpmw.Outcome{want, ""}, f.outcomes())
	}
}

func TestAQuestionThatTheToolSharesIsLeftAlone(t *testing.T) {
	f := newFixture(t, setup{policy: allowAll})
	question := server.NewInputRequestBuilder("own").Roots("roots").ToolResult()
	f.server.AddTool(mcp.NewTool("ask"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { return question, nil })
	assert.NotContains(t, []string{"", "own"}, f.send("tools/call", `"name":"ask",`+modernMeta).Result.RequestState)
	assert.Equal(t, "own", question.RequestState)
}

func TestACallThatTheServerCannotReadIsAudited(t *testing.T) {
	f := newFixture(t, setup{policy: allowAll})
	assert.Contains(t, []int{mcp.INVALID_REQUEST, mcp.INVALID_PARAMS}, f.send("tools/call", `"name":7`).Error.Code) // The server's own, by version.
	require.Len(t, f.audit.Records(), 1)
	assert.Equal(t, policy.InvalidCall, f.audit.Records()[0].Code)
}

func TestAPublicListBecomesPrivate(t *testing.T) {
	f := newFixture(t, setup{policy: hideWipe, server: []server.ServerOption{server.WithCacheHints(5000, mcp.CacheScopePublic)}})
	list := f.send("tools/list", modernMeta).text
	assert.Contains(t, list, `"cacheScope":"private"`)
	assert.Contains(t, list, `"ttlMs":0`)
}

func TestOnlyAServerThatDeclaresChangesAnnouncesThem(t *testing.T) {
	for declared, want := range map[bool]int{true: 1, false: 0} {
		f := newFixture(t, setup{policy: allowAll, server: []server.ServerOption{server.WithToolCapabilities(declared)}})
		s := f.enter("s")
		require.NoError(t, f.server.RegisterSession(f.ctx, s))
		f.guard.SetPolicy(f.guard.Policy())
		assert.Len(t, s.notifications, want)
	}
}

func TestOneStdioWorkerNeverWaitsForApproval(t *testing.T) {
	for workers, options := range map[int][]mcpgo.Option{5: nil, 2: {mcpgo.WithStdioWorkers(2)}, 1: {mcpgo.WithStdioWorkers(1)}} {
		waiting, release := make(chan struct{}), make(chan struct{})
		f := newFixture(t, setup{
			policy:  `"default":"allow","all_tools":{"action":"require_approval"}`,
			protect: options,
			guard: []mcpmw.Option{mcpmw.WithApprover(func(context.Context, approval.Request) (approval.Verdict, error) {
				waiting <- struct{}{}
				<-release
				return approval.Verdict{Approved: true, By: "carol"}, nil
			})},
		})
		f.enter("stdio")
		replies := make(chan reply, workers)
		for i := range workers - 1 {
			go func() { replies <- f.send("tools/call", fmt.Sprintf(`"name":"pay","arguments":{"n":%d}`, i)) }()
			<-waiting
		}
		assert.Equal(t, policy.ApprovalRequired, f.call("pay").code())
		close(release)
		for range workers - 1 {
			assert.Contains(t, (<-replies).text, "done")
		}
	}
}

func TestAGuardKeepsNoServerAlive(t *testing.T) {
	f := newFixture(t, setup{policy: allowAll})
	f.call("pay")
	s := weak.Make(f.server)
	f.server = nil
	require.Eventually(t, func() bool {
		runtime.GC()
		return s.Value() == nil
	}, patience, time.Millisecond)
	f.guard.SetPolicy(f.guard.Policy())
}
