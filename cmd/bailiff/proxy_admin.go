package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// serveAdmin starts serving --admin-listen, if it is given. checkGrants is nil for a stdio server.
func (p *proxy) serveAdmin(address string, checkGrants func(context.Context) error) error {
	if p.monitor == nil {
		return nil
	}
	p.monitor.Require("guard", p.ready)
	if checkGrants != nil {
		p.monitor.Require("grants", checkGrants)
	}
	if err := p.monitor.WatchQueue(p.state.Queue); err != nil {
		return err
	}
	server, err := listenInTheClear(address, p.monitor.Handler(), p.log)
	if err != nil {
		return err
	}
	p.log.printf("health and metrics at %s", server.url)
	p.serveAside(server)
	return nil
}

func (p *proxy) ready(ctx context.Context) error {
	for _, guard := range p.guards {
		if err := guard.Ready(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reopenAuditOnHangUp has SIGHUP open the audit file again, and not end the program.
func (p *proxy) reopenAuditOnHangUp() {
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	p.aside.Go(func() {
		defer signal.Stop(hangUps)
		for {
			select {
			case <-p.running.Done():
				return
			case <-hangUps:
				if p.audit != nil {
					p.logFailure(p.audit.Reopen())
				}
			}
		}
	})
}
