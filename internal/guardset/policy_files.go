package guardset

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// policyFiles keeps a guard's policies equal to their files.
type policyFiles struct {
	config Config
	guard  *mcpmw.Guard

	watching     context.Context
	stopWatching context.CancelFunc
	watchers     sync.WaitGroup

	chosen sync.Map   // from a path to the *atomic.Pointer[policy.Policy] that follows it
	adding sync.Mutex // held to add to chosen, and to stop the watchers
}

func newPolicyFiles(ctx context.Context, config Config) *policyFiles {
	f := &policyFiles{config: config}
	f.watching, f.stopWatching = context.WithCancel(context.WithoutCancel(ctx))
	return f
}

func (f *policyFiles) policyFor(ctx context.Context, caller policy.Caller, base *policy.Policy) (*policy.Policy, error) {
	path, err := f.config.PolicyFor(ctx, caller)
	if err != nil || path == "" {
		return base, err
	}
	current, ok := f.chosen.Load(path)
	if !ok {
		if current, err = f.add(path); err != nil {
			return nil, err
		}
	}
	return current.(*atomic.Pointer[policy.Policy]).Load(), nil
}

// add loads a file and starts to follow it. A failure is not remembered, so a
// file that is mended works at once.
func (f *policyFiles) add(path string) (any, error) {
	first, err := policyfile.Load(path)
	if err != nil {
		return nil, err
	}
	current := new(atomic.Pointer[policy.Policy])
	current.Store(first)

	f.adding.Lock()
	defer f.adding.Unlock()
	if f.watching.Err() != nil {
		return nil, errors.New("the guard has been closed")
	}
	kept, known := f.chosen.LoadOrStore(path, current)
	if !known {
		f.follow(path, current.Load, mcpmw.WatchInto(current))
	}
	return kept, nil
}

// follow watches the file at path, whose policy in force is what current returns.
func (f *policyFiles) follow(path string, current func() *policy.Policy, options ...mcpmw.WatchOption) {
	var announced atomic.Pointer[policy.Policy]
	announced.Store(current())
	unsubscribe := f.guard.OnPolicyChange(func() {
		if now := current(); announced.Swap(now) != now && f.config.OnReload != nil {
			f.config.OnReload(path)
		}
	})
	options = append(options, mcpmw.WatchParser(policyfile.Parser(path)))
	f.watchers.Go(func() {
		defer unsubscribe()
		// Watch fails only if the file has gone since it was loaded, as it may in mid-save.
		for f.watching.Err() == nil && f.guard.Watch(f.watching, path, options...) != nil {
			time.Sleep(100 * time.Millisecond)
		}
	})
}

func (f *policyFiles) close() error {
	f.adding.Lock()
	f.stopWatching()
	f.adding.Unlock()
	f.watchers.Wait()
	return nil
}
