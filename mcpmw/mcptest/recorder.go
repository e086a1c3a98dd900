package mcptest

import (
	"context"
	"slices"
	"sync"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// A Recorder is an audit sink that keeps its records. Give it to
// [mcpmw.WithAudit]. The zero value is ready, and safe for concurrent use.
type Recorder struct {
	mu      sync.Mutex
	records []mcpmw.Record
}

// Audit implements [mcpmw.Sink].
func (r *Recorder) Audit(_ context.Context, record mcpmw.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = append(r.records, record)
	return nil
}

// Records returns the records so far, oldest first.
func (r *Recorder) Records() []mcpmw.Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.records)
}
