package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw/setup"
)

type gatewayFlags struct {
	upstream, listen, grants string
	headers, hosts, origins  []string
}

var gatewayFlagNames = []string{"upstream", "upstream-header", "listen", "grants", "allow-host", "allow-origin"}

func (f *gatewayFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.upstream, "upstream", "", "gateway: the `URL` of the server to guard")
	flags.StringArrayVar(&f.headers, "upstream-header", nil,
		"gateway: a `header` for the server, such as 'Authorization: Bearer ${TOKEN}',\nwith ${NAME} read from the environment; repeatable")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "gateway: the `address`; any but loopback needs --grants")
	flags.StringVar(&f.grants, "grants", "", "gateway: admit only the tokens of this grants `file`")
	flags.StringArrayVar(&f.hosts, "allow-host", nil, "gateway: a host `name` that clients may use; repeatable")
	flags.StringArrayVar(&f.origins, "allow-origin", nil, "gateway: the `origin` of a web page that may connect; repeatable")
}

// wanted reports whether the flags ask for a gateway.
func (f *gatewayFlags) wanted() bool { return f.upstream != "" }

// proxyHTTP runs a gateway until it is signalled.
func proxyHTTP(cmd *cobra.Command, f *proxyFlags) error {
	config, err := f.gateway.config()
	if err != nil {
		return usageErrorf(cmd, "%w", err)
	}
	ctx, stop := untilSignalled(cmd.Context())
	defer stop()
	guarded := f.server(state.NameOfURL(config.Upstream))
	p, err := openProxy(cmd, f, setup.Config{PolicyFor: gateway.PolicyFile}, guarded)
	if err != nil {
		return err
	}
	defer p.close()
	p.reopenAuditOnHangUp()

	config.Guard, config.Report = p.guards[0], p.log.report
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
	p.log.printf("guarding %s at %s%s", guarded.name, server.url, gateway.Path)
	err = server.serve(ctx, f.grace)
	handler.Wait()
	return err
}

func (f *gatewayFlags) config() (config gateway.Config, err error) {
	addr, err := resolve(f.listen)
	if err != nil {
		return config, err
	}
	if f.grants != "" {
		config.Grants = grants.At(f.grants)
	} else if !addr.IP.IsLoopback() {
		return config, fmt.Errorf("anyone who can reach %s could call the server: give --grants, or listen on loopback", f.listen)
	}
	config.Site = gateway.Site{Hosts: f.hosts, AnyHost: len(f.hosts) == 0 && !addr.IP.IsLoopback()}
	for _, text := range f.origins {
		origin, err := gateway.ParseOrigin(text)
		if err != nil {
			return config, fmt.Errorf("--allow-origin: %w", err)
		}
		config.Site.Origins = append(config.Site.Origins, origin)
	}
	if config.Upstream, err = parseUpstream(f.upstream); err != nil {
		return config, err
	}
	config.UpstreamHeader, err = parseUpstreamHeaders(f.headers)
	return config, err
}

// parseUpstream never quotes the URL, which may hold a secret.
func parseUpstream(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Host == "":
		return nil, errors.New("--upstream is not a URL such as http://127.0.0.1:3000/mcp")
	case u.User != nil:
		return nil, errors.New("--upstream holds a user name: give credentials with --upstream-header")
	}
	return u, nil
}

var (
	headerLine = regexp.MustCompile(`^([\w-]+):[ \t]*(.+)$`)
	variable   = regexp.MustCompile(`\$\{\w+\}`)
)

// parseUpstreamHeaders fills in ${NAME}, which keeps a secret off the command line.
func parseUpstreamHeaders(lines []string) (header http.Header, err error) {
	header = http.Header{}
	for _, line := range lines {
		parts := headerLine.FindStringSubmatch(line)
		if parts == nil {
			return nil, errors.New("--upstream-header is not of the form 'Name: value'")
		}
		header.Add(parts[1], variable.ReplaceAllStringFunc(parts[2], func(reference string) string {
			value := strings.TrimSpace(os.Getenv(strings.Trim(reference, "${}")))
			if value == "" {
				err = fmt.Errorf("--upstream-header: %s is not set", reference)
			}
			return value
		}))
	}
	return header, err
}
