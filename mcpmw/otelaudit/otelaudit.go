// Package otelaudit turns a guard's audit records into OpenTelemetry metrics and
// span attributes.
//
// The counter bailiff.calls and the histogram bailiff.call.duration have these
// attributes, each under "bailiff.": tool, decision (allowed, refused, shadow or
// failed_open), code, outcome, server, and kind for a resource or a prompt. The span
// in the call's context, if there is one, also gets grant, rule, policy_digest,
// approved_by and inner. No argument value is ever exported.
//
// OpenTelemetry's conventions for MCP stand beside these: mcp.method.name,
// gen_ai.operation.name, and gen_ai.tool.name or gen_ai.prompt.name. The span also
// gets mcp.session.id and jsonrpc.request.id.
//
// A prompt is counted by its name, as a tool is, and a resource by its kind
// alone: a URI is as various and as private as an argument.
//
// Clients choose names, so the sink stays within the SDK's default of 2,000 series.
// It keeps 1,300 for up to 500 tools that have succeeded or were refused by a rule
// under their own name, and 500 for other names. The rest count as "_OTHER".
package otelaudit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Each name starts a time series for each way in which its calls end. Those of real
// tools and of other names are bounded apart, with room left for otherTool.
const (
	maxRealTools      = 500
	maxRealSeries     = 1300
	maxUnprovenSeries = 500
	otherTool         = "_OTHER"
)

// New returns a sink that reports to a meter of provider.
func New(provider metric.MeterProvider) (mcpmw.Sink, error) {
	if provider == nil {
		return nil, errors.New("otelaudit: the provider is nil")
	}
	meter := provider.Meter("github.com/toolbailiff/bailiff/mcpmw/otelaudit")
	calls, err := meter.Int64Counter("bailiff.calls",
		metric.WithUnit("{call}"), metric.WithDescription("Tool calls that were judged."))
	if err != nil {
		return nil, fmt.Errorf("otelaudit: %w", err)
	}
	duration, err := meter.Float64Histogram("bailiff.call.duration",
		metric.WithUnit("s"), metric.WithDescription("Time from a call's arrival to its refusal or its end."),
		metric.WithExplicitBucketBoundaries(0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 10, 60, 300))
	if err != nil {
		return nil, fmt.Errorf("otelaudit: %w", err)
	}
	return &sink{calls: calls, duration: duration, real: map[string]bool{}, kept: map[series]bool{}}, nil
}

type sink struct {
	calls    metric.Int64Counter
	duration metric.Float64Histogram

	mu                         sync.Mutex
	real                       map[string]bool
	kept                       map[series]bool
	realSeries, unprovenSeries int
}

type series struct{ kind, tool, decision, code, outcome, server, method string }

func (s *sink) Audit(ctx context.Context, r mcpmw.Record) error {
	of := series{string(r.Kind), r.Tool, decisionOf(r), string(r.Code), string(r.Outcome), r.Server, methodOf(r)}
	if r.Kind == policy.KindResource {
		of.tool = ""
	}
	common := present(
		attribute.String("bailiff.kind", of.kind),
		attribute.String("bailiff.decision", of.decision),
		attribute.String("bailiff.code", of.code),
		attribute.String("bailiff.outcome", of.outcome),
		attribute.String("bailiff.server", of.server),
		attribute.String("mcp.method.name", of.method),
	)
	labels := metric.WithAttributes(append(naming(r.Kind, s.label(of, provesTool(r))), common...)...)
	s.calls.Add(ctx, 1, labels)
	s.duration.Record(ctx, r.Duration.Seconds(), labels)

	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return nil
	}
	span.SetAttributes(common...)
	span.SetAttributes(naming(r.Kind, of.tool)...)
	span.SetAttributes(present(
		attribute.String("jsonrpc.request.id", r.RequestID),
		attribute.String("mcp.session.id", r.Session),
		attribute.String("bailiff.grant", r.Grant),
		attribute.String("bailiff.rule", r.Rule),
		attribute.String("bailiff.policy_digest", r.PolicyDigest),
		attribute.String("bailiff.approved_by", r.ApprovedBy),
	)...)
	if len(r.Inner) > 0 {
		span.SetAttributes(attribute.StringSlice("bailiff.inner", r.Inner))
	}
	return nil
}

// naming gives the name of a tool or a prompt under our key and the conventions'.
func naming(kind policy.Kind, name string) []attribute.KeyValue {
	if kind == policy.KindPrompt {
		return present(attribute.String("bailiff.tool", name), attribute.String("gen_ai.prompt.name", name))
	}
	if name == "" {
		return nil
	}
	return []attribute.KeyValue{
		attribute.String("bailiff.tool", name),
		attribute.String("gen_ai.tool.name", name),
		attribute.String("gen_ai.operation.name", "execute_tool"),
	}
}

// methodOf returns "" for a subscription or a completion, which a record does not tell apart.
func methodOf(r mcpmw.Record) string {
	switch {
	case r.CheckOnly:
		return ""
	case r.Kind == policy.KindResource:
		return "resources/read"
	case r.Kind == policy.KindPrompt:
		return "prompts/get"
	}
	return "tools/call"
}

func decisionOf(r mcpmw.Record) string {
	switch {
	case r.Shadow:
		return "shadow"
	case r.FailedOpen:
		return "failed_open"
	case r.Allowed:
		return "allowed"
	}
	return "refused"
}

// provesTool reports whether a record shows that its tool is no invention of the
// client's: it succeeded, or the policy has a rule under its name.
func provesTool(r mcpmw.Record) bool {
	return r.Outcome == mcpmw.Succeeded && !r.CheckOnly || strings.HasPrefix(r.Rule+"/", "/tools/"+r.Tool+"/")
}

// label returns the name under which a series' tool is counted.
func (s *sink) label(of series, proven bool) string {
	if of.tool == "" {
		return ""
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if proven && len(s.real) < maxRealTools {
		s.real[of.tool] = true
	}
	switch {
	case s.kept[of]:
	case s.real[of.tool] && s.realSeries < maxRealSeries:
		s.realSeries++
	case !proven && s.unprovenSeries < maxUnprovenSeries:
		s.unprovenSeries++
	default:
		return otherTool
	}
	s.kept[of] = true
	return of.tool
}

// present drops the string attributes that are empty.
func present(all ...attribute.KeyValue) (kept []attribute.KeyValue) {
	for _, attr := range all {
		if attr.Value.AsString() != "" {
			kept = append(kept, attr)
		}
	}
	return kept
}
