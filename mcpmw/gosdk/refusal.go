package gosdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// refusal builds the answer to a call that is not to run. The SDK sets the
// private resultType only on what a tool returns, so it is decoded into place.
func refusal[R any, P resultPointer[R]](revision string, reply mcpmw.Reply) (mcp.Result, error) {
	var head struct {
		ResultType    string          `json:"resultType,omitempty"`
		InputRequests json.RawMessage `json:"inputRequests,omitempty"`
		RequestState  string          `json:"requestState,omitempty"`
	}
	result := P(new(R))
	toolResult, isTool := mcp.Result(result).(*mcp.CallToolResult)
	switch {
	case reply.RequestState != "":
		head.ResultType, head.InputRequests, head.RequestState = wire.ResultInputRequired, reply.InputRequests, reply.RequestState
	case reply.RPCCode != 0, !isTool:
		return nil, sdkError(adapt.ErrorOf(reply))
	case revision >= wire.FirstModernRevision:
		head.ResultType = wire.ResultComplete
	}
	encoded, err := json.Marshal(head)
	if err == nil {
		err = json.Unmarshal(encoded, result)
	}
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: fmt.Sprintf("%s (%v)", reply.Text, err)}
	}
	if reply.RequestState == "" {
		toolResult.IsError = true
		toolResult.Content = []mcp.Content{&mcp.TextContent{Text: reply.Text}}
		toolResult.Meta = mcp.Meta{mcpmw.MetaKey: reply.Details}
	}
	return result, nil
}

// rpcError returns the JSON-RPC error for an error from the guard.
func rpcError(err error) error { return sdkError(adapt.ErrorOf(adapt.Reply(err))) }

// forClient turns the error of [adapt.Results.End] into the SDK's.
func forClient(err error) error {
	own, ok := errors.AsType[*adapt.RPCError](adapt.AsRPCError(err))
	switch {
	case !ok:
		return err
	case own.Code == 0 && own.Data == nil: // The code of a plain error depends on the SDK's version.
		return errors.New(own.Message)
	}
	return sdkError(own)
}

// sdkError must be returned bare: the SDK drops the data of a wrapped one.
func sdkError(e *adapt.RPCError) error {
	return &jsonrpc.Error{Code: int64(e.Code), Message: e.Message, Data: e.Data}
}

// errorObject returns what the SDK sends of an error, and nothing that it keeps back.
func errorObject(_ context.Context, err error) adapt.RPCError {
	object := adapt.RPCError{Message: err.Error()}
	if own, ok := errors.AsType[*jsonrpc.Error](err); ok {
		if object.Code = int(own.Code); err == error(own) { //nolint:errorlint // The data of a wrapped one is not sent.
			object.Data = own.Data
		}
	}
	if errors.Is(err, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}) {
		object.Code = jsonrpc.CodeMethodNotFound // The SDK replaces the text of such an error.
	}
	return object
}
