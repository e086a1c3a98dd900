package mcpgo

import (
	"errors"
	"reflect"

	"github.com/mark3labs/mcp-go/mcp"
)

// An rpcError, returned by a handler or by middleware, reaches the client with
// its own code and data.
type rpcError mcp.JSONRPCErrorDetails

func (e *rpcError) Error() string { return e.Message }

// restoreCode gives the server's answer, as an OnError hook receives it, the code
// and data of the rpcError that it wraps, if any.
//
// mcp-go makes an internal error of whatever a handler returns, and the oldest
// supported version has no server.NewHandlerError to prevent that, so this writes
// to private fields. If they change, the client still gets the error and its
// text, under the code -32603.
func restoreCode(answer error) {
	own, ok := errors.AsType[*rpcError](answer)
	if !ok {
		return
	}
	fields := reflect.Indirect(reflect.ValueOf(answer))
	if fields.Kind() == reflect.Struct && fields.CanAddr() {
		setField(fields, "code", own.Code)
		setField(fields, "data", own.Data)
	}
}

func setField[T any](fields reflect.Value, name string, value T) {
	if field := fields.FieldByName(name); field.IsValid() && field.Type() == reflect.TypeFor[T]() {
		*(*T)(field.Addr().UnsafePointer()) = value
	}
}
