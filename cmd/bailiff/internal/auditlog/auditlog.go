// Package auditlog reads audit logs as one stream of calls, in the order of time
// and in bounded memory.
package auditlog

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"container/heap"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	// A record is written when its call ends, so a log is only roughly in the order
	// in which the calls began. This much of each file is read ahead to mend that.
	// Files whose time has not come, such as a year of rotated ones, share one such part.
	aheadRecords = 4096
	aheadBytes   = 16 << 20

	maxLineBytes = 64 << 20
	version      = 1
)

// A Log is some files that JSONLinesSink wrote, each perhaps gzipped.
type Log struct {
	Paths []string
	// Server, if it is not "", keeps to the records of that server.
	Server string
	// Torn is told of each line that is no record, and Progress of the number of
	// records read so far, now and then. Either may be nil.
	Torn     func(path string, line int, cause error)
	Progress func(records int)
}

// Each calls visit with the record that ends each request, and a time that never
// steps back. It leaves out the earlier rounds of a call, calls that the server
// turned away, and further records of a late result.
func (l Log) Each(ctx context.Context, visit func(record *mcpmw.Record, now time.Time)) error {
	var ahead queue
	for _, path := range l.Paths {
		f, err := open(path)
		if err != nil {
			return err
		}
		defer f.file.Close()
		if err := l.readAhead(f, &ahead, len(l.Paths)); err != nil {
			return err
		}
	}

	var now time.Time
	for count := 1; len(ahead) > 0; count++ {
		next := heap.Pop(&ahead).(*entry)
		next.from.records, next.from.bytes = next.from.records-1, next.from.bytes-next.bytes
		if next.Time.After(now) {
			now = next.Time
		}
		visit(&next.Record, now)
		if count%100_000 == 0 && l.Progress != nil {
			l.Progress(count)
		}
		if err := cmp.Or(ctx.Err(), l.readAhead(next.from, &ahead, 1)); err != nil {
			return err
		}
	}
	return nil
}

type logFile struct {
	file           *os.File
	lines          *bufio.Scanner
	line           int
	ended          bool
	records, bytes int // that have been read ahead
}

func open(path string) (*logFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReader(file)
	var text io.Reader = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if text, err = gzip.NewReader(buffered); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
		}
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxLineBytes)
	return &logFile{file: file, lines: lines}, nil
}

func (l Log) readAhead(f *logFile, ahead *queue, sharedBy int) error {
	for !f.ended && f.records*sharedBy < aheadRecords && f.bytes*sharedBy < aheadBytes {
		if f.ended = !f.lines.Scan(); f.ended {
			err := l.end(f)
			f.lines = nil // with its buffer, which is as long as the longest line
			return err
		}
		f.line++
		text := bytes.TrimSpace(bytes.TrimPrefix(f.lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 {
			continue
		}
		e := &entry{from: f, bytes: len(text), line: f.line}
		err := json.Unmarshal(text, e)
		switch {
		case err == nil && e.Version > version:
			return fmt.Errorf("%s:%d: the record has version %d, and this release reads %d", f.file.Name(), f.line, e.Version, version)
		case err != nil || e.Version != version || e.Time.Year() < 1970 || e.Time.Year() >= 2200:
			l.torn(f, errors.New("not a whole audit record")) // The decoder's error could quote a value.
		case e.Late, e.Outcome == mcpmw.Continued, e.Outcome == mcpmw.NotRun, l.Server != "" && e.Server != l.Server:
		default:
			f.records, f.bytes = f.records+1, f.bytes+e.bytes
			heap.Push(ahead, e)
		}
	}
	return nil
}

// end takes a gzipped file that was cut short for one with a torn last line.
func (l Log) end(f *logFile) error {
	switch err := f.lines.Err(); {
	case errors.Is(err, io.ErrUnexpectedEOF):
		l.torn(f, errors.New("the compressed file is cut short"))
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is over %d MiB", f.file.Name(), f.line+1, maxLineBytes>>20)
	case err != nil:
		return fmt.Errorf("%s: %w", f.file.Name(), err)
	}
	return nil
}

func (l Log) torn(f *logFile, cause error) {
	if l.Torn != nil {
		l.Torn(f.file.Name(), f.line, cause)
	}
}

type entry struct {
	Version int `json:"version"`
	mcpmw.Record
	from        *logFile
	line, bytes int
}

// A queue is a heap of entries, the earliest first.
type queue []*entry

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(e any)   { *q = append(*q, e.(*entry)) }

func (q queue) Less(i, j int) bool {
	return cmp.Or(q[i].Time.Compare(q[j].Time), q[i].line-q[j].line) < 0
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = slices.Delete(*q, len(*q)-1, len(*q))
	return last
}

// CallOf returns a record's call. It reports whether the arguments are the very
// ones that were sent: not left out of the log, and not redacted.
func CallOf(r *mcpmw.Record) (call policy.Call, hasValues bool) {
	call = policy.Call{Kind: r.Kind, CheckOnly: r.CheckOnly, Tool: r.Tool, Arguments: r.Arguments, Caller: policy.Caller{Grant: r.Grant, Session: r.Session}}
	if r.Arguments == nil {
		return call, len(r.ArgumentKeys) == 0
	}
	return call, !bytes.Contains(r.Arguments, []byte("[REDACTED:"))
}
