package mcpmw

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/display"
)

// auditLogVersion is the version of the format that JSONLinesSink writes.
const auditLogVersion = 1

// JSONLinesSink writes each record to w as one line of JSON, in one Write: the
// fields of [Record], and "version": 1. Characters that a terminal would act on
// or hide are escaped.
//
// A line that a full disk or a crash has cut short never takes the next record
// with it. If w is an [os.File], that holds for other processes' lines too.
func JSONLinesSink(w io.Writer) Sink { return &jsonLinesSink{w: w} }

type jsonLinesSink struct {
	mu   sync.Mutex
	w    io.Writer
	torn bool  // the last line was written in part
	size int64 // of the file, if nobody else has written to it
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
	if file, ok := s.w.(*os.File); ok {
		s.noticeOtherWriters(file)
	}
	if s.torn {
		line = slices.Insert(line, 0, '\n')
	}
	n, err := s.w.Write(line)
	if n > 0 {
		s.torn, s.size = line[n-1] != '\n', s.size+int64(n)
	}
	if n < len(line) {
		return cmp.Or(err, io.ErrShortWrite)
	}
	return err
}

// noticeOtherWriters finds out how a file ends that has changed since the last
// record. The file is opened again, since a log is seldom open for reading.
func (s *jsonLinesSink) noticeOtherWriters(file *os.File) {
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() == s.size {
		return
	}
	s.size = info.Size()
	reader, err := os.Open(file.Name())
	if err != nil {
		return
	}
	defer reader.Close()
	if reopened, err := reader.Stat(); err != nil || !os.SameFile(info, reopened) {
		return
	}
	end := make([]byte, 2)
	n, _ := reader.ReadAt(end[:1], s.size-1)
	if s.torn = n == 1 && end[0] != '\n'; s.torn {
		// A line that another process is still writing grows, and a torn one does not.
		time.Sleep(50 * time.Millisecond)
		n, _ = reader.ReadAt(end, s.size-1)
		s.torn = n == 1
	}
}

// SlogSink logs each record as "tool call", under the names that
// [JSONLinesSink] uses. The level is Warn for a call that was not allowed,
// failed open or had its result withheld, and Info otherwise. A nil logger stands
// for [slog.Default].
func SlogSink(logger *slog.Logger) Sink { return slogSink{cmp.Or(logger, slog.Default()).Handler()} }

type slogSink struct{ handler slog.Handler }

func (s slogSink) Audit(ctx context.Context, r Record) error {
	level := slog.LevelInfo
	if !r.Allowed || r.FailedOpen || r.Withheld {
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
	add(r.Withheld, slog.Bool("withheld", true))
	add(len(r.Redacted) > 0, slog.Any("redacted", r.Redacted))
	add(r.ResultBytes > 0, slog.Int("result_bytes", r.ResultBytes))
	add(r.Late, slog.Bool("late", true))
	text("kind", string(r.Kind))
	add(r.CheckOnly, slog.Bool("check_only", true))
	text("request_id", r.RequestID)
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
