package e2e

import (
	"cmp"
	"context"
	"encoding/json"
)

// A Tool is served alike by either SDK.
type Tool struct {
	Name        string
	Description string
	Schema      string                                      // The input schema; by default any object.
	Only        string                                      // If set, the server lists it to this grant alone.
	Handle      func(context.Context, Call) (Result, error) // By default it answers with its arguments.
}

// A Call is what a tool's handler was given.
type Call struct {
	Arguments json.RawMessage
	State     string   // The requestState.
	Answers   []string // The keys of inputResponses, sorted.
}

// A Result is a handler's answer.
type Result struct {
	Text    string
	IsError bool
	Ask     string // If set, the tool needs input: a form under the key "question", with this message.
	State   string // The requestState that goes with Ask.
}

// Tools returns default tools with the given names.
func Tools(names ...string) []Tool {
	tools := make([]Tool, len(names))
	for i, name := range names {
		tools[i].Name = name
	}
	return tools
}

const (
	questionKey = "question"
	emptyForm   = `{"type":"object","properties":{}}`
)

func (t Tool) schema() json.RawMessage {
	return json.RawMessage(cmp.Or(t.Schema, `{"type":"object"}`))
}

func (t Tool) run(ctx context.Context, call Call) (Result, error) {
	if t.Handle == nil {
		return Result{Text: string(call.Arguments)}, nil
	}
	return t.Handle(ctx, call)
}
