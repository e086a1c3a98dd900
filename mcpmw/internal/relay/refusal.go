package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// Refuse audits the refusal of a message, with as much of a call as it holds.
func (c *Client) Refuse(ctx context.Context, m *jsonrpc.Message, code policy.Code, reason string) *Refusal {
	call, _ := c.callOf(m)
	return c.Guard.Refuse(ctx, call, m.ID, code, reason)
}

// Reject audits a message that will not be judged. It returns the reply, or nil
// if the message is one that gets none.
func (c *Client) Reject(ctx context.Context, m *jsonrpc.Message, fault error) []byte {
	code := policy.InvalidCall
	if errors.Is(fault, ErrTooManyOpen) || errors.Is(fault, jsonrpc.ErrNoRoom) {
		code = policy.RateLimited
	}
	text := fault.Error()
	refusal := c.Refuse(ctx, m, code, strings.ToUpper(text[:1])+text[1:]+".")

	var mismatch *HeaderMismatch
	var size *jsonrpc.SizeError
	switch {
	case errors.As(fault, &mismatch) && m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeHeaderMismatch, refusal)
	case m.IsRequest() && m.Method == wire.CallTool:
		// What was cut off a message may have said that it is modern.
		return refusalReply(m.ID, refusal, isModern(m) || errors.As(fault, &size) || errors.Is(fault, jsonrpc.ErrSyntax), asksForTask(m))
	case m.IsRequest():
		return errorReply(m.ID, jsonrpc.CodeOf(fault), refusal)
	case errors.Is(fault, jsonrpc.ErrSyntax), errors.Is(fault, jsonrpc.ErrBatch), errors.Is(fault, jsonrpc.ErrShape),
		errors.Is(fault, jsonrpc.ErrID) && m.Method != wire.Cancelled:
		return errorReply(jsonrpc.ID{}, jsonrpc.CodeOf(fault), refusal)
	}
	return nil
}

// refusalReply encodes the response to a refused call. A client that expects a
// task cannot read a tool's result, and gets an error.
func refusalReply(id jsonrpc.ID, reply *Refusal, modern, expectsTask bool) []byte {
	switch {
	case reply.RequestState != "":
		return jsonrpc.Response(id, rawjson.Object(
			jsonrpc.Set(jsonrpc.ResultType, rawjson.Quote(wire.ResultInputRequired)),
			rawjson.Field{Name: "inputRequests", Value: reply.InputRequests},
			jsonrpc.Set(jsonrpc.RequestState, rawjson.Quote(reply.RequestState)),
		))
	case reply.RPCCode != 0, expectsTask:
		return errorReply(id, cmp.Or(reply.RPCCode, jsonrpc.CodeInvalidRequest), reply)
	}
	return jsonrpc.Response(id, refusalResult(reply, modern))
}

// refusalResult encodes a refusal as a tool's result.
func refusalResult(reply *Refusal, modern bool) []byte {
	text := rawjson.Object(rawjson.Field{Name: "type", Value: rawjson.Quote("text")}, rawjson.Field{Name: "text", Value: rawjson.Quote(reply.Text)})
	result := []rawjson.Field{
		{Name: "content", Value: rawjson.Array([]json.RawMessage{text})},
		jsonrpc.Set(jsonrpc.IsError, []byte("true")),
		jsonrpc.Set(jsonrpc.Meta, rawjson.Object(rawjson.Field{Name: MetaKey, Value: reply.Details})),
	}
	if modern {
		result = append(result, jsonrpc.Set(jsonrpc.ResultType, rawjson.Quote(wire.ResultComplete)))
	}
	return rawjson.Object(result...)
}

// errorReply encodes the refusal of a message that has no tool result.
func errorReply(id jsonrpc.ID, code int, reply *Refusal) []byte {
	return jsonrpc.ErrorResponse(id, code, reply.Text, reply.Details)
}

// A HeaderMismatch is a header that would route the request as something other
// than what its body says.
type HeaderMismatch struct{ Header string }

func (e *HeaderMismatch) Error() string { return "the " + e.Header + " header does not match the body" }
