// Package guardset opens guards that follow their policy files and share one state
// and one audit file. Package setup opens one such guard, and a gateway several.
package guardset

import (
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

// Config is what the guards share.
type Config struct {
	State        string // as [state.Open] takes it
	Audit        string // a file, or ""
	QueueOptions []approval.Option

	// CheckPolicy, if set, may reject the policy with which a server starts.
	CheckPolicy func(*policy.Policy) error
	// PolicyFor, if set, names a caller's own policy file, or "" for the server's.
	PolicyFor func(context.Context, policy.Caller) (file string, err error)
	// OnReload, if set, is told of each file whose new content is in force.
	OnReload func(file string)
}

// A Server is what one guard has to itself.
type Server struct {
	Name    string
	Policy  string // a file, or "" if PolicyFor always names one
	Options []mcpmw.Option
}

// A Set is open until it is closed.
type Set struct {
	Guards []*mcpmw.Guard // in the order of their servers
	State  *state.State
	Audit  *auditfile.File // nil if there is none

	closers []func() error
	closing sync.Once
	closed  error
}

// Open opens a guard for each server. It creates no file until every server's
// policy has loaded. The end of ctx does not stop the reloading.
func Open(ctx context.Context, config Config, servers ...Server) (*Set, error) {
	policies := make([]*policy.Policy, len(servers))
	for i, server := range servers {
		var err error
		if policies[i], err = config.LoadPolicy(server.Policy); err != nil {
			return nil, err
		}
	}
	s := &Set{}
	err := s.openShared(config)
	for i := 0; err == nil && i < len(servers); i++ {
		err = s.addGuard(ctx, config, servers[i], policies[i])
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// LoadPolicy returns the policy in a file, if a guard could start with it. For "" it returns nil.
func (c Config) LoadPolicy(file string) (*policy.Policy, error) {
	if file == "" {
		return nil, nil
	}
	p, err := policyfile.Load(file)
	if err == nil {
		_, err = mcpmw.New(p) // Only a guard looks the time zone up.
	}
	if err == nil && c.CheckPolicy != nil {
		err = c.CheckPolicy(p)
	}
	return p, err
}

func (s *Set) openShared(config Config) (err error) {
	if s.State, err = state.Open(config.State, config.QueueOptions...); err != nil {
		return err
	}
	s.closers = append(s.closers, s.State.Close)
	if config.Audit == "" {
		return nil
	}
	if s.Audit, err = auditfile.Open(config.Audit); err == nil {
		s.closers = append(s.closers, s.Audit.Close)
	}
	return err
}

func (s *Set) addGuard(ctx context.Context, config Config, server Server, base *policy.Policy) (err error) {
	options := []mcpmw.Option{mcpmw.WithServerName(server.Name), mcpmw.WithStore(s.State.Counters), mcpmw.WithApprovalQueue(s.State.Queue)}
	if s.Audit != nil {
		options = append(options, mcpmw.WithAudit(s.Audit))
	}
	files := newPolicyFiles(ctx, config)
	s.closers = append(s.closers, files.close)
	if config.PolicyFor != nil {
		options = append(options, mcpmw.WithPolicyFor(files.policyFor))
	}
	if files.guard, err = mcpmw.New(base, append(options, server.Options...)...); err != nil {
		return err
	}
	if base != nil {
		files.follow(server.Policy, files.guard.Policy)
	}
	s.Guards = append(s.Guards, files.guard)
	return nil
}

// FlushAudit writes the records that a required audit has kept back, or says why it cannot.
func (s *Set) FlushAudit(ctx context.Context) error {
	for _, guard := range s.Guards {
		if err := guard.FlushAudit(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Close flushes the audit, stops the reloading and closes the files. More calls do nothing.
func (s *Set) Close() error {
	s.closing.Do(func() {
		s.closed = s.FlushAudit(context.Background())
		for _, closeOne := range slices.Backward(s.closers) {
			s.closed = errors.Join(s.closed, closeOne())
		}
	})
	return s.closed
}
