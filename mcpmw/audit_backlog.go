package mcpmw

import (
	"context"
	"fmt"
	"sync"
)

// WithRequiredAudit refuses calls as unavailable, in shadow mode too, from when a
// sink fails until it works again. A record is made when its call ends, so the
// calls that are under way by then still run. Their records are kept, and are
// given to the sink again before any other call is let in, or by [Guard.FlushAudit].
//
// Guards that are given the same Option value stop together.
func WithRequiredAudit() Option {
	shared := new(auditBacklog)
	return func(c *config) { c.backlog = shared }
}

// FlushAudit writes the records that [WithRequiredAudit] has kept back, or says why
// it cannot. Call it before you close the sink.
func (g *Guard) FlushAudit(ctx context.Context) error { return g.backlog.flush(ctx) }

const (
	unrecordedReason = "The call cannot be recorded at present. Try again later."
	// maxLateBacklog bounds late records, which a caller can make without a call.
	maxLateBacklog = 1000
)

// An auditBacklog holds the records that a sink has failed to take. It is bounded
// by the calls that were under way, since no more start while it holds any.
type auditBacklog struct {
	mu      sync.Mutex
	entries []unwrittenRecord
}

type unwrittenRecord struct {
	sink   Sink
	record Record
}

// add keeps a record if its call ran, or if it is the first sign of the failure.
func (b *auditBacklog) add(sink Sink, record Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if record.Outcome != "" && (!record.Late || len(b.entries) < maxLateBacklog) || len(b.entries) == 0 {
		b.entries = append(b.entries, unwrittenRecord{sink, record})
	}
}

// flush returns nil once nothing is left to write. A nil backlog has nothing.
func (b *auditBacklog) flush(ctx context.Context) error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; len(b.entries) > 0; b.entries = b.entries[1:] {
		if err := auditTo(context.WithoutCancel(ctx), b.entries[0].sink, b.entries[0].record); err != nil {
			return fmt.Errorf("the audit cannot be written: %w", err)
		}
	}
	b.entries = nil
	return nil
}
