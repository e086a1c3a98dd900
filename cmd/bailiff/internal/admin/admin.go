// Package admin serves what an operator's tools ask of a proxy: whether it
// lives, whether it is ready, and its metrics.
package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/metric"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/otelaudit"
)

// patience is how long a check or a reading of the queue may take.
const patience = 2 * time.Second

// A Monitor collects a proxy's metrics. Set it up before
// its handler is served.
type Monitor struct {
	// Sink counts the calls of the guards that it is given to.
	Sink mcpmw.Sink

	report         func(error)
	reader         sdkmetric.Reader
	meter          metric.Meter
	reloadFailures metric.Int64Counter
}

// A Check is a line of /readyz.
type Check struct {
	Name  string
	Ready func(context.Context) error
}

// New returns a monitor that tells report why a check has failed.
func New(report func(error)) (*Monitor, error) {
	m := &Monitor{report: report, reader: sdkmetric.NewManualReader()}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(m.reader))
	m.meter = provider.Meter("bailiff")
	var err error
	if m.Sink, err = otelaudit.New(provider); err != nil {
		return nil, err
	}
	m.reloadFailures, err = m.meter.Int64Counter("bailiff.reload.failures", metric.WithDescription("Edits to a policy file that did not load."))
	m.reloadFailures.Add(context.Background(), 0) // An alert needs the series before the first failure.
	return m, err
}

// CountingReloads wraps a guard's error handler, to count the reloads that fail.
func (m *Monitor) CountingReloads(report func(error)) func(error) {
	return func(err error) {
		if errors.Is(err, mcpmw.ErrNotReloaded) {
			m.reloadFailures.Add(context.Background(), 1)
		}
		report(err)
	}
}

// WatchQueue adds the number of requests that wait for a verdict to the metrics.
// The series is left out while the queue cannot be read.
func (m *Monitor) WatchQueue(queue *approval.Queue) error {
	_, err := m.meter.Int64ObservableGauge("bailiff.approvals.pending",
		metric.WithDescription("Requests in the queue that wait for a verdict."),
		metric.WithInt64Callback(func(ctx context.Context, gauge metric.Int64Observer) error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			requests, err := queue.List(ctx)
			if err != nil {
				m.report(fmt.Errorf("counting approvals: %w", err))
				return nil
			}
			var pending int64
			for _, request := range requests {
				if request.Status == approval.Pending {
					pending++
				}
			}
			gauge.Observe(pending)
			return nil
		}))
	return err
}

// Handler serves /healthz, /readyz and /metrics.
func (m *Monitor) Handler(checks ...Check) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { m.serveReadiness(w, r, checks) })
	mux.HandleFunc("GET /metrics", m.serveMetrics)
	return mux
}

// serveReadiness names the checks that fail. The causes, which hold paths and
// addresses, go only to the log.
func (m *Monitor) serveReadiness(w http.ResponseWriter, r *http.Request, checks []Check) {
	status, text := http.StatusOK, ""
	for _, check := range checks {
		ctx, cancel := context.WithTimeout(r.Context(), patience)
		verdict := "ok"
		if err := check.Ready(ctx); err != nil {
			m.report(fmt.Errorf("not ready: %s: %w", check.Name, err))
			status, verdict = http.StatusServiceUnavailable, "failing"
		}
		cancel()
		text += check.Name + ": " + verdict + "\n"
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	fmt.Fprint(w, text)
}

func (m *Monitor) serveMetrics(w http.ResponseWriter, r *http.Request) {
	var collected metricdata.ResourceMetrics
	if err := m.reader.Collect(r.Context(), &collected); err != nil {
		m.report(fmt.Errorf("collecting metrics: %w", err))
		http.Error(w, "The metrics cannot be collected.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	for _, scope := range collected.ScopeMetrics {
		for _, family := range scope.Metrics {
			writeFamily(w, family)
		}
	}
}
