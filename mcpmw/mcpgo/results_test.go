package mcpgo_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcpgo"
)

const (
	redactAddresses = `"default":"allow","all_tools":{"result":{"redact":[{"detect":["email"]}]}}`
	address         = "ann@example.com"
	marker          = "[REDACTED:email]"
)

// A detailed is an error that has one text for the log and another for the client.
type detailed struct{ text, message, data string }

func (e detailed) Error() string { return e.text }

func (e detailed) JSONRPCError() mcp.JSONRPCError {
	return mcp.JSONRPCError{Error: mcp.NewJSONRPCErrorDetails(7, e.message, map[string]string{"detail": e.data})}
}

func (f *fixture) failWith(err error) {
	f.server.AddTool(mcp.NewTool("fail"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, err })
}

func TestADetailedErrorIsSentAsTheServerWouldButRedacted(t *testing.T) {
	for _, err := range []detailed{{address, "failed", "none"}, {"failed", address, "none"}, {"failed", "failed", address}} {
		unjudged, f := newFixture(t, setup{policy: allowAll}), newFixture(t, setup{policy: redactAddresses})
		unjudged.failWith(err)
		f.failWith(err)
		assert.JSONEq(t, strings.ReplaceAll(unjudged.call("fail").text, address, marker), f.call("fail").text)
	}
}

func TestADetailedErrorThatIsATimeOutEarnsNoRefund(t *testing.T) {
	f := newFixture(t, setup{policy: redactAddresses})
	f.failWith(errors.Join(detailed{}, context.DeadlineExceeded))
	f.call("fail")
	assert.Equal(t, []mcpmw.Outcome{mcpmw.Unknown}, f.outcomes())
}

func TestTheOuterOfTwoGuardsJudgesTheDataOfTheInnersError(t *testing.T) {
	f := newFixture(t, setup{policy: redactAddresses})
	mcpgo.Protect(f.server, newGuard(t, `"default":"allow","all_tools":{"result":{"redact":[{"regex":"B-17"}]}}`))
	f.failWith(detailed{"no B-17", "no B-17", address})
	sent := f.call("fail").text
	assert.NotContains(t, sent, address)
	assert.NotContains(t, sent, "B-17")
}

func TestAnErrorThatOuterMiddlewareMakesIsRedacted(t *testing.T) {
	wrap := server.WithToolHandlerMiddleware(func(next server.ToolHandlerFunc) server.ToolHandlerFunc {
		return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			_, err := next(ctx, request)
			return nil, fmt.Errorf("%s: %w", address, err)
		}
	})
	f := newFixture(t, setup{policy: redactAddresses, server: []server.ServerOption{wrap}})
	f.failWith(errors.New("failed"))
	assert.Equal(t, marker+": failed", f.call("fail").Error.Message)

	f = newFixture(t, setup{policy: redactAddresses, server: []server.ServerOption{server.WithRecovery()}})
	f.server.AddTool(mcp.NewTool("fail"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { panic(address) })
	assert.Equal(t, "panic recovered in fail tool handler: "+marker, f.call("fail").Error.Message)
}

func TestAnErrorIsAuditedOnceInShadowMode(t *testing.T) {
	f := newFixture(t, setup{policy: redactAddresses, guard: []mcpmw.Option{mcpmw.WithShadow()}})
	f.failWith(errors.New(address))
	assert.Equal(t, address, f.call("fail").Error.Message)
	require.Len(t, f.audit.Records(), 1)
	assert.Equal(t, map[string]int{"email": 1}, f.audit.Records()[0].Redacted)
}

func TestTheResultOfAToolThatRunsAsATaskIsRedacted(t *testing.T) {
	f := newFixture(t, setup{policy: redactAddresses, server: withTasks})
	f.server.AddTool(mcp.NewTool("job", mcp.WithTaskSupport(mcp.TaskSupportOptional)), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText(address), nil
	})
	started := f.send("tools/call", `"name":"job","task":{}`)
	assert.Contains(t, f.send("tasks/result", fmt.Sprintf(`"taskId":%q`, started.Result.Task.TaskID)).text, marker)

	f.server.AddTaskTool(mcp.NewTool("unseen", mcp.WithTaskSupport(mcp.TaskSupportRequired)), f.handleTask)
	assert.EqualValues(t, "unavailable", f.send("tools/call", `"name":"unseen","task":{}`).Error.Data.Code)
	assert.Zero(t, f.runs.Load())
}
