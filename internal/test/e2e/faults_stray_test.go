package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/toolbailiff/bailiff/policy"
)

// mcp-go answers a malformed response with an error under that response's id.
func TestFaultRefundForAStrayResponse(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		running := make(chan struct{})
		pay := Tool{Name: "pay", Handle: func(_ context.Context, call Call) (Result, error) {
			if call.Arguments == nil { // the first call, which never ends
				close(running)
				<-t.Context().Done()
			}
			return Result{}, nil
		}}
		raw := Start(t, stack, Config{
			Policy: `{"version":"1","default":"deny","tools":{"pay":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}}}`,
			Tools:  []Tool{pay},
		}).Raw(policy.Caller{})

		raw.Send(`{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + raw.Params(`"name":"pay"`) + `}`)
		<-running
		assert.Contains(t, raw.Do(`{"jsonrpc":"1.0","id":"7","result":{}}`).Last(), `"id":"7","error"`)
		assert.Contains(t, raw.Call("pay", "{}").Last(), "rate_limited")
	}, faultOnWire, func(s Stack) bool { return s.SDK == MCPGo && s.Transport == Stdio })
}
