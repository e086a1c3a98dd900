package mcpmw

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/policy"
)

// ErrNotReloaded is in what the error handler gets when a watched file does not load.
var ErrNotReloaded = errors.New("keeping the last good policy")

// A WatchOption configures [Guard.Watch].
type WatchOption func(*watcher)

// WatchEvery sets how often the file is read. The default is twice a second.
func WatchEvery(interval time.Duration) WatchOption {
	return func(w *watcher) { w.interval = interval }
}

// WatchParser sets how the file is parsed, such as yamlpolicy.Parse. The
// default is [policy.Parse].
func WatchParser(parse func([]byte) (*policy.Policy, error)) WatchOption {
	return func(w *watcher) { w.parse = parse }
}

// WatchInto keeps the file's policy in target, for the function given to
// [WithPolicyFor] to return, and leaves the guard's own alone. Clients are told
// of a change all the same.
func WatchInto(target *atomic.Pointer[policy.Policy]) WatchOption {
	return func(w *watcher) { w.target = target }
}

// Watch keeps the guard's policy equal to the file at path until ctx ends, and
// then returns nil. It returns an error at once if the file cannot be read.
//
// It compares contents, so it sees a rename or a swapped symbolic link, and it
// waits until two readings agree, so as not to load a file in mid-save. A file
// that is broken or gone is reported once to the error handler, and the last
// good policy stays.
func (g *Guard) Watch(ctx context.Context, path string, opts ...WatchOption) error {
	w := watcher{guard: g, target: &g.policy, path: path, interval: 500 * time.Millisecond, parse: policy.Parse}
	for _, apply := range opts {
		apply(&w)
	}
	if w.interval <= 0 {
		return fmt.Errorf("mcpmw: WatchEvery: %v is not positive", w.interval)
	}
	if w.parse == nil {
		return errors.New("mcpmw: WatchParser: the function is nil")
	}
	if w.target == nil {
		return errors.New("mcpmw: WatchInto: the target is nil")
	}
	if w.last = w.read(); w.last.err != nil {
		return fmt.Errorf("mcpmw: watching the policy: %w", w.last.err)
	}

	ticker := time.NewTicker(w.interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
			w.poll()
		}
	}
}

type watcher struct {
	guard    *Guard
	target   *atomic.Pointer[policy.Policy]
	path     string
	interval time.Duration
	parse    func([]byte) (*policy.Policy, error)

	last    reading
	handled bool // last has been loaded or reported
}

type reading struct {
	data []byte
	err  error
}

func (w *watcher) read() reading {
	data, err := document.ReadFile(w.path)
	return reading{data, err}
}

func (w *watcher) poll() {
	now := w.read()
	if !bytes.Equal(now.data, w.last.data) || (now.err == nil) != (w.last.err == nil) {
		w.last, w.handled = now, false
		return
	}
	if w.handled {
		return
	}
	w.handled = true
	if err := w.load(now); err != nil {
		w.guard.report(fmt.Errorf("%w, since %s does not load: %w", ErrNotReloaded, w.path, err))
	}
}

func (w *watcher) load(r reading) error {
	if r.err != nil {
		return r.err
	}
	p, err := w.parse(r.data)
	if err != nil {
		return err
	}
	if current := w.target.Load(); current == nil || current.Digest() != p.Digest() {
		w.target.Store(p)
		w.guard.announcePolicyChange()
	}
	return nil
}
