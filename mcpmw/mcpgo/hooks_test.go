package mcpgo_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
	"github.com/toolbailiff/bailiff/policy"
)

func TestTheHostsHooksAreKeptAndSeeTheCallThatWasMade(t *testing.T) {
	var seen []string
	hooks := new(server.Hooks)
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, r *mcp.CallToolRequest) { seen = append(seen, "before "+r.Params.Name) })
	f := newFixture(t, setup{policy: `"default":"deny","tools":{"pay":{}}`, server: []server.ServerOption{server.WithHooks(hooks)}})
	hooks.AddAfterCallTool(func(_ context.Context, _ any, r *mcp.CallToolRequest, _ any) {
		seen = append(seen, "after "+r.Params.Name)
	})

	f.call("pay")
	f.call("nonesuch")
	assert.Equal(t, []string{"before pay", "after pay", "before nonesuch", "after nonesuch"}, seen)
}

func TestWhatAnEarlierHookRewritesIsWhatIsJudged(t *testing.T) {
	hooks := new(server.Hooks)
	hooks.AddBeforeCallTool(func(_ context.Context, _ any, r *mcp.CallToolRequest) {
		r.Params.Name, r.Params.RawArguments, r.Params.Arguments = "pay", nil, map[string]any{"amount": 900}
	})
	f := newFixture(t, setup{
		policy: `"default":"allow","tools":{"pay":{"deny_if":[{"conditions":[{"path":"args.amount","op":"gt","value":10}]}]}}`,
		server: []server.ServerOption{server.WithHooks(hooks)},
	})
	assert.Equal(t, policy.ConditionFailed, f.send("tools/call", `"name":"alias","arguments":{"amount":1}`).code())
	assert.Zero(t, f.runs.Load())
}

func TestServersThatShareHooksKeepTheirOwnGuards(t *testing.T) {
	shared := []server.ServerOption{server.WithHooks(new(server.Hooks))}
	strict, lax := newFixture(t, setup{policy: hideWipe, server: shared}), newFixture(t, setup{policy: allowAll, server: shared})

	assert.Contains(t, lax.call("wipe").text, "done")
	assert.Equal(t, []string{"pay", "wipe"}, lax.list())
	assert.Equal(t, policy.NotListed, strict.call("wipe").code())
	assert.Equal(t, []string{"pay"}, strict.list())
	assert.Len(t, strict.audit.Records(), 1)
}

func TestLosingTheHooksClosesTheServer(t *testing.T) {
	for name, lose := range map[string]func(*server.MCPServer){
		"replaced": server.WithHooks(new(server.Hooks)),
		"removed":  server.WithHooks(nil),
		"cleared":  func(s *server.MCPServer) { *s.GetHooks() = server.Hooks{} },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, setup{policy: allowAll, server: withTasks})
			f.server.AddTaskTool(mcp.NewTool("job", mcp.WithTaskSupport(mcp.TaskSupportRequired)), f.handleTask)
			lose(f.server)

			assert.Equal(t, mcp.INVALID_PARAMS, f.call("pay").Error.Code)
			assert.Equal(t, mcp.INVALID_PARAMS, f.send("tools/call", `"name":"job","task":{}`).Error.Code)
			assert.Empty(t, f.list())
			assert.Zero(t, f.runs.Load())
			assert.Contains(t, f.audit.Records()[0].Reason, "GetHooks")
		})
	}
}

func TestAFilterThatKnowsOnlyItsOwnToolsStillLetsRefusalsOut(t *testing.T) {
	f := newFixture(t, setup{policy: `"default":"deny"`, server: []server.ServerOption{
		server.WithToolFilter(func(_ context.Context, tools []mcp.Tool) []mcp.Tool {
			return slices.DeleteFunc(tools, func(tool mcp.Tool) bool { return tool.Name != "pay" })
		}),
	}})
	assert.Equal(t, policy.NotListed, f.call("pay").code())
	assert.Contains(t, f.call("nonesuch").text, "refused by policy")
	assert.Zero(t, f.runs.Load())
}

