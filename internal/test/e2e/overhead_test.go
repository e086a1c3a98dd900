package e2e

import (
	"encoding/json"
	"runtime"
	"slices"
	"testing"
	"time"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

// The policy makes the guard read both arguments and charge a counter.
const (
	benchPolicy = `{"version":"1","default":"deny","tools":{"pay":{
		"require":[{"conditions":[
			{"path":"args.amount","op":"lte","value":500},
			{"path":"args.currency","op":"in","value":["usd","eur"]}]}],
		"limits":[{"counter":"payments","window":"day","max":900000000000}]}}}`
	benchArguments = `{"amount":120,"currency":"usd"}`
	benchBlock     = 50
)

// BenchmarkOverhead measures what each adapter adds to the round trip of a
// trivial call from the SDK's own client. One iteration is a block of calls to a
// guarded server and a block to a bare one, in alternating order; overhead-% is
// the median of their ratios. Use -benchtime 200x or more.
//
// Guard.Stdio is a hop that a bare server lacks. Its bare server therefore sits
// behind a plain copy, and the cases under direct/ compare it with no hop at all.
func BenchmarkOverhead(b *testing.B) {
	for _, stack := range Stacks() {
		hop := stack.Adapter == OnWire && stack.Transport == Stdio
		b.Run(stack.String(), func(b *testing.B) { benchCompare(b, stack, hop) })
		if hop {
			b.Run("direct/"+stack.String(), func(b *testing.B) { benchCompare(b, stack, false) })
		}
	}
	for _, era := range []Era{Modern, Legacy} {
		stack := Stack{InSDK, MCPGo, benchInProcess, era}
		b.Run(stack.String(), func(b *testing.B) { benchCompare(b, stack, false) })
	}
}

// benchInProcess is mcp-go's cheapest transport, where the guard weighs most.
const benchInProcess Transport = "inprocess"

func benchCompare(b *testing.B, stack Stack, relay bool) {
	arms := [2]*benchArm{newBenchArm(b, stack, Config{Relay: relay}), newBenchArm(b, stack, Config{Policy: benchPolicy})}
	var ratios []float64
	for round := 0; b.Loop(); round++ {
		var took [2]time.Duration
		for _, i := range [2]int{round % 2, 1 - round%2} {
			took[i] = arms[i].block()
		}
		ratios = append(ratios, float64(took[1])/float64(took[0]))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(benchMedian(ratios)-1), "overhead-%")
	b.ReportMetric(benchMedian(arms[0].nanoseconds), "bare-ns/call")
	b.ReportMetric(benchMedian(arms[1].nanoseconds), "guarded-ns/call")
	b.ReportMetric(benchMedian(arms[1].allocations)-benchMedian(arms[0].allocations), "added-allocs/call")
}

func benchMedian(values []float64) float64 {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

// A benchArm is one side of the comparison, with what each of its blocks cost a call.
type benchArm struct {
	b      *testing.B
	server *Server
	mcpGo  *mcpgoserver.MCPServer
	call   func() (ok bool)

	nanoseconds, allocations []float64
}

func newBenchArm(b *testing.B, stack Stack, config Config) *benchArm {
	arm := &benchArm{b: b}
	config.Tools, config.Forget = Tools("pay"), true
	config.MCPGo = func(s *mcpgoserver.MCPServer) { arm.mcpGo = s }
	arm.server = Start(b, stack, config)
	return arm
}

func (arm *benchArm) block() time.Duration {
	if arm.call == nil || arm.server.OneClient() {
		arm.connect()
		arm.calls(benchBlock / 5)
	}
	if arm.server.OneClient() {
		defer arm.server.hangUp()
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	arm.calls(benchBlock)
	took := time.Since(start)
	runtime.ReadMemStats(&after)
	arm.nanoseconds = append(arm.nanoseconds, float64(took)/benchBlock)
	arm.allocations = append(arm.allocations, float64(after.Mallocs-before.Mallocs)/benchBlock)
	return took
}

func (arm *benchArm) calls(n int) {
	for range n {
		if !arm.call() {
			arm.b.Fatal("a call failed")
		}
	}
}

func (arm *benchArm) connect() {
	b, s, ctx := arm.b, arm.server, arm.b.Context()
	if s.SDK == Official {
		client := s.Connect(As("alice"))
		arm.call = func() bool {
			result, err := client.CallTool(ctx, &mcp.CallToolParams{Name: "pay", Arguments: json.RawMessage(benchArguments)})
			return err == nil && !result.IsError
		}
		return
	}

	client := mcpgoclient.NewClient(arm.mcpGoTransport(), mcpgoclient.WithProtocolVersion(string(s.Era)))
	require.NoError(b, client.Start(ctx))
	b.Cleanup(func() { _ = client.Close() })
	opened, err := client.Initialize(ctx, mcpgotypes.InitializeRequest{})
	require.NoError(b, err)
	require.Equal(b, string(s.Era), opened.ProtocolVersion)
	request := mcpgotypes.CallToolRequest{Params: mcpgotypes.CallToolParams{Name: "pay", Arguments: json.RawMessage(benchArguments)}}
	arm.call = func() bool {
		result, err := client.CallTool(ctx, request)
		return err == nil && !result.IsError
	}
}

func (arm *benchArm) mcpGoTransport() transport.Interface {
	caller := policy.Caller{Grant: "alice"}
	switch s := arm.server; s.Transport {
	case HTTP:
		streamable, err := transport.NewStreamableHTTP(s.URL, transport.WithHTTPBasicClient(s.HTTPClient(caller)))
		require.NoError(arm.b, err)
		return streamable
	case Stdio:
		from, to := s.Pipes(caller)
		return transport.NewIO(from, to, nil)
	default:
		return transport.NewInProcessTransport(arm.mcpGo)
	}
}
