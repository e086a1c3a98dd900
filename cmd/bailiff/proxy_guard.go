package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"sync"

	"github.com/spf13/cobra"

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

// A proxy is a guard, and the approval page if there is one.
type proxy struct {
	log   *logger
	name  string
	guard *mcpmw.Guard

	closeGuard func() error
	stopPage   context.CancelFunc
	page       sync.WaitGroup
}

// openProxy completes config from the flags, and opens it. Its Name is the default for --name.
func openProxy(cmd *cobra.Command, f *proxyFlags, config setup.Config) (_ *proxy, err error) {
	p := &proxy{log: newLogger(cmd.ErrOrStderr()), name: cmp.Or(f.name, config.Name)}
	config.Name, config.Policy = p.name, f.policy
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
	if f.gateway.upstream == "" && isFileOf(config.Audit, cmd.OutOrStdout()) {
		return nil, errors.New("standard output carries the protocol; --audit - writes to standard error")
	}
	var page *httpServer
	if f.approvalListen != "" {
		config.Approvals = func(queue *approval.Queue) (err error) {
			page, err = listenForApprovals(f.approvalListen, f.https, queue, p.log)
			return err
		}
	}
	if p.guard, p.closeGuard, err = setup.Open(cmd.Context(), config); err != nil {
		return nil, err
	}
	if err := policyfile.CheckNoFacts(p.guard.Policy()); err != nil {
		return nil, errors.Join(err, p.closeGuard())
	}

	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit(f.budget.Bytes))
	}
	var serving context.Context
	serving, p.stopPage = context.WithCancel(context.Background())
	if page != nil {
		p.page.Go(func() { p.logFailure(page.serve(serving, pageGrace)) })
	}
	return p, nil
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
	add(f.shadow, mcpmw.WithShadow())
	add(f.askClient, mcpmw.WithClientApproval())
	add(f.trustAnnotations, mcpmw.WithTrustedAnnotations())
	if f.tools == "" {
		return options, nil
	}
	tools, err := policyfile.LoadTools(f.tools)
	return append(options, mcpmw.WithInnerTools(tools)), err
}

func (p *proxy) logFailure(err error) {
	if err != nil {
		p.log.printf("%v", err)
	}
}

func (p *proxy) close() {
	p.stopPage()
	p.page.Wait()
	p.logFailure(p.closeGuard())
}
