package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/admin"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// proxyStdio guards a stdio server until it exits, and returns its exit status.
func proxyStdio(cmd *cobra.Command, f *proxyFlags, argv []string) error {
	guarded := guardedServer{name: cmp.Or(f.name, state.NameOfCommand(argv)), policy: f.policy, tools: f.tools, trustAnnotations: f.trustAnnotations}
	p, err := openProxy(cmd, f, newLogger(cmd.ErrOrStderr()), guarded)
	if err != nil {
		return err
	}
	defer p.close()
	if err := p.serveAdmin(f, admin.Check{Name: "policy", Ready: p.hasPolicy}); err != nil {
		return err
	}

	// With SIGPIPE caught, a client that has gone is a write error and the server is stopped in order.
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, append(child.Signals(), syscall.SIGPIPE)...)
	defer signal.Stop(signals)
	server, err := child.Start(argv, cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	p.log.printf("guarding %s with %s", guarded.name, f.policy)

	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	go func() {
		server.Relay(signals, f.grace)
		// The server's last output is delivered, unless nobody is reading it.
		select {
		case <-ctx.Done():
		case <-time.After(f.grace):
			cancel()
		}
	}()

	client := mcpmw.Peer{From: io.NopCloser(cmd.InOrStdin()), To: writeCloser{cmd.OutOrStdout(), func() {}}}
	backend := mcpmw.Peer{From: server.Output(), To: writeCloser{server, func() { go server.End(f.grace) }}}
	err = p.Guards[0].Stdio(ctx, client, backend, mcpmw.WithStdioCaller(policy.Caller{Grant: f.grant}))
	status := server.Stop(f.grace)
	if err != nil && !errors.Is(err, context.Canceled) {
		if status == exitOK {
			return err
		}
		p.log.printf("%v", err)
	}
	if status != exitOK {
		return exitStatus(status)
	}
	return nil
}

type writeCloser struct {
	io.Writer
	onClose func()
}

func (w writeCloser) Close() error {
	w.onClose()
	return nil
}
