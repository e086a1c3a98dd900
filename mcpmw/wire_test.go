package mcpmw_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// The tests of the wire wrappers play both peers by hand, to do what no SDK
// does on request. Those with real servers are in internal/test/e2e.
const (
	wirePolicy = `{"version":"1","default":"deny","hide":["wipe"],"tools":{
		"echo":{},
		"pay":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]},
		"build":{"rate_limit":{"max":1,"window":"day"}},
		"typed":{"validate_args":true},
		"ask":{"action":"require_approval"}}}`

	wireTools    = `[{"name":"wipe","inputSchema":{}},{"name":"echo", "inputSchema":{"maximum":1.50}}]`
	wireFiltered = `{"tools":[{"name":"echo", "inputSchema":{"maximum":1.50}}],"cacheScope":"private"}`
	wireTyped    = `{"tools":[{"name":"typed","inputSchema":{"type":"object"}}]}`
	wireFailure  = `{"content":[],"isError":true}`
	wireSuccess  = `{"content":[]}`
	wireAccept   = `{"action":"accept","content":{"approve":true}}`
	wireChanged  = `{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}`
)

type wireGuard struct {
	*mcpmw.Guard
	audit mcptest.Recorder

	mu       sync.Mutex
	reported []error
}

func newWireGuard(tb testing.TB, opts ...mcpmw.Option) *wireGuard {
	tb.Helper()
	p, err := policy.Parse([]byte(wirePolicy))
	require.NoError(tb, err)
	g := &wireGuard{}
	g.Guard, err = mcpmw.New(p, append(opts, mcpmw.WithAudit(&g.audit), mcpmw.WithErrorHandler(func(err error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.reported = append(g.reported, err)
	}))...)
	require.NoError(tb, err)
	return g
}

// outcomes returns how the calls that ran have ended.
func (g *wireGuard) outcomes() (all []mcpmw.Outcome) {
	for _, record := range g.audit.Records() {
		if record.Allowed {
			all = append(all, record.Outcome)
		}
	}
	return all
}

func wireRequest(id any, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"method":%q,"params":%s}`, id, method, params)
}

func wireCall(id any, tool string) string {
	return wireRequest(id, "tools/call", `{"name":"`+tool+`","arguments":{}}`)
}

func wireResult(id any, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%v,"result":%s}`, id, result)
}

func wireCancel(id any) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%v}}`, id)
}

// wirePad grows the message's first empty object until the message has size bytes.
func wirePad(message string, size int) string {
	return strings.Replace(message, "{}", `{"pad":"`+strings.Repeat("x", size-len(message)-len(`"pad":""`))+`"}`, 1)
}

func wireID(message string) string {
	var m struct{ ID json.RawMessage }
	_ = json.Unmarshal([]byte(message), &m) // what is not a message has no id
	return string(m.ID)
}

func TestWireLimitsMustBePositive(t *testing.T) {
	assert.Panics(t, func() { mcpmw.WithMaxMessageBytes(0) })
	assert.Panics(t, func() { mcpmw.WithMaxReplyBytes(-1) })
	assert.Panics(t, func() { mcpmw.WithMaxInFlight(0) })
	assert.Panics(t, func() { mcpmw.WithMaxSessions(0) })
}

func TestWireOutcomes(t *testing.T) {
	for body, want := range map[string]mcpmw.Outcome{
		`"result":{"content":[]}`:                        mcpmw.Succeeded,
		`"result":{"isError":false},"error":null`:        mcpmw.Succeeded,
		`"result":{"isError":true}`:                      mcpmw.Failed,
		`"error":{"code":-32602,"message":""}`:           mcpmw.Failed,
		`"error":{"code":-32800,"message":""}`:           mcpmw.Unknown,
		`"error":{"code":-32001,"message":""}`:           mcpmw.Unknown,
		`"result":{},"error":{"code":1}`:                 mcpmw.Unknown,
		`"result":{"isError":"true"}`:                    mcpmw.Unknown,
		`"result":{"isError":true,"isError":false}`:      mcpmw.Unknown,
		`"result":{"task":{"taskId":"t"}}`:               mcpmw.Unknown,
		`"result":{"resultType":"task","taskId":"t"}`:    mcpmw.Unknown,
		`"result":null`:                                  mcpmw.Unknown,
		`"result":{"resultType":"complete","content":1}`: mcpmw.Succeeded,
	} {
		g := newWireGuard(t)
		response := `{"jsonrpc":"2.0","id":1,` + body + `}`
		assert.Equal(t, response, wirePost(context.Background(), g.HTTP(wireReplying(response)), wireCall(1, "pay")).Body.String())
		assert.Equal(t, []mcpmw.Outcome{want}, g.outcomes(), body)
	}
}
