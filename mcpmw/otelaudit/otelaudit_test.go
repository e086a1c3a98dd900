package otelaudit_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/otelaudit"
	"github.com/toolbailiff/bailiff/policy"
)

const echoOnly = `{"version": "1", "default": "deny", "tools": {"echo": {}}}`

func Example() {
	p, err := policy.Parse([]byte(echoOnly))
	if err != nil {
		log.Fatal(err)
	}
	sink, err := otelaudit.New(otel.GetMeterProvider())
	if err != nil {
		log.Fatal(err)
	}
	guard, err := mcpmw.New(p, mcpmw.WithAudit(sink))
	if err != nil {
		log.Fatal(err)
	}

	_, err = guard.Admit(context.Background(), policy.Call{Tool: "wipe"})
	fmt.Println(err)
	// Output: Policy violation: The tool "wipe" is not available.
}

// metered returns a function that makes a call, and one that reads
// bailiff.calls by its encoded attributes.
func metered(t *testing.T) (call func(context.Context, string), counts func() map[string]int64) {
	reader := sdkmetric.NewManualReader()
	sink, err := otelaudit.New(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	require.NoError(t, err)
	p, err := policy.Parse([]byte(echoOnly))
	require.NoError(t, err)
	guard, err := mcpmw.New(p, mcpmw.WithAudit(sink), mcpmw.WithAuditValues())
	require.NoError(t, err)

	call = func(ctx context.Context, tool string) {
		ticket, err := guard.Admit(ctx, policy.Call{Tool: tool, Arguments: []byte(`{"text":"secret"}`), Caller: policy.Caller{Grant: "ci"}})
		if err == nil {
			ticket.Done(ctx, mcpmw.Succeeded)
		}
	}
	counts = func() map[string]int64 {
		var data metricdata.ResourceMetrics
		require.NoError(t, reader.Collect(t.Context(), &data))
		metrics := data.ScopeMetrics[0].Metrics
		require.Equal(t, []string{"bailiff.calls", "bailiff.call.duration"}, []string{metrics[0].Name, metrics[1].Name})
		counts := map[string]int64{}
		for _, point := range metrics[0].Data.(metricdata.Sum[int64]).DataPoints {
			counts[point.Attributes.Encoded(attribute.DefaultEncoder())] = point.Value
		}
		return counts
	}
	return call, counts
}

func TestCallsAreCountedByDecision(t *testing.T) {
	call, counts := metered(t)
	for _, tool := range []string{"echo", "echo", "wipe"} {
		call(t.Context(), tool)
	}
	assert.Equal(t, map[string]int64{
		"bailiff.decision=allowed,bailiff.outcome=succeeded,bailiff.tool=echo" + conventions("echo"): 2,
		"bailiff.code=not_listed,bailiff.decision=refused,bailiff.tool=wipe" + conventions("wipe"):   1,
	}, counts())
}

func TestMadeUpNamesCannotFloodTheMetrics(t *testing.T) {
	call, counts := metered(t)
	for i := range 510 {
		call(t.Context(), fmt.Sprint("tool", i))
	}
	call(t.Context(), "echo")

	got := counts()
	assert.Len(t, got, 502)
	assert.EqualValues(t, 10, got["bailiff.code=not_listed,bailiff.decision=refused,bailiff.tool=_OTHER"+conventions("_OTHER")])
	assert.EqualValues(t, 1, got["bailiff.decision=allowed,bailiff.outcome=succeeded,bailiff.tool=echo"+conventions("echo")])
}

func TestTheSpanGetsTheDecisionAndNoValue(t *testing.T) {
	call, _ := metered(t)
	spans := tracetest.NewSpanRecorder()
	ctx, span := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)).Tracer("test").Start(t.Context(), "tools/call")
	call(ctx, "wipe")
	span.End()

	attrs := spans.Ended()[0].Attributes()
	assert.Subset(t, attrs, []attribute.KeyValue{
		attribute.String("bailiff.decision", "refused"),
		attribute.String("bailiff.tool", "wipe"),
		attribute.String("gen_ai.tool.name", "wipe"),
		attribute.String("mcp.method.name", "tools/call"),
		attribute.String("bailiff.grant", "ci"),
		attribute.String("bailiff.rule", "/default"),
	})
	set := attribute.NewSet(attrs...)
	assert.NotContains(t, set.Encoded(attribute.DefaultEncoder()), "secret")
}

func TestToolsThatSucceedHaveACapOfTheirOwn(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	sink, err := otelaudit.New(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	require.NoError(t, err)
	for i := range 510 {
		require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Tool: fmt.Sprint("tool", i), Allowed: true, Outcome: mcpmw.Succeeded}))
	}
	assert.Len(t, callSeries(t, reader), 500+1)
}

func TestMadeUpNamesThatEndInManyWaysLeaveRoomForRealTools(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	sink, err := otelaudit.New(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	require.NoError(t, err)
	endings := []mcpmw.Record{
		{Code: policy.NotListed}, {Code: policy.InvalidCall}, {Code: policy.RateLimited}, {Code: policy.Unavailable},
		{Allowed: true, Outcome: mcpmw.Failed}, {Allowed: true, Outcome: mcpmw.Unknown},
	}
	endInEveryWay := func(tool string) {
		for _, record := range endings {
			record.Tool = tool
			require.NoError(t, sink.Audit(t.Context(), record))
		}
	}
	for i := range 500 {
		endInEveryWay(fmt.Sprint("made_up_", i))
	}
	require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Tool: "echo", Allowed: true, Outcome: mcpmw.Succeeded}))
	require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Tool: "pay", Code: policy.Denied, Rule: "/tools/pay/deny_if/0"}))
	endInEveryWay("echo")

	seriesOf := map[string]int{}
	points := callSeries(t, reader)
	for _, point := range points {
		tool, _ := point.Attributes.Value("bailiff.tool")
		seriesOf[tool.AsString()]++
	}
	assert.Equal(t, 1+len(endings), seriesOf["echo"])
	assert.Equal(t, 1, seriesOf["pay"])
	assert.Less(t, len(points), 2000, "the SDK's default limit")
}

func TestResourcesAreCountedWithoutTheirURIs(t *testing.T) {
	reader := sdkmetric.NewManualReader()
	sink, err := otelaudit.New(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader)))
	require.NoError(t, err)
	for _, uri := range []string{"user://dana", "user://lee"} {
		require.NoError(t, sink.Audit(t.Context(), mcpmw.Record{Kind: policy.KindResource, Tool: uri, Allowed: true, Outcome: mcpmw.Succeeded}))
	}
	points := callSeries(t, reader)
	require.Len(t, points, 1)
	assert.Equal(t, "bailiff.decision=allowed,bailiff.kind=resource,bailiff.outcome=succeeded,mcp.method.name=resources/read", points[0].Attributes.Encoded(attribute.DefaultEncoder()))
}

func callSeries(t *testing.T, reader sdkmetric.Reader) []metricdata.DataPoint[int64] {
	var collected metricdata.ResourceMetrics
	require.NoError(t, reader.Collect(t.Context(), &collected))
	return collected.ScopeMetrics[0].Metrics[0].Data.(metricdata.Sum[int64]).DataPoints
}

// conventions is how a tool's encoded attributes end.
func conventions(tool string) string {
	return ",gen_ai.operation.name=execute_tool,gen_ai.tool.name=" + tool + ",mcp.method.name=tools/call"
}
