package mcpgo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

// A serverAnswer is an error as an OnError hook receives it.
type serverAnswer interface {
	error
	ToJSONRPCError() mcp.JSONRPCError
}

// A detailedError is one that a handler has given a code, a message and data.
type detailedError interface {
	error
	JSONRPCError() mcp.JSONRPCError
}

// errorObject returns what the server sends of an error, and nothing that it keeps back.
func errorObject(ctx context.Context, err error) adapt.RPCError {
	if answer, ok := errors.AsType[serverAnswer](err); ok {
		return objectOf(answer.ToJSONRPCError().Error)
	}
	if inner, ok := errors.AsType[*adapt.RPCError](err); ok { // Another guard's.
		return *inner
	}
	if _, ok := errors.AsType[detailedError](err); ok {
		return answerTo(ctx, err)
	}
	return adapt.RPCError{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
}

// answerTo has a server of its own answer a handler's error. Which parts of a
// detailed one are sent depends on how it is wrapped, and on mcp-go's version.
func answerTo(ctx context.Context, err error) adapt.RPCError {
	s := server.NewMCPServer("", "")
	s.AddTool(mcp.NewTool("fail"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) { return nil, err })
	params := `{"name":"fail"}`
	if server.IsModernRequest(ctx) {
		params = fmt.Sprintf(`{"name":"fail","_meta":{%q:%q,%q:{}}}`, wire.MetaVersion, server.RequestProtocolVersion(ctx), wire.MetaCapabilities)
	}
	request := jsonrpc.Request(jsonrpc.IntegerID(1), wire.CallTool, []byte(params))
	answer, _ := s.HandleMessage(context.Background(), request).(mcp.JSONRPCError) //nolint:contextcheck // It is not the client's request.
	return objectOf(answer.Error)
}

// asSent reduces a handler's detailed error to what the client is to get, so that no
// text of it is sent, even as the status of a task, that has not been judged.
func asSent(ctx context.Context, err error) error {
	if _, ok := errors.AsType[detailedError](err); !ok {
		return err
	}
	return &sentError{new(errorObject(ctx, err)), err}
}

// A sentError matches what its cause does, but does not unwrap to it.
type sentError struct {
	*adapt.RPCError
	cause error
}

func (e *sentError) Unwrap() error        { return e.RPCError }
func (e *sentError) Is(target error) bool { return errors.Is(e.cause, target) }

func objectOf(details mcp.JSONRPCErrorDetails) adapt.RPCError {
	object := adapt.RPCError{Code: details.Code, Message: details.Message}
	if details.Data != nil {
		object.Data, _ = json.Marshal(details.Data) // The server could not send it either.
	}
	return object
}

// replaceError makes the server's answer, as an OnError hook receives it, say what own does.
//
// mcp-go makes an internal error of whatever a handler returns, and the oldest
// supported version has no server.NewHandlerError to prevent that, so this writes
// to private fields. If they change, the client still gets an error, and the text
// of one that the middleware returned, under the code -32603.
func replaceError(answer error, own *adapt.RPCError) {
	fields := reflect.Indirect(reflect.ValueOf(answer))
	if fields.Kind() != reflect.Struct || !fields.CanAddr() {
		return
	}
	var data any
	if own.Data != nil {
		data = own.Data
	}
	setField(fields, "code", own.Code)
	setField(fields, "data", data)
	setField(fields, "err", error(own))
	setField(fields, "message", &own.Message) // Later versions send it in place of err's.
}

func setField[T any](fields reflect.Value, name string, value T) {
	if field := fields.FieldByName(name); field.IsValid() && field.Type() == reflect.TypeFor[T]() {
		*(*T)(field.Addr().UnsafePointer()) = value
	}
}
