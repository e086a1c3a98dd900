package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/admin"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
	"github.com/toolbailiff/bailiff/internal/guardset"
	"github.com/toolbailiff/bailiff/internal/policyfile"
)

// proxyHTTP runs a gateway until it is signalled.
func proxyHTTP(cmd *cobra.Command, f *proxyFlags) error {
	config, err := f.gateway.config()
	if err != nil {
		return usageErrorf(cmd, "%w", err)
	}
	entries, err := f.upstreams(cmd)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled(cmd.Context())
	defer stop()
	log := newLogger(cmd.ErrOrStderr())
	config.Now, config.SessionKey = time.Now, []byte(cmp.Or(os.Getenv(stateKeyVariable), rand.Text()+rand.Text()))
	if f.gateway.issuer != "" {
		if config.Issuer, err = oidc.Discover(ctx, f.gateway.issuer, config.Now, log.reporter("")); err != nil {
			return fmt.Errorf("--oidc-issuer: %w", err)
		}
	}
	var servers []guardedServer
	for _, entry := range entries {
		entry.Report = log.reporter("")
		config.Upstreams = append(config.Upstreams, entry.Upstream)
		servers = append(servers, guardedServer{name: entry.Name, policy: entry.Policy, tools: entry.Tools, trustAnnotations: entry.TrustAnnotations})
	}
	if err := config.CheckPolicyFiles(checkPolicyFile); err != nil {
		return err
	}

	p, err := openProxy(cmd, f, log, servers...)
	if err != nil {
		return err
	}
	defer p.close()
	p.reopenAuditOnHangUp()
	for i, guard := range p.Guards {
		config.Upstreams[i].Guard = guard
	}
	handler, err := gateway.New(config)
	if err != nil {
		return err
	}
	server, err := listen(f.gateway.listen, f.https, handler, p.log)
	if err != nil {
		return err
	}
	checks := []admin.Check{{Name: "policy", Ready: handler.CheckPolicies}}
	if config.Grants != nil {
		checks = append(checks, admin.Check{Name: "grants", Ready: handler.CheckGrants})
	}
	if err := p.serveAdmin(f, checks...); err != nil {
		return err
	}
	server.RegisterOnShutdown(handler.EndStreams)
	for _, entry := range entries {
		p.log.printf("guarding %s at %s%s", entry.Name, server.url, entry.Path)
	}
	err = server.serve(ctx, f.grace)
	handler.Wait()
	return err
}

func checkPolicyFile(file string) error {
	_, err := guardset.Config{CheckPolicy: policyfile.CheckNoFacts}.LoadPolicy(file)
	return err
}
