package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/internal/state"
)

type gatewayFlags struct {
	upstream, file, listen, grants string
	headers, hosts, origins        []string

	issuer, audience, publicURL string
	scopes                      []string
}

var (
	gatewayFlagNames = []string{
		"upstream", "upstream-header", "config", "listen", "grants", "allow-host", "allow-origin",
		"oidc-issuer", "oidc-audience", "oidc-scope", "public-url",
	}
	// oneServerFlagNames are the flags whose settings --config has for each upstream.
	oneServerFlagNames = []string{"upstream", "upstream-header", "policy", "name", "tools", "trust-annotations"}
)

func (f *gatewayFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.upstream, "upstream", "", "gateway: the `URL` of the server to guard")
	flags.StringArrayVar(&f.headers, "upstream-header", nil,
		"gateway: a `header` for the server, such as 'Authorization: Bearer ${TOKEN}',\nwith ${NAME} read from the environment; repeatable")
	flags.StringVar(&f.file, "config", "", "gateway: a JSON or YAML `file` of servers to guard, each with its own policy")
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "gateway: the `address`; any but loopback needs --grants or --oidc-issuer")
	flags.StringVar(&f.grants, "grants", "", "gateway: admit the tokens of this grants `file`")
	flags.StringVar(&f.issuer, "oidc-issuer", "", "gateway: admit the JWTs of the issuer at this `URL`, found by OpenID Connect or RFC 8414")
	flags.StringVar(&f.audience, "oidc-audience", "", "gateway: the `audience` that a JWT must have")
	flags.StringArrayVar(&f.scopes, "oidc-scope", nil, "gateway: a `scope` that a JWT must have, and that clients ask for; repeatable")
	flags.StringVar(&f.publicURL, "public-url", "", "gateway: the `origin` that clients use, if a proxy is in front, for OAuth's metadata")
	flags.StringArrayVar(&f.hosts, "allow-host", nil, "gateway: a host `name` that clients may use; repeatable")
	flags.StringArrayVar(&f.origins, "allow-origin", nil, "gateway: the `origin` of a web page that may connect; repeatable")
}

// wanted reports whether the flags ask for a gateway.
func (f *gatewayFlags) wanted() bool { return f.upstream != "" || f.file != "" }

// config returns the settings that all upstreams share.
func (f *gatewayFlags) config() (config gateway.Config, err error) {
	addr, err := resolve(f.listen)
	if err != nil {
		return config, err
	}
	if f.grants != "" {
		config.Grants = grants.At(f.grants)
	} else if f.issuer == "" && !addr.IP.IsLoopback() {
		return config, fmt.Errorf("anyone who can reach %s could call the server: give --grants or --oidc-issuer, or listen on loopback", f.listen)
	}
	config.Site = gateway.Site{Hosts: f.hosts, AnyHost: len(f.hosts) == 0 && !addr.IP.IsLoopback()}
	for _, text := range f.origins {
		origin, err := gateway.ParseOrigin(text)
		if err != nil {
			return config, fmt.Errorf("--allow-origin: %w", err)
		}
		config.Site.Origins = append(config.Site.Origins, origin)
	}
	if f.issuer == "" && (f.audience != "" || f.scopes != nil || f.publicURL != "") {
		return config, errors.New("--oidc-audience, --oidc-scope and --public-url need --oidc-issuer")
	}
	for _, scope := range f.scopes {
		if err := gateway.CheckScope(scope); err != nil {
			return config, fmt.Errorf("--oidc-scope: %w", err)
		}
	}
	if f.publicURL != "" {
		if config.Site.Public, err = gateway.ParseOrigin(f.publicURL); err != nil {
			return config, fmt.Errorf("--public-url: %w", err)
		}
		_, host, _ := strings.Cut(config.Site.Public, "://")
		config.Site.Hosts = append(slices.Clone(f.hosts), host)
	}
	return config, nil
}

// upstreams returns the servers to guard, from the file or from the flags.
func (f *proxyFlags) upstreams(cmd *cobra.Command) (entries []gateway.Entry, err error) {
	g := &f.gateway
	if g.file == "" {
		entry, err := f.onlyUpstream()
		if err != nil {
			return nil, usageErrorf(cmd, "%w", err)
		}
		entries = append(entries, entry)
	} else if i := slices.IndexFunc(oneServerFlagNames, cmd.Flags().Changed); i >= 0 {
		return nil, usageErrorf(cmd, "--%s cannot go with --config, which has that setting for each upstream", oneServerFlagNames[i])
	} else if entries, err = gateway.Load(g.file); err != nil {
		return nil, err
	}
	for i := range entries {
		entry := &entries[i]
		entry.Audience, entry.Scopes = cmp.Or(entry.Audience, g.audience), slices.Concat(g.scopes, entry.Scopes)
		switch {
		case g.issuer == "" && (entry.Audience != "" || len(entry.Scopes) > 0):
			return nil, usageErrorf(cmd, "the audience and scopes of %s need --oidc-issuer", entry.Name)
		case g.issuer != "" && entry.Audience == "":
			return nil, usageErrorf(cmd, "give --oidc-audience, or %s would accept tokens that were meant for any other service", entry.Name)
		}
	}
	return entries, nil
}

func (f *proxyFlags) onlyUpstream() (entry gateway.Entry, err error) {
	if entry.URL, err = gateway.ParseURL(f.gateway.upstream, "--upstream", "--upstream-header"); err != nil {
		return entry, err
	}
	entry.Name, entry.Path, entry.Header = cmp.Or(f.name, state.NameOfURL(entry.URL)), gateway.Path, http.Header{}
	entry.Policy, entry.Tools, entry.TrustAnnotations = f.policy, f.tools, f.trustAnnotations
	for _, line := range f.gateway.headers {
		name, value, _ := strings.Cut(line, ":")
		if value == "" {
			return entry, errors.New("--upstream-header is not of the form 'Name: value'")
		}
		if err := gateway.AddHeader(entry.Header, name, strings.TrimLeft(value, " \t")); err != nil {
			return entry, fmt.Errorf("--upstream-header: %w", err)
		}
	}
	return entry, nil
}
