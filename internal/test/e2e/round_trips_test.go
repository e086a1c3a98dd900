package e2e

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

// worldAsking asks once, and then ends as worldTry does.
var worldAsking = []Tool{{Name: "book", Handle: func(ctx context.Context, call Call) (Result, error) {
	if call.State == "" {
		return Result{Ask: "Which seat?", State: "the tool's own"}, nil
	}
	return worldTry(ctx, call)
}}}

const oneBooking = `"default":"deny","tools":{"book":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}}`

func (w *world) answering(grant string, manual bool) {
	w.connect(ClientConfig{
		Caller: policy.Caller{Grant: grant},
		Manual: manual,
		Elicit: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{}}, nil
		},
	})
}

func worldRetry(arguments, state string) *mcp.CallToolParams {
	return &mcp.CallToolParams{
		Name: "book", Arguments: json.RawMessage(arguments), RequestState: state,
		InputResponses: mcp.InputResponseMap{questionKey: &mcp.ElicitResult{Action: "accept"}},
	}
}

// asked starts a booking, and returns the state that comes with the tool's question.
func (w *world) asked(arguments string) string {
	w.Helper()
	w.answering("alice", true)
	reply := w.client.Call("book", arguments)
	require.NoError(w, reply.Err)
	require.True(w, reply.Result.NeedsInput())
	require.Contains(w, reply.Result.InputRequests, questionKey)
	return reply.Result.RequestState
}

var roundTripScenarios = []scenario{
	{
		name:   "a call that asks for input is charged once and settles on its last result",
		policy: oneBooking,
		tools:  worldAsking,
		run: func(w *world) {
			w.answering("alice", false)
			assert.Equal(w, "it failed", w.client.Call("book", `{"end":"tool error"}`).Text)
			assert.Equal(w, "done", w.client.Call("book", `{}`).Text)
			assert.Equal(w, []Call{
				{Arguments: json.RawMessage(`{}`)},
				{Arguments: json.RawMessage(`{}`), State: "the tool's own", Answers: []string{questionKey}},
			}, w.Calls("book")[2:])
			w.refused("book", `{}`, policy.RateLimited, "/tools/book/limits/0")
		},
	},
	{
		name:   "a made-up state earns no call",
		policy: oneBooking,
		tools:  worldAsking,
		run: func(w *world) {
			w.foreignState(worldRetry(`{}`, "the tool's own"))
		},
	},
	{
		name:   "a state serves once, for its own grant and arguments",
		policy: oneBooking,
		tools:  worldAsking,
		only:   Modern,
		run: func(w *world) {
			state := w.asked(`{"seat":1}`)
			w.foreignState(worldRetry(`{"seat":2}`, state))
			w.answering("bob", true)
			w.foreignState(worldRetry(`{"seat":1}`, state))
			w.answering("alice", true)
			assert.Equal(w, "done", w.client.Send(w.Context(), worldRetry(`{"seat":1}`, state)).Text)
			w.refusedParams(worldRetry(`{"seat":1}`, state), policy.InvalidCall, "")
		},
	},
	{
		name:   "a state expires",
		policy: oneBooking,
		tools:  worldAsking,
		only:   Modern,
		run: func(w *world) {
			state := w.asked(`{}`)
			w.clock.Advance(time.Hour)
			w.refusedParams(worldRetry(`{}`, state), policy.InvalidCall, "")
		},
	},
	{
		name:   "a continued call is judged again",
		policy: oneBooking,
		tools:  worldAsking,
		only:   Modern,
		run: func(w *world) {
			state := w.asked(`{}`)
			w.setPolicy(`"default":"deny"`)
			w.refusedParams(worldRetry(`{}`, state), policy.NotListed, "/default")
		},
	},
}
