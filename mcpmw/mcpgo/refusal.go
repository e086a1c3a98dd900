package mcpgo

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// carrier names the tool through which a refused call reaches the middleware
// when its own tool would not take it there. If one of the host's filters drops
// the carrier, the client reads this name in the server's "not found" error.
const carrier = "(refused by policy)"

func addCarrier(s *server.MCPServer) {
	tool := mcp.NewToolWithRawSchema(carrier, "", json.RawMessage(`{"type":"object"}`))
	s.AddTool(tool, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &adapt.RPCError{
			Code:    mcp.INVALID_PARAMS,
			Message: fmt.Sprintf("tool '%s' not found: %v", carrier, server.ErrToolNotFound),
		}
	})
}

// ordinaryTool returns the named tool, unless it is a task tool or unknown.
func ordinaryTool(ctx context.Context, s *server.MCPServer, name string) *server.ServerTool {
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools); ok {
		if own, ok := session.GetSessionTools()[name]; ok {
			return &own
		}
	}
	return s.GetTool(name)
}

// taskSupport says whether the server runs the named tool as a task. It is
// "required" for every name that has no ordinary handler.
func taskSupport(ctx context.Context, s *server.MCPServer, name string) mcp.TaskSupport {
	tool := ordinaryTool(ctx, s, name)
	if tool == nil {
		return mcp.TaskSupportRequired
	}
	if e := tool.Tool.Execution; e != nil && (e.TaskSupport == mcp.TaskSupportOptional || e.TaskSupport == mcp.TaskSupportRequired) {
		return e.TaskSupport
	}
	return mcp.TaskSupportForbidden
}

// A refusal is the answer to a call that is not to run.
type refusal struct {
	reply     mcpmw.Reply
	params    mcp.CallToolParams // As they were before divert, for the host's later hooks.
	delivered atomic.Bool
}

// divert routes the request to the middleware. With no task asked for, no
// handler can start without passing it.
func (r *refusal) divert(ctx context.Context, s *server.MCPServer, request *mcp.CallToolRequest) {
	request.Params.Task = nil
	if taskSupport(ctx, s, request.Params.Name) != mcp.TaskSupportRequired {
		return
	}
	if s.GetTool(carrier) == nil { // SetTools has removed it.
		addCarrier(s)
	}
	request.Params = mcp.CallToolParams{Name: carrier, Meta: request.Params.Meta}
}

func toolRefusal(reply mcpmw.Reply) *mcp.CallToolResult {
	if questions := questionsOf(reply); questions != nil {
		result := server.NewInputRequestBuilder(reply.RequestState).ToolResult()
		result.InputRequests = questions
		return result
	}
	result := mcp.NewToolResultError(reply.Text)
	result.Meta = violationMeta(reply)
	return result
}

// questionsOf returns the request for approval that a refusal holds, or nil.
func questionsOf(reply mcpmw.Reply) (questions mcp.InputRequests) {
	if reply.RequestState == "" || json.Unmarshal(reply.InputRequests, &questions) != nil {
		return nil
	}
	return questions
}

func violationMeta(reply mcpmw.Reply) *mcp.Meta {
	return &mcp.Meta{AdditionalFields: map[string]any{mcpmw.MetaKey: reply.Details}}
}
