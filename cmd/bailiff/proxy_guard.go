package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/admin"
	"github.com/toolbailiff/bailiff/internal/auditfile"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/setup"
)

const (
	stateKeyVariable = "BAILIFF_STATE_KEY"
	minStateKeyBytes = 32

	defaultHeldBytes = 256 << 20
)

// A proxy is a guard for each server, what they share, and the approval page if there is one.
type proxy struct {
	log    *logger
	state  *state.State
	guards []*mcpmw.Guard

	audit   *auditfile.File // nil without an audit file
	monitor *admin.Monitor  // nil without --admin-listen

	auditRequired bool

	closers []func() error
	running context.Context
	stop    context.CancelFunc
	aside   sync.WaitGroup // what runs until stop
}

// A guardedServer holds the settings in which one guard of a proxy differs from the next.
type guardedServer struct {
	name, policy, tools string
	trustAnnotations    bool
}

// openProxy completes config from the flags, and opens a guard with it for each server.
func openProxy(cmd *cobra.Command, f *proxyFlags, config setup.Config, servers ...guardedServer) (_ *proxy, err error) {
	p := &proxy{auditRequired: f.auditRequired, log: newLogger(cmd.ErrOrStderr())}
	p.running, p.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	config.OnReload = func(file string) { p.log.printf("reloaded %s", file) }
	if config.State, err = f.stateLocation(p.log); err != nil {
		return nil, err
	}
	if config.Options, err = f.guardOptions(cmd, p.log); err != nil {
		return nil, err
	}
	if f.audit != "-" {
		config.Audit = f.audit
	}
	if !f.gateway.wanted() && isFileOf(config.Audit, cmd.OutOrStdout()) {
		return nil, errors.New("standard output carries the protocol; --audit - writes to standard error")
	}
	if f.adminListen != "" {
		if p.monitor, err = admin.New(p.log.report); err != nil {
			return nil, err
		}
		config.Options = append(config.Options, mcpmw.WithAudit(p.monitor.Sink), mcpmw.WithErrorHandler(p.monitor.Report))
	}
	config.QueueOptions = append(config.QueueOptions, approval.WithHook(p.logHeldCall), f.webhook.hook())
	if err := p.openShared(&config); err != nil {
		return nil, err
	}
	for _, server := range servers {
		if err := p.addGuard(cmd.Context(), config, server); err != nil {
			return nil, err
		}
	}
	var page *httpServer
	if f.approvalListen != "" {
		if page, err = listenForApprovals(f.approvalListen, f.https, p.state.Queue, p.log); err != nil {
			return nil, err
		}
	}

	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit(f.budget.Bytes))
	}
	f.webhook.start(page, p.log)
	p.closers = append(p.closers, func() error { f.webhook.stop(); return nil })
	if page != nil {
		p.serveAside(page)
	}
	return p, nil
}

// serveAside serves until the proxy is closed.
func (p *proxy) serveAside(server *httpServer) {
	p.aside.Go(func() { p.logFailure(server.serve(p.running, pageGrace)) })
}

// openShared opens config's state and audit file, and replaces them by options
// that give the same ones to every guard.
func (p *proxy) openShared(config *setup.Config) (err error) {
	if p.state, err = state.Open(config.State, config.QueueOptions...); err != nil {
		return err
	}
	p.closers = append(p.closers, p.state.Close)
	config.Options = append(config.Options, mcpmw.WithStore(p.state.Counters), mcpmw.WithApprovalQueue(p.state.Queue))
	if config.Audit != "" {
		if p.audit, err = auditfile.Open(config.Audit); err != nil {
			return err
		}
		p.closers = append(p.closers, p.audit.Close)
		config.Options = append(config.Options, mcpmw.WithAudit(p.audit))
	}
	config.State, config.QueueOptions, config.Audit = "", nil, ""
	return nil
}

func (p *proxy) addGuard(ctx context.Context, config setup.Config, server guardedServer) error {
	config.Name, config.Policy, config.Options = server.name, server.policy, slices.Clone(config.Options)
	if server.trustAnnotations {
		config.Options = append(config.Options, mcpmw.WithTrustedAnnotations())
	}
	if server.tools != "" {
		tools, err := policyfile.LoadTools(server.tools)
		if err != nil {
			return err
		}
		config.Options = append(config.Options, mcpmw.WithInnerTools(tools))
	}
	guard, closeGuard, err := setup.Open(ctx, config)
	if err != nil {
		return err
	}
	p.guards, p.closers = append(p.guards, guard), append(p.closers, closeGuard)
	return policyfile.CheckNoFacts(guard.Policy())
}

// memoryLimit is the soft limit for the Go runtime, which would otherwise let
// garbage double the heap. It leaves room for a copy of each message held, and
// for checks and connections.
func memoryLimit(heldBytes int) int64 { return 2*min(int64(heldBytes), 1<<60) + 256<<20 }

// stateLocation gives shadow mode a default of its own, where it spends no
// quota of the proxy that enforces.
func (f *proxyFlags) stateLocation(log *logger) (location string, err error) {
	file := state.DefaultFile
	if f.shadow {
		file = "shadow.db"
	}
	if location = f.state.location(); location == "" {
		location, err = state.UserFile(file)
	}
	switch {
	case !f.shadow || err != nil:
	case f.state.location() == "" || state.IsMemory(location):
		log.printf("shadow mode: calls that the policy refuses will run; its counters are in %s", location)
	default:
		log.printf("shadow mode: calls that the policy refuses will run; it spends the quotas of any proxy that shares the state given")
	}
	return location, err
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

func (f *proxyFlags) guardOptions(cmd *cobra.Command, log *logger) ([]mcpmw.Option, error) {
	key := os.Getenv(stateKeyVariable)
	if key != "" && len(key) < minStateKeyBytes {
		return nil, fmt.Errorf("$%s needs at least %d characters", stateKeyVariable, minStateKeyBytes)
	}
	options := []mcpmw.Option{mcpmw.WithMaxArgumentBytes(f.maxArgumentBytes), mcpmw.WithBudget(f.budget), mcpmw.WithErrorHandler(log.report)}
	add := func(wanted bool, option mcpmw.Option) {
		if wanted {
			options = append(options, option)
		}
	}
	add(key != "", mcpmw.WithStateKey([]byte(key)))
	add(f.audit == "-" || f.audit == "" && f.shadow, mcpmw.WithAudit(mcpmw.JSONLinesSink(cmd.ErrOrStderr())))
	add(f.auditValues, mcpmw.WithAuditValues())
	add(f.auditRedacted, mcpmw.WithAuditRedactedValues())
	add(f.auditRequired, mcpmw.WithRequiredAudit())
	add(f.shadow, mcpmw.WithShadow())
	add(f.askClient, mcpmw.WithClientApproval())
	add(f.approvalWait > 0, mcpmw.WithApprovalWait(f.approvalWait))
	return options, nil
}

func (p *proxy) logHeldCall(_ context.Context, e approval.Event) {
	if r := e.Request; e.Type == approval.EventRaised {
		p.log.printf("holding a call to %.200q by %q for approval: request %s", r.Tool, cmp.Or(r.Grant, "anonymous"), r.ID)
	}
}

func (p *proxy) logFailure(err error) {
	if err != nil {
		p.log.printf("%v", err)
	}
}

func (p *proxy) close() {
	p.stop()
	p.aside.Wait()
	if p.auditRequired && len(p.guards) > 0 {
		p.logFailure(p.guards[0].Ready(context.Background())) // It writes the records that all have kept.
	}
	for _, closeOne := range slices.Backward(p.closers) {
		p.logFailure(closeOne())
	}
}
