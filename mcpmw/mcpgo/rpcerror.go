package mcpgo

import (
	"encoding/json"
	"errors"
	"reflect"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

func errorObject(err error) adapt.RPCError {
	object := adapt.RPCError{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	if detailed, ok := errors.AsType[interface {
		error
		JSONRPCError() mcp.JSONRPCError
	}](err); ok {
		details := detailed.JSONRPCError().Error
		object.Code = details.Code
		object.Data, _ = json.Marshal(details.Data) // The server could not send it either.
	}
	return object
}

// forClient turns a refusal into the JSON-RPC error that carries it.
func forClient(err error) error {
	if withheld, ok := errors.AsType[*adapt.Withheld](err); ok {
		return adapt.ErrorOf(withheld.Reply)
	}
	return err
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
}

func setField[T any](fields reflect.Value, name string, value T) {
	if field := fields.FieldByName(name); field.IsValid() && field.Type() == reflect.TypeFor[T]() {
		*(*T)(field.Addr().UnsafePointer()) = value
	}
}