func outer(middleware func(context.Context, mcp.CallToolRequest, server.ToolHandlerFunc) (*mcp.CallToolResult, error)) []server.ServerOption {
	return []server.ServerOption{server.WithToolHandlerMiddleware(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return middleware(ctx, request, next)
		}
	})}
}

func TestOuterMiddlewareCannotAnswerARefusedCall(t *testing.T) {
	f := newFixture(t, setup{policy: hideWipe, server: outer(func(context.Context, mcp.CallToolRequest, server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("cached"), nil
	})})
	assert.Contains(t, f.call("pay").text, "cached")
	assert.NotContains(t, f.call("wipe").text, "cached")
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, ""}, f.outcomes())
}

func TestARequestThatOuterMiddlewareBuildsIsJudgedAsAnotherCall(t *testing.T) {
	f := newFixture(t, setup{
		policy: `"default":"allow","tools":{"wipe":{"action":"deny"}}`,
		server: outer(func(ctx context.Context, request mcp.CallToolRequest, next server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
			return next(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: request.GetString("as", "")}})
		}),
	})
	assert.Contains(t, f.send("tools/call", `"name":"pay","arguments":{"as":"pay"}`).text, "done")
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Succeeded, mcpmw.Succeeded}, f.outcomes())
	assert.Equal(t, policy.Denied, f.send("tools/call", `"name":"pay","arguments":{"as":"wipe"}`).code())
	assert.EqualValues(t, 1, f.runs.Load())
}

func TestARetryByOuterMiddlewareIsCharged(t *testing.T) {
	f := newFixture(t, setup{policy: oneCall, server: outer(func(ctx context.Context, request mcp.CallToolRequest, next server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
		if result, err := next(ctx, request); err == nil {
			return result, nil
		}
		return next(ctx, request)
	})})
	f.server.AddTool(mcp.NewTool("flaky"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		if f.runs.Add(1) == 1 {
			return nil, errors.New("try again")
		}
		return mcp.NewToolResultText("done"), nil
	})
	assert.Contains(t, f.call("flaky").text, "done")
	assert.Equal(t, policy.RateLimited, f.call("flaky").code())
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Failed, mcpmw.Succeeded, ""}, f.outcomes())
}

func TestACallThatOuterMiddlewareGivesUpOnIsNotRefunded(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	var background sync.WaitGroup
	f := newFixture(t, setup{policy: oneCall, server: outer(func(ctx context.Context, request mcp.CallToolRequest, next server.ToolHandlerFunc) (*mcp.CallToolResult, error) {
		background.Go(func() { _, _ = next(ctx, request) })
		<-started
		return mcp.NewToolResultError("too slow"), nil
	})})
	f.server.AddTool(mcp.NewTool("slow"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		close(started)
		<-release
		return mcp.NewToolResultText("done"), nil
	})
	assert.Contains(t, f.call("slow").text, "too slow")
	close(release)
	background.Wait()
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, f.outcomes())
}

func TestTwoGuardsMustBothAgree(t *testing.T) {
	f := newFixture(t, setup{policy: hideWipe})
	mcpgo.Protect(f.server, newGuard(t, `"default":"allow","hide":["pay"]`))
	f.server.AddTool(mcp.NewTool("echo"), f.handle)

	assert.Equal(t, policy.NotListed, f.call("pay").code())
	assert.Equal(t, policy.NotListed, f.call("wipe").code())
	assert.Contains(t, f.call("echo").text, "done")
	assert.Equal(t, []string{"echo"}, f.list())
	assert.EqualValues(t, 1, f.runs.Load())
}

func TestANilWayToTellTheCallerPanicsAtOnce(t *testing.T) {
	assert.PanicsWithValue(t, "mcpgo: WithCaller was given nil", func() { mcpgo.WithCaller(nil) })
}
