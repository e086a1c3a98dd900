package relay

import (
	"encoding/json"
	"slices"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// outcomeOf says how req has ended, going by its response m.
func outcomeOf(req *PendingRequest, m *jsonrpc.Message) Outcome {
	outcome := OutcomeOf(m)
	if outcome == Failed && RejectsRevision(m, revisionIn(req.call.Get(jsonrpc.Meta))) {
		return NotRun
	}
	return outcome
}

// OutcomeOf returns how a response, by itself, says that its call has ended.
func OutcomeOf(m *jsonrpc.Message) Outcome {
	if m.Error != nil {
		if code, ok := m.ErrorCode(); !ok || m.Result != nil || code == jsonrpc.CodeTimeout || code == jsonrpc.CodeCancelled {
			return Unknown
		}
		return Failed
	}
	kind, isError := m.ResultType(), m.Get(jsonrpc.IsError)
	switch {
	case !rawjson.IsObject(m.Result), m.Unambiguous(jsonrpc.IsError, jsonrpc.ResultType) != nil,
		kind != "" && kind != wire.ResultComplete, !rawjson.IsNull(m.Get(jsonrpc.Task)):
		return Unknown
	case string(isError) == "true":
		return Failed
	case string(isError) == "false" || rawjson.IsNull(isError):
		return Succeeded
	}
	return Unknown
}

// RejectsRevision reports whether a response says that the server does not speak
// the revision that a request was made in. The code alone proves nothing, since
// SDKs let a tool's own error have any code.
func RejectsRevision(response *jsonrpc.Message, revision string) bool {
	if code, _ := response.ErrorCode(); code != jsonrpc.CodeUnsupportedVersion || revision == "" {
		return false
	}
	isIt := func(value json.RawMessage) bool {
		text, _ := rawjson.String(value)
		return text == revision
	}
	supported, listed := rawjson.Elements(rawjson.Member(response.Error, "data", "supported"))
	requested := rawjson.Member(response.Error, "data", "requested")
	return listed && !slices.ContainsFunc(supported, isIt) && (requested == nil || isIt(requested))
}

func revisionIn(meta []byte) string {
	revision, _ := rawjson.String(rawjson.Member(meta, wire.MetaVersion))
	return revision
}

func isModern(request *jsonrpc.Message) bool {
	return revisionIn(request.Get(jsonrpc.Meta)) >= wire.FirstModernRevision
}
