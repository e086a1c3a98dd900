package main

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/oidc"
	"github.com/toolbailiff/bailiff/mcpmw/setup"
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
	var servers []guardedServer
	for _, entry := range entries {
		servers = append(servers, guardedServer{name: entry.Name, policy: entry.Policy, tools: entry.Tools, trustAnnotations: entry.TrustAnnotations})
	}
	p, err := openProxy(cmd, f, setup.Config{PolicyFor: gateway.PolicyFile}, servers...)
	if err != nil {
		return err
	}
	defer p.close()
	p.reopenAuditOnHangUp()

	for i, entry := range entries {
		entry.Guard = p.guards[i]
		config.Upstreams = append(config.Upstreams, entry.Upstream)
	}
	config.Now, config.Report = time.Now, p.log.report
	if f.gateway.issuer != "" {
		if config.Issuer, err = oidc.Discover(ctx, f.gateway.issuer, config.Now, config.Report); err != nil {
			return fmt.Errorf("--oidc-issuer: %w", err)
		}
	}
	config.SessionKey = []byte(cmp.Or(os.Getenv(stateKeyVariable), rand.Text()+rand.Text()))
	handler, err := gateway.New(config)
	if err != nil {
		return err
	}
	server, err := listen(f.gateway.listen, f.https, handler, p.log)
	if err != nil {
		return err
	}
	if err := p.serveAdmin(f.adminListen, handler.CheckGrants); err != nil {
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
