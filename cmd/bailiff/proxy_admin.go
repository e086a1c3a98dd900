package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/admin"
)

// serveAdmin starts serving --admin-listen, if it is given. /readyz has the checks
// that are given, and then those of the store and of a required audit.
func (p *proxy) serveAdmin(f *proxyFlags, checks ...admin.Check) error {
	if p.monitor == nil {
		return nil
	}
	checks = append(checks, admin.Check{Name: "store", Ready: p.State.Probe})
	if f.auditRequired {
		checks = append(checks, admin.Check{Name: "audit", Ready: p.FlushAudit})
	}
	if err := p.monitor.WatchQueue(p.State.Queue); err != nil {
		return err
	}
	server, err := listenInTheClear(f.adminListen, p.monitor.Handler(checks...), p.log)
	if err != nil {
		return err
	}
	p.log.printf("health and metrics at %s", server.url)
	p.serveAside(server)
	return nil
}

// hasPolicy is the check of a stdio server. A broken edit leaves the last good policy in force.
func (p *proxy) hasPolicy(context.Context) error {
	if p.Guards[0].Policy() == nil {
		return errors.New("there is no policy")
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
				if p.Audit != nil {
					p.logFailure(p.Audit.Reopen())
				}
			}
		}
	})
}
