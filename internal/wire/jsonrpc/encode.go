package jsonrpc

import (
	"errors"
	"strconv"
)

// Error codes of JSON-RPC and MCP.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeInternal       = -32603
	CodeHeaderMismatch = -32020
	CodeTimeout        = -32001 // as the TypeScript SDK uses it
	CodeCancelled      = -32800
)

// CodeOf returns the error code for a fault in a message.
func CodeOf(fault error) int {
	if errors.Is(fault, ErrSyntax) {
		return CodeParse
	}
	return CodeInvalidRequest
}

func version() Edit { return Edit{"jsonrpc", []byte(`"2.0"`)} }

// Request encodes a request. Params may be nil.
func Request(id ID, method string, params []byte) []byte {
	return Object(version(), Edit{"id", id.JSON()}, Edit{"method", Quote(method)}, Edit{"params", params})
}

// Notification encodes a notification. Params may be nil.
func Notification(method string, params []byte) []byte {
	return Object(version(), Edit{"method", Quote(method)}, Edit{"params", params})
}

// Response encodes a successful response.
func Response(id ID, result []byte) []byte {
	return Object(version(), Edit{"id", id.JSON()}, Edit{"result", result})
}

// ErrorResponse encodes an error response. Data may be nil.
func ErrorResponse(id ID, code int, message string, data []byte) []byte {
	body := Object(Edit{"code", []byte(strconv.Itoa(code))}, Edit{"message", Quote(message)}, Edit{"data", data})
	return Object(version(), Edit{"id", id.JSON()}, Edit{"error", body})
}
