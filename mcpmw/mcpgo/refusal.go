package mcpgo

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// carrier names the tool through which a refused call reaches the middleware
// when its own tool would not take it there. If one of the host's filters drops
// the carrier, the client reads this name in the server's "not found" error.
const carrier = "(refused by policy)"

func addCarrier(s *server.MCPServer) {
	tool := mcp.NewToolWithRawSchema(carrier, "", json.RawMessage(`{"type":"object"}`))
	s.AddTool(tool, func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return nil, &rpcError{
			Code:    mcp.INVALID_PARAMS,
			Message: fmt.Sprintf("tool '%s' not found: %v", carrier, server.ErrToolNotFound),
		}
	})
}

// taskSupport says whether the server runs the named tool as a task. It is
// "required" for every name that has no ordinary handler.
func taskSupport(ctx context.Context, s *server.MCPServer, name string) mcp.TaskSupport {
	tool := s.GetTool(name)
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools); ok {
		if own, ok := session.GetSessionTools()[name]; ok {
			tool = &own
		}
	}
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

func (r *refusal) deliver() (*mcp.CallToolResult, error) {
	r.delivered.Store(true)
	if r.reply.RPCCode != 0 && r.reply.RequestState == "" {
		return nil, &rpcError{Code: r.reply.RPCCode, Message: r.reply.Text, Data: r.reply.Details}
	}
	return r.result(), nil
}

// replace overwrites an answer that was given before the middleware was
// reached, such as the server's complaint about a hidden tool's arguments.
func (r *refusal) replace(answer *mcp.CallToolResult) {
	if !r.delivered.Load() && answer != nil {
		*answer = *r.result()
	}
}

func (r *refusal) result() *mcp.CallToolResult {
	var questions mcp.InputRequests
	if r.reply.RequestState != "" && json.Unmarshal(r.reply.InputRequests, &questions) == nil {
		result := server.NewInputRequestBuilder(r.reply.RequestState).ToolResult()
		result.InputRequests = questions
		return result
	}
	result := mcp.NewToolResultError(r.reply.Text)
	result.Meta = violationMeta(r.reply)
	return result
}

func violationMeta(reply mcpmw.Reply) *mcp.Meta {
	return &mcp.Meta{AdditionalFields: map[string]any{mcpmw.MetaKey: reply.Details}}
}
