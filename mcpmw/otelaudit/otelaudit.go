// Package otelaudit turns a guard's audit records into OpenTelemetry metrics and
// span attributes.
//
// The counter bailiff.calls and the histogram bailiff.call.duration carry the
// tool, the decision, the code and the outcome. The span in the call's context,
// if there is one, gets those and the caller, the rule and the approver too. No
// argument value is ever exported.
package otelaudit

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// Clients choose tool names, and each name starts a time series. Metrics keep
// maxToolNames names of tools that succeeded and as many of others, so that
// made-up names cannot crowd out real ones. The rest count as otherTool.
const (
	maxToolNames = 500
	otherTool    = "_OTHER"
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
	return &sink{calls: calls, duration: duration, tools: map[string]bool{}}, nil
}

type sink struct {
	calls    metric.Int64Counter
	duration metric.Float64Histogram

	mu                  sync.Mutex
	tools               map[string]bool
	succeeded, unproven int
}

func (s *sink) Audit(ctx context.Context, r mcpmw.Record) error {
	common := present(
		attribute.String("bailiff.decision", decisionOf(r)),
		attribute.String("bailiff.code", string(r.Code)),
		attribute.String("bailiff.outcome", string(r.Outcome)),
		attribute.String("bailiff.server", r.Server),
	)
	labels := metric.WithAttributes(append(present(attribute.String("bailiff.tool", s.label(r))), common...)...)
	s.calls.Add(ctx, 1, labels)
	s.duration.Record(ctx, r.Duration.Seconds(), labels)

	span := trace.SpanFromContext(ctx)
	if !span.IsRecording() {
		return nil
	}
	span.SetAttributes(common...)
	span.SetAttributes(present(
		attribute.String("bailiff.tool", r.Tool),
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

// label returns the name under which a record's tool is counted.
func (s *sink) label(r mcpmw.Record) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.tools[r.Tool] {
		return r.Tool
	}
	kept := &s.unproven
	if r.Outcome == mcpmw.Succeeded {
		kept = &s.succeeded
	}
	if *kept == maxToolNames {
		return otherTool
	}
	*kept++
	s.tools[r.Tool] = true
	return r.Tool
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
