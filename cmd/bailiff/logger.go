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

	complain func(error) // for net/http
}

func newLogger(w io.Writer) *logger {
	l := &logger{w: w}
	l.complain = l.reporter("")
	return l
}

func (l *logger) printf(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The indent keeps a line feed in someone's text from starting a message of its own.
	text := strings.ReplaceAll(display.Block(fmt.Sprintf(format, args...)), "\n", "\n  ")
	fmt.Fprintln(l.w, "bailiff:", text)
}

// reporter returns a function that logs the problems of one source, after a prefix.
// A store or a server that is down fails every call, so each source gets 20 lines
// and then one a second. No source uses up the lines of another.
func (l *logger) reporter(prefix string) func(error) {
	lines := rate.NewLimiter(rate.Every(time.Second), 20)
	return func(err error) {
		if lines.Allow() {
			l.printf("%s%v", prefix, err)
		}
	}
}

// Write takes net/http's complaints.
func (l *logger) Write(message []byte) (int, error) {
	l.complain(fmt.Errorf("%s", strings.TrimSpace(string(message))))
	return len(message), nil
}
