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
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/internal/guardset"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/approval"
)

const (
	stateKeyVariable = "BAILIFF_STATE_KEY"
	minStateKeyBytes = 32

	defaultHeldBytes = 256 << 20
)

// A proxy is a guard for each server, what they share, and the approval page if there is one.
type proxy struct {
	*guardset.Set
	log     *logger
	monitor *admin.Monitor // nil without --admin-listen
	webhook *webhookFlags

	running context.Context
	stop    context.CancelFunc
	aside   sync.WaitGroup // what runs until stop
}

// A guardedServer holds the settings in which one guard of a proxy differs from the next.
type guardedServer struct {
	name, policy, tools string
	trustAnnotations    bool
}

// openProxy opens a guard for each server.
func openProxy(cmd *cobra.Command, f *proxyFlags, log *logger, servers ...guardedServer) (_ *proxy, err error) {
	p := &proxy{log: log, webhook: &f.webhook}
	if f.adminListen != "" {
		if p.monitor, err = admin.New(log.reporter("")); err != nil {
			return nil, err
		}
	}
	shared, err := f.sharedByGuards(cmd, log)
	if err != nil {
		return nil, err
	}
	options, err := f.guardOptions(cmd)
	if err != nil {
		return nil, err
	}
	guards := make([]guardset.Server, len(servers))
	for i, server := range servers {
		own, err := p.optionsOf(server, len(servers) > 1)
		if err != nil {
			return nil, err
		}
		guards[i] = guardset.Server{Name: server.name, Policy: server.policy, Options: slices.Concat(options, own)}
	}
	if p.Set, err = guardset.Open(cmd.Context(), shared, guards...); err != nil {
		return nil, err
	}
	p.running, p.stop = context.WithCancel(context.Background())

	var page *httpServer
	if f.approvalListen != "" {
		if page, err = listenForApprovals(f.approvalListen, f.https, p.State.Queue, log); err != nil {
			p.close()
			return nil, err
		}
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit(f.budget.Bytes))
	}
	f.webhook.start(page, log)
	if page != nil {
		p.serveAside(page)
	}
	return p, nil
}

// serveAside serves until the proxy is closed.
func (p *proxy) serveAside(server *httpServer) {
	p.aside.Go(func() { p.logFailure(server.serve(p.running, pageGrace)) })
}

func (f *proxyFlags) sharedByGuards(cmd *cobra.Command, log *logger) (config guardset.Config, err error) {
	config.OnReload = func(file string) { log.printf("reloaded %s", file) }
	config.QueueOptions = []approval.Option{approval.WithHook(log.heldCall), f.webhook.hook()}
	if f.audit != "-" {
		config.Audit = f.audit
	}
	if f.gateway.wanted() {
		config.PolicyFor = gateway.PolicyFile
	} else if isFileOf(config.Audit, cmd.OutOrStdout()) {
		return config, errors.New("standard output carries the protocol; --audit - writes to standard error")
	}
	config.CheckPolicy = policyfile.CheckNoFacts
	config.State, err = f.stateLocation(log)
	return config, err
}

// optionsOf returns the options that a server's guard has to itself.
func (p *proxy) optionsOf(server guardedServer, oneOfSeveral bool) (options []mcpmw.Option, err error) {
	var prefix string
	if oneOfSeveral {
		prefix = server.name + ": "
	}
	report := p.log.reporter(prefix)
	if p.monitor != nil {
		options, report = append(options, mcpmw.WithAudit(p.monitor.Sink)), p.monitor.CountingReloads(report)
	}
	if server.trustAnnotations {
		options = append(options, mcpmw.WithTrustedAnnotations())
	}
	if server.tools != "" {
		tools, err := policyfile.LoadTools(server.tools)
		if err != nil {
			return nil, err
		}
		options = append(options, mcpmw.WithInnerTools(tools))
	}
	return append(options, mcpmw.WithErrorHandler(report)), nil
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

func (f *proxyFlags) guardOptions(cmd *cobra.Command) ([]mcpmw.Option, error) {
	key := os.Getenv(stateKeyVariable)
	if key != "" && len(key) < minStateKeyBytes {
		return nil, fmt.Errorf("$%s needs at least %d characters", stateKeyVariable, minStateKeyBytes)
	}
	options := []mcpmw.Option{mcpmw.WithMaxArgumentBytes(f.maxArgumentBytes), mcpmw.WithBudget(f.budget)}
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

func (l *logger) heldCall(_ context.Context, e approval.Event) {
	if r := e.Request; e.Type == approval.EventRaised {
		l.printf("holding a call to %.200q by %q on %q for approval: request %s", r.Tool, cmp.Or(r.Grant, "anonymous"), r.Server, r.ID)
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
	p.webhook.stop()
	p.logFailure(p.Close())
}
