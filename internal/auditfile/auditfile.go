// Package auditfile writes audit records to whatever file has a given path, so
// that none goes to a log that has been rotated or deleted.
package auditfile

import (
	"context"
	"fmt"
	"os"
	"sync"

	"github.com/toolbailiff/bailiff/mcpmw"
)

// A File is a [mcpmw.Sink].
type File struct {
	path string

	mu     sync.Mutex
	file   *os.File
	opened os.FileInfo
	lines  mcpmw.Sink
	closed bool
}

// Open opens the file at path for appending, and creates it if need be.
func Open(path string) (*File, error) {
	f := &File{path: path}
	return f, f.open()
}

// Audit appends a line.
func (f *File) Audit(ctx context.Context, record mcpmw.Record) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if named, err := os.Stat(f.path); err != nil || !os.SameFile(named, f.opened) {
		if err := f.open(); err != nil {
			return err
		}
	}
	return f.lines.Audit(ctx, record)
}

// Reopen lets go of the file at once, where Audit would wait for the next record.
func (f *File) Reopen() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.open()
}

func (f *File) open() error {
	if f.closed {
		return os.ErrClosed
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("the audit log: %w", err)
	}
	if f.file != nil {
		_ = f.file.Close()
	}
	f.file, f.lines = file, mcpmw.JSONLinesSink(file)
	f.opened, err = file.Stat()
	return err
}

// Close closes the file for good.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.closed = true
	return f.file.Close()
}
