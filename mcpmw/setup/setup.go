// Package setup opens a guard with all that a deployment needs, in one call: a
// policy file that reloads, counters that outlive the process, an audit file
// and an approval queue.
//
// It links the YAML reader, SQLite and the Redis client. A program that wants
// fewer of them puts the same parts together with [mcpmw.New].
package setup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/toolbailiff/bailiff/internal/auditfile"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/policy"
)

// Config says where a guard's policy and state are.
type Config struct {
	// Name is the server's name in counters, approvals and audit records.
	// Replicas use the same one. Any State but memory needs it.
	Name string

	// Policy is the policy file: YAML if its name ends in .yaml or .yml, and
	// otherwise JSON. An edit applies in about a second. A broken one goes to the
	// guard's error handler, and the last good policy stays.
	Policy string

	// PolicyFor, if set, names the policy file for each request's caller, or ""
	// for Policy, which may be left out if no caller needs it. A file is loaded
	// when it is first named, and then reloads as Policy does. A caller whose file
	// has never loaded, or for whom PolicyFor fails, is refused. Choose among
	// known files: a path built from a claim could lead anywhere.
	PolicyFor func(ctx context.Context, caller policy.Caller) (file string, err error)

	// OnReload, if set, is told of each policy file whose new content is in force.
	// It may be called concurrently, and must not block.
	OnReload func(file string)

	// State is where counters, history and approvals are kept: the path of a
	// SQLite file, which is created if need be, a Redis URL (redis://, rediss://,
	// or either with +cluster or +sentinel), or "memory", which is the default.
	State string

	// Audit, if set, is a file to which a JSON line is appended for each call.
	// If the file is renamed or deleted, the next line starts a new one.
	Audit string

	// Approvals, if set, is given the approval queue before [Open] returns, so
	// that the host can serve its page or decide requests in code. With a shared
	// State, `bailiff approvals` reaches the queue too.
	Approvals func(*approval.Queue) error

	// QueueOptions configure the approval queue.
	QueueOptions []approval.Option

	// Options configure the guard further. They are applied last.
	Options []mcpmw.Option
}

// Open returns a guard, and a function that stops the reloading and closes the
// state and the audit file. Call that once the server has stopped; more calls do
// nothing. The end of ctx does not stop the reloading, so that a time-out for
// starting up cannot leave an old policy in force.
func Open(ctx context.Context, config Config) (guard *mcpmw.Guard, closeAll func() error, err error) {
	if err := cmp.Or(ctx.Err(), config.check()); err != nil {
		return nil, nil, err
	}
	var base *policy.Policy
	if config.Policy != "" {
		if base, err = policyfile.Load(config.Policy); err != nil {
			return nil, nil, err
		}
	}

	var closers []func() error
	closeOpened := sync.OnceValue(func() (err error) {
		for _, closeOne := range slices.Backward(closers) {
			err = errors.Join(err, closeOne())
		}
		return err
	})
	defer func() {
		if err != nil {
			err = errors.Join(err, closeOpened())
		}
	}()

	st, err := state.Open(cmp.Or(config.State, state.Memory), config.QueueOptions...)
	if err != nil {
		return nil, nil, err
	}
	closers = append(closers, st.Close)
	options := []mcpmw.Option{mcpmw.WithServerName(config.Name), mcpmw.WithStore(st.Counters), mcpmw.WithApprovalQueue(st.Queue)}

	if config.Audit != "" {
		file, err := auditfile.Open(config.Audit)
		if err != nil {
			return nil, nil, err
		}
		closers = append(closers, file.Close)
		options = append(options, mcpmw.WithAudit(file))
	}

	files := newPolicyFiles(ctx, config)
	closers = append(closers, files.close)
	if config.PolicyFor != nil {
		options = append(options, mcpmw.WithPolicyFor(files.policyFor))
	}
	if files.guard, err = mcpmw.New(base, append(options, config.Options...)...); err != nil {
		return nil, nil, err
	}
	if base != nil {
		files.follow(config.Policy, files.guard.Policy)
	}
	if config.Approvals != nil {
		if err := config.Approvals(st.Queue); err != nil {
			return nil, nil, err
		}
	}
	return files.guard, closeOpened, nil
}

func (c *Config) check() error {
	switch {
	case c.Policy == "" && c.PolicyFor == nil:
		return errors.New("setup: no policy: give Config.Policy, or Config.PolicyFor")
	case c.Name == "" && c.State != "" && !state.IsMemory(c.State):
		return errors.New("setup: a shared State needs Config.Name, so that two servers never share counters by accident")
	}
	return nil
}
