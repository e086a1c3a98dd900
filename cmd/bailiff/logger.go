package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/toolbailiff/bailiff/internal/display"
)

// logger writes a long-running command's messages. It is safe for concurrent use.
type logger struct {
	mu sync.Mutex
	w  io.Writer

	// A store that is down fails every call, which must not flood the log.
	problems *rate.Limiter
}

func newLogger(w io.Writer) *logger {
	return &logger{w: w, problems: rate.NewLimiter(rate.Every(time.Second), 20)}
}

func (l *logger) printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The indent keeps a line feed in someone's text from starting a message of its own.
	text := strings.ReplaceAll(display.Block(fmt.Sprintf(format, args...)), "\n", "\n  ")
	fmt.Fprintln(l.w, "bailiff:", text)
}

// report logs a problem, unless there have been too many just now.
func (l *logger) report(err error) {
	if l.problems.Allow() {
		l.printf("%v", err)
	}
}

// Write takes net/http's complaints.
func (l *logger) Write(message []byte) (int, error) {
	l.report(fmt.Errorf("%s", strings.TrimSpace(string(message))))
	return len(message), nil
}
