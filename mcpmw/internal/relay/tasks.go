package relay

import (
	"context"
	"encoding/json"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A task's result is its call's. In 2025-11-25 it is the response to tasks/result;
// in 2026-07-28 it is a member of the task, wherever that is sent.

func taskID(object []byte) (string, bool) { return rawjson.String(rawjson.Member(object, "taskId")) }

func asksForTask(call *jsonrpc.Message) bool { return !rawjson.IsNull(call.Get(jsonrpc.Task)) }

// taskNamedBy returns the id of the task that a call has become, if it has.
func taskNamedBy(response *jsonrpc.Message) (id string, ok bool) {
	if response.ResultType() == wire.ResultTask {
		return taskID(response.Result)
	}
	return taskID(response.Get(jsonrpc.Task))
}

func holdsOutcome(task []byte) bool {
	return rawjson.MayHave(task, "result") || rawjson.MayHave(task, "error")
}

// judgeTaskResponse returns what the client may have of the response to a request about tasks.
func (c *Client) judgeTaskResponse(ctx context.Context, m *jsonrpc.Message, req *PendingRequest) []byte {
	call := c.callOfTask(req.task)
	switch {
	case req.Is(wire.ListTasks) && m.Error == nil:
		return c.judgeTaskList(ctx, m)
	case req.Is(wire.ListTasks), call != nil && !call.judged:
		return m.Raw
	case call == nil:
		return c.withholdUntied(m.ID)
	case m.Error == nil && !req.Is(wire.TaskResult):
		return c.withTask(ctx, m, call)
	}
	out, refusal := call.Ticket.Finish(ctx, m, OutcomeOf(m))
	if refusal != nil {
		return refusalReply(m.ID, refusal, isModern(call.call), !req.Is(wire.TaskResult))
	}
	return out
}

// withTask judges a response whose result is the task of a judged call.
func (c *Client) withTask(ctx context.Context, m *jsonrpc.Message, call *PendingRequest) []byte {
	task, ok := judgeTask(ctx, m.Result, call)
	if !ok {
		return c.withholdUntied(m.ID)
	}
	return withMember(m, "result", m.Result, task)
}

// judgeTaskList leaves out the tasks that are not known.
func (c *Client) judgeTaskList(ctx context.Context, m *jsonrpc.Message) []byte {
	tasks, ok := rawjson.Elements(rawjson.Member(m.Result, "tasks"))
	if !ok && rawjson.MayHave(m.Result, "tasks") && string(rawjson.Member(m.Result, "tasks")) != "null" {
		return c.withholdUntied(m.ID)
	}
	shown, changed := []json.RawMessage{}, false
	for _, task := range tasks {
		judged, ok := c.judgeKnownTask(ctx, task)
		if changed = changed || !isSame(judged, task); ok {
			shown = append(shown, judged)
		}
	}
	if !changed {
		return m.Raw
	}
	return m.With(rawjson.Field{Name: "tasks", Value: rawjson.Array(shown)})
}

// judgeTaskNotice returns what the client may have of a notification about a task.
func (c *Client) judgeTaskNotice(ctx context.Context, m *jsonrpc.Message, requests Requests) []byte {
	if task, ok := c.judgeKnownTask(ctx, m.Params); ok {
		return withMember(m, "params", m.Params, task)
	}
	if holdsOutcome(m.Params) && c.JudgesResults(ctx) {
		c.report(errUntied)
		return nil
	}
	return c.redactNotice(ctx, m, requests) // It may have overtaken the response that names its task.
}

func (c *Client) judgeKnownTask(ctx context.Context, task []byte) (judged []byte, ok bool) {
	id, _ := taskID(task)
	switch call := c.callOfTask(id); {
	case call == nil:
		return nil, false
	case call.judged:
		return judgeTask(ctx, task, call)
	}
	return task, true
}

// judgeTask judges the result or the error in a task, and redacts the rest.
func judgeTask(ctx context.Context, task []byte, call *PendingRequest) (judged []byte, ok bool) {
	outcome := []rawjson.Field{{Name: "result"}, {Name: "error"}}
	rest := rawjson.Edit(task, outcome...)
	if rest == nil || holdsOutcome(rest) { // It spells them in another way.
		return nil, false
	}
	redacted, refusal := call.Ticket.Redact(ctx, rest)
	if refusal != nil {
		return nil, false
	}
	changed := !isSame(redacted, rest)
	for i, member := range outcome {
		value := rawjson.Member(task, member.Name)
		if value == nil && rawjson.MayHave(task, member.Name) {
			return nil, false
		}
		outcome[i].Value = judgeOutcome(ctx, member.Name, value, call)
		changed = changed || string(outcome[i].Value) != string(value)
	}
	if !changed {
		return task, true
	}
	return rawjson.Edit(redacted, outcome...), true
}

// judgeOutcome returns what may be sent as a task's "result" or "error".
func judgeOutcome(ctx context.Context, member string, value []byte, call *PendingRequest) []byte {
	if rawjson.IsNull(value) {
		return value
	}
	response, _ := jsonrpc.Parse(rawjson.Object(rawjson.Field{Name: member, Value: value})) // it is well formed
	out, refusal := call.Ticket.Finish(ctx, response, OutcomeOf(response))
	switch {
	case refusal == nil:
		return rawjson.Member(out, member)
	case member == "error":
		return jsonrpc.ErrorObject(jsonrpc.CodeInternal, refusal.Text, refusal.Details)
	}
	return refusalResult(refusal, true)
}
