package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// A scenario must go the same way on every stack.
type scenario struct {
	name     string
	policy   string // The members of the document, but for its version.
	options  []mcpmw.Option
	tools    []Tool // By default, worldTools.
	pageSize int
	library  bool // The server also has what a library has.
	only     Era  // For what the other era has no words for.
	run      func(*world)
}

func TestScenarios(t *testing.T) {
	for _, sc := range slices.Concat(callScenarios, listScenarios, roundTripScenarios, definitionScenarios, resultScenarios, resourceScenarios) {
		t.Run(sc.name, func(t *testing.T) {
			Each(t, sc.play, func(stack Stack) bool { return sc.only == "" || sc.only == stack.Era })
		})
	}
}

func (sc scenario) play(t *testing.T, stack Stack) {
	w := &world{T: t, clock: mcptest.NewClock(time.Date(2030, 1, 7, 0, 0, 0, 0, time.UTC)), audit: new(mcptest.Recorder)}
	if sc.tools == nil {
		sc.tools = worldTools
	}
	config := Config{
		Policy:   worldPolicy(sc.policy),
		Options:  append([]mcpmw.Option{mcpmw.WithClock(w.clock.Now), mcpmw.WithAudit(w.audit)}, sc.options...),
		Tools:    sc.tools,
		PageSize: sc.pageSize,
	}
	if sc.library {
		config.OfficialOptions, config.Official, config.MCPGo = w.library.officialOptions, w.library.addToOfficial, w.library.addToMCPGo
	}
	w.Server = Start(t, stack, config)
	w.as("alice")
	sc.run(w)
}

func worldPolicy(members string) string { return `{"version":"1",` + members + `}` }

var worldTools = append(Tools("echo", "pay", "wipe"), Tool{Name: "try", Handle: worldTry})

// worldTry ends as its argument "end" says.
func worldTry(ctx context.Context, call Call) (Result, error) {
	var arguments struct{ End string }
	if err := json.Unmarshal(call.Arguments, &arguments); err != nil {
		return Result{}, err
	}
	switch arguments.End {
	case "tool error":
		return Result{Text: "it failed", IsError: true}, nil
	case "protocol error":
		return Result{}, errors.New("it broke")
	case "never":
		<-ctx.Done()
		return Result{}, ctx.Err()
	}
	return Result{Text: "done"}, nil
}

// A world is a scenario being played: a server, and the client that is talking to it.
type world struct {
	*testing.T
	*Server
	library library
	client  *Client
	clock   *mcptest.Clock
	audit   *mcptest.Recorder
}

func (w *world) connect(config ClientConfig) { w.client = w.Connect(config) }

func (w *world) as(grant string) { w.connect(As(grant)) }

func (w *world) setPolicy(members string) { w.Guard.SetPolicy(Parse(w.T, worldPolicy(members))) }

// allowed makes a call that must run once and succeed.
func (w *world) allowed(tool, arguments string) Reply {
	w.Helper()
	before := w.Runs(tool)
	reply := w.client.Call(tool, arguments)
	require.True(w, reply.OK(), "%s(%s): %q, %v", tool, arguments, reply.Text, reply.Err)
	require.Equal(w, before+1, w.Runs(tool))
	return reply
}

// failed makes a call that must run once and end in the tool's own error.
func (w *world) failed(tool, arguments string) {
	w.Helper()
	before := w.Runs(tool)
	reply := w.client.Call(tool, arguments)
	require.False(w, reply.OK())
	require.Zero(w, reply.Violation)
	require.Equal(w, before+1, w.Runs(tool))
}

// refused makes a call that must not run, and must be answered with a readable result.
func (w *world) refused(tool, arguments string, code policy.Code, rule string) Reply {
	w.Helper()
	return w.refusedParams(&mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}, code, rule)
}

func (w *world) refusedParams(params *mcp.CallToolParams, code policy.Code, rule string) Reply {
	w.Helper()
	before := w.Runs(params.Name)
	reply := w.client.Send(w.Context(), params)
	require.NoError(w, reply.Err)
	require.Equal(w, before, w.Runs(params.Name), "the handler ran")
	require.Equal(w, code, reply.Code, reply.Text)
	require.Equal(w, rule, reply.Rule)
	require.True(w, reply.Result.IsError)
	require.Regexp(w, `^Policy violation: \S`, reply.Text)
	require.Nil(w, reply.Result.StructuredContent)
	return reply
}

// foreignState makes a call whose state was not issued for it.
func (w *world) foreignState(params *mcp.CallToolParams) {
	w.Helper()
	before := w.Runs(params.Name)
	requireForeignState(w.T, w.client.Send(w.Context(), params))
	require.Equal(w, before, w.Runs(params.Name), "the handler ran")
}

func (w *world) listed(names ...string) {
	w.Helper()
	require.Equal(w, names, w.client.List())
}

// atOnce makes n calls in parallel, and counts their answers by code; "" is success.
func (w *world) atOnce(n int, tool, arguments string) map[policy.Code]int {
	w.Helper()
	replies := make([]Reply, n)
	var calls sync.WaitGroup
	for i := range replies {
		calls.Go(func() { replies[i] = w.client.Call(tool, arguments) })
	}
	calls.Wait()
	codes := map[policy.Code]int{}
	for _, reply := range replies {
		require.NoError(w, reply.Err)
		codes[reply.Code]++
	}
	return codes
}

func (w *world) eventually(what string, holds func() bool) {
	w.Helper()
	require.Eventually(w, holds, Patience, time.Millisecond, what)
}
