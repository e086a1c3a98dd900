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

	"github.com/toolbailiff/bailiff/internal/guardset"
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
	// has never loaded, or for whom PolicyFor fails, is refused. To find that
	// out at the start, call [mcpmw.Guard.PolicyFor] for a caller of each kind.
	// Choose among known files: a path built from a claim could lead anywhere.
	PolicyFor func(ctx context.Context, caller policy.Caller) (file string, err error)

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

// Open returns a guard, and a function that flushes the audit, stops the reloading
// and closes the state and the audit file. Call that once the server has stopped;
// more calls do nothing. The end of ctx does not stop the reloading, so that a
// time-out for starting up cannot leave an old policy in force.
func Open(ctx context.Context, config Config) (guard *mcpmw.Guard, closeAll func() error, err error) {
	if err := cmp.Or(ctx.Err(), config.check()); err != nil {
		return nil, nil, err
	}
	set, err := guardset.Open(ctx,
		guardset.Config{State: cmp.Or(config.State, state.Memory), Audit: config.Audit, QueueOptions: config.QueueOptions, PolicyFor: config.PolicyFor},
		guardset.Server{Name: config.Name, Policy: config.Policy, Options: config.Options})
	if err != nil {
		return nil, nil, err
	}
	if config.Approvals != nil {
		if err := config.Approvals(set.State.Queue); err != nil {
			return nil, nil, errors.Join(err, set.Close())
		}
	}
	return set.Guards[0], set.Close, nil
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
