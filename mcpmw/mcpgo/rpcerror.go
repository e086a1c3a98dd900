package mcpgo

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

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

// errorObject returns all that the server may send of an error.
func errorObject(err error) adapt.RPCError {
	if answer, ok := errors.AsType[serverAnswer](err); ok {
		return objectOf(answer.ToJSONRPCError().Error)
	}
	if inner, ok := errors.AsType[*adapt.RPCError](err); ok { // Another guard's.
		return *inner
	}
	detailed, ok := errors.AsType[detailedError](err)
	if !ok {
		return adapt.RPCError{Code: mcp.INTERNAL_ERROR, Message: err.Error()}
	}
	// Which of the two texts is sent depends on mcp-go's version.
	object, text := objectOf(detailed.JSONRPCError().Error), err.Error()
	if strings.Contains(text, object.Message) {
		object.Message = text
	} else {
		object.Message += ": " + text
	}
	return object
}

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
