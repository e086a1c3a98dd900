package jsonrpc

import (
	"errors"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
)

// Error codes of JSON-RPC and MCP.
const (
	CodeParse              = -32700
	CodeInvalidRequest     = -32600
	CodeMethodNotFound     = -32601
	CodeInvalidParams      = -32602
	CodeInternal           = -32603
	CodeHeaderMismatch     = -32020
	CodeUnsupportedVersion = -32022
	CodeTimeout            = -32001 // as the TypeScript SDK uses it
	CodeCancelled          = -32800
)

// CodeOf returns the error code for a fault in a message.
func CodeOf(fault error) int {
	if errors.Is(fault, ErrSyntax) {
		return CodeParse
	}
	return CodeInvalidRequest
}

func version() rawjson.Field { return rawjson.Field{Name: "jsonrpc", Value: []byte(`"2.0"`)} }

// Request encodes a request. Params may be nil.
func Request(id ID, method string, params []byte) []byte {
	return rawjson.Object(version(), rawjson.Field{Name: "id", Value: id.JSON()}, rawjson.Field{Name: "method", Value: rawjson.Quote(method)}, rawjson.Field{Name: "params", Value: params})
}

// Notification encodes a notification. Params may be nil.
func Notification(method string, params []byte) []byte {
	return rawjson.Object(version(), rawjson.Field{Name: "method", Value: rawjson.Quote(method)}, rawjson.Field{Name: "params", Value: params})
}

// Response encodes a successful response.
func Response(id ID, result []byte) []byte {
	return rawjson.Object(version(), rawjson.Field{Name: "id", Value: id.JSON()}, rawjson.Field{Name: "result", Value: result})
}

// ErrorObject encodes the error of a response. Data may be nil.
func ErrorObject(code int, message string, data []byte) []byte {
	return rawjson.Object(
		rawjson.Field{Name: "code", Value: []byte(strconv.Itoa(code))},
		rawjson.Field{Name: "message", Value: rawjson.Quote(message)},
		rawjson.Field{Name: "data", Value: data},
	)
}

// ErrorResponse encodes an error response. Data may be nil.
func ErrorResponse(id ID, code int, message string, data []byte) []byte {
	return ResponseWithError(id, ErrorObject(code, message, data))
}

// ResponseWithError encodes a response whose error is already encoded.
func ResponseWithError(id ID, body []byte) []byte {
	return rawjson.Object(version(), rawjson.Field{Name: "id", Value: id.JSON()}, rawjson.Field{Name: "error", Value: body})
}
