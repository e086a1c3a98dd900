package mcpmw

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/toolbailiff/bailiff/internal/display"
)

// auditLogVersion is the version of the format that JSONLinesSink writes.
const auditLogVersion = 1

// JSONLinesSink writes each record to w as one line of JSON, in one Write: the
// fields of [Record], and "version": 1. Characters that a terminal would act on
// or hide are escaped.
func JSONLinesSink(w io.Writer) Sink { return &jsonLinesSink{w: w} }

type jsonLinesSink struct {
	mu   sync.Mutex
	w    io.Writer
	torn bool // the last line was written in part
}

func (s *jsonLinesSink) Audit(_ context.Context, record Record) error {
	data, err := json.Marshal(struct {
		Version int `json:"version"`
		Record
	}{auditLogVersion, record})
	if err != nil {
		return err
	}
	line := append(display.JSON(data), '\n')

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.torn {
		line = slices.Insert(line, 0, '\n')
	}
	n, err := s.w.Write(line)
	if n > 0 {
		s.torn = line[n-1] != '\n'
	}
	return err
}

// SlogSink logs each record as "tool call", under the names that
// [JSONLinesSink] uses. The level is Warn for a call that was not allowed or
// failed open, and Info otherwise. A nil logger stands for [slog.Default].
func SlogSink(logger *slog.Logger) Sink { return slogSink{cmp.Or(logger, slog.Default()).Handler()} }

type slogSink struct{ handler slog.Handler }

func (s slogSink) Audit(ctx context.Context, r Record) error {
	level := slog.LevelInfo
	if !r.Allowed || r.FailedOpen {
		level = slog.LevelWarn
	}
	if !s.handler.Enabled(ctx, level) {
		return nil
	}

	entry := slog.NewRecord(r.Time, level, "tool call", 0)
	entry.AddAttrs(slog.String("tool", r.Tool), slog.String("grant", r.Grant), slog.Bool("allowed", r.Allowed),
		slog.Int64("duration_ns", int64(r.Duration)))
	add := func(present bool, attr slog.Attr) {
		if present {
			entry.AddAttrs(attr)
		}
	}
	text := func(key, value string) { add(value != "", slog.String(key, value)) }
	text("code", string(r.Code))
	text("rule", r.Rule)
	text("reason", r.Reason)
	text("outcome", string(r.Outcome))
	add(r.Shadow, slog.Bool("shadow", true))
	add(r.FailedOpen, slog.Bool("failed_open", true))
	text("server", r.Server)
	text("session", r.Session)
	text("policy_digest", r.PolicyDigest)
	text("approval_id", r.ApprovalID)
	text("approved_by", r.ApprovedBy)
	text("denied_by", r.DeniedBy)
	add(len(r.Inner) > 0, slog.Any("inner", r.Inner))
	add(len(r.ArgumentKeys) > 0, slog.Any("argument_keys", r.ArgumentKeys))
	text("arguments", string(r.Arguments))
	// A Logger would drop the handler's error.
	return s.handler.Handle(ctx, entry)
}
