package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/mcpmw"
)

const (
	stateKeyVariable = "BAILIFF_STATE_KEY"
	minStateKeyBytes = 32
)

// proxy is what the guards of one process share.
type proxy struct {
	flags   *proxyFlags
	log     *logger
	name    string
	key     []byte
	state   *state.State
	options []mcpmw.Option
	audit   *os.File // nil unless it is ours to close

	// Policy watchers and the approval page run until close.
	background     context.Context
	stopBackground context.CancelFunc
	running        sync.WaitGroup
}

func openProxy(cmd *cobra.Command, f *proxyFlags, defaultName string) (_ *proxy, err error) {
	p := &proxy{flags: f, log: newLogger(cmd.ErrOrStderr()), name: cmp.Or(f.name, defaultName)}
	p.key = []byte(cmp.Or(os.Getenv(stateKeyVariable), rand.Text()+rand.Text()))
	if len(p.key) < minStateKeyBytes {
		return nil, fmt.Errorf("$%s needs at least %d characters", stateKeyVariable, minStateKeyBytes)
	}
	if p.state, err = state.Open(f.state.location()); err != nil {
		return nil, err
	}
	p.background, p.stopBackground = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			p.close()
		}
	}()

	audit, err := p.openAudit(cmd)
	if err != nil {
		return nil, err
	}
	p.options = p.guardOptions(audit)
	if f.shadow {
		p.log.printf("shadow mode: calls that the policy refuses will run")
	}
	if f.approvalListen != "" {
		page, err := listenForApprovals(f.approvalListen, f.https, p.state.Queue, p.log)
		if err != nil {
			return nil, err
		}
		p.inBackground(func(ctx context.Context) error { return page.serve(ctx, pageGrace) })
	}
	return p, nil
}

// openAudit returns nil if there is to be no audit log.
func (p *proxy) openAudit(cmd *cobra.Command) (_ io.Writer, err error) {
	path := p.flags.audit
	switch {
	case path == "-", path == "" && p.flags.shadow:
		return cmd.ErrOrStderr(), nil
	case path == "":
		return nil, nil
	case p.flags.gateway.upstream == "" && isFileOf(path, cmd.OutOrStdout()):
		return nil, errors.New("standard output carries the protocol; --audit - writes to standard error")
	}
	if p.audit, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err != nil {
		return nil, fmt.Errorf("the audit log: %w", err)
	}
	return p.audit, nil
}

func isFileOf(path string, w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	named, err1 := os.Stat(path)
	open, err2 := file.Stat()
	return err1 == nil && err2 == nil && os.SameFile(named, open)
}

func (p *proxy) guardOptions(audit io.Writer) []mcpmw.Option {
	options := []mcpmw.Option{
		mcpmw.WithServerName(p.name),
		mcpmw.WithStore(p.state.Counters),
		mcpmw.WithApprovalQueue(p.state.Queue),
		mcpmw.WithMaxArgumentBytes(p.flags.maxArgumentBytes),
		mcpmw.WithErrorHandler(p.log.report),
	}
	add := func(wanted bool, option mcpmw.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	// With private counters, each process that had the key would honour the same state once.
	add(!state.IsMemory(p.flags.state.location()), mcpmw.WithStateKey(p.key))
	add(audit != nil, mcpmw.WithAudit(mcpmw.JSONLinesSink(audit)))
	add(p.flags.auditValues, mcpmw.WithAuditValues())
	add(p.flags.shadow, mcpmw.WithShadow())
	add(p.flags.askClient, mcpmw.WithClientApproval())
	add(p.flags.trustAnnotations, mcpmw.WithTrustedAnnotations())
	return options
}

// newGuard returns a guard that follows a policy file, or for "" the one of --policy.
func (p *proxy) newGuard(path string) (*mcpmw.Guard, error) {
	if path = cmp.Or(path, p.flags.policy); path == "" {
		return nil, errors.New("it has no policy of its own, and the gateway has no --policy")
	}
	first, err := policyfile.Load(path)
	if err != nil {
		return nil, err
	}
	guard, err := mcpmw.New(first, p.options...)
	if err != nil {
		return nil, err
	}
	guard.OnPolicyChange(func() { p.log.printf("reloaded %s", path) })
	p.inBackground(func(ctx context.Context) error {
		return guard.Watch(ctx, path, mcpmw.WatchParser(policyfile.Parser(path)))
	})
	return guard, nil
}

func (p *proxy) inBackground(work func(context.Context) error) {
	p.running.Go(func() {
		if err := work(p.background); err != nil {
			p.log.printf("%v", err)
		}
	})
}

func (p *proxy) close() {
	p.stopBackground()
	p.running.Wait()
	err := p.state.Close()
	if p.audit != nil {
		err = errors.Join(err, p.audit.Close())
	}
	if err != nil {
		p.log.printf("%v", err)
	}
}
