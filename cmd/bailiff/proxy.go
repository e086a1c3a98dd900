package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// proxyFlags are the flags of both kinds of proxy.
type proxyFlags struct {
	policy, name     string
	tools            string
	state            stateFlag
	audit            string
	auditValues      bool
	auditRedacted    bool
	auditRequired    bool
	adminListen      string
	shadow           bool
	askClient        bool
	approvalListen   string
	approvalWait     time.Duration
	webhook          webhookFlags
	trustAnnotations bool
	maxArgumentBytes int
	budget           mcpmw.Budget
	grace            time.Duration
	https            tlsFlags

	grant   string // stdio only
	gateway gatewayFlags
}

func newProxyCommand() *cobra.Command {
	var f proxyFlags
	cmd := &cobra.Command{
		Use:   "proxy [flags] (-- COMMAND... | --upstream URL | --config FILE)",
		Short: "Guard a stdio or HTTP server",
		Long: `Guard an MCP server, whatever it is written in.

With a COMMAND, run it as a stdio server: put this command line in the client's
configuration in its place. Signals and the exit status pass through.

With --upstream, be an HTTP gateway to a streamable HTTP server, or with --config
to several. Make tokens for its clients with 'bailiff grant add', or accept your
identity provider's with --oidc-issuer. The file of --config takes the place of
--upstream, --upstream-header, --policy, --name, --tools and --trust-annotations;
all other flags apply to every server.

Policy and grants files are followed as they change. Calls that need an approval
wait for 'bailiff approvals'.`,
		Example: `  bailiff proxy --policy policy.json --name files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  bailiff proxy --policy policy.json --grants grants.json --upstream http://127.0.0.1:3000/mcp`,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, argv []string) error {
			if err := f.check(cmd, argv); err != nil {
				return err
			}
			if len(argv) > 0 {
				return proxyStdio(cmd, &f, argv)
			}
			return proxyHTTP(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.policy, "policy", "", "the policy `file`, JSON or YAML")
	flags.StringVar(&f.name, "name", "", "the server's `name`, which keeps its state apart\n(default derived from the command or the URL, and changing with it)")
	f.state.addTo(cmd)
	flags.StringVar(&f.audit, "audit", "", "append a JSON line for every call to this `file`; - is standard error")
	flags.BoolVar(&f.auditValues, "audit-values", false, "audit the arguments' values, not just their keys")
	flags.BoolVar(&f.auditRedacted, "audit-redacted-values", false, "audit the arguments' values, with secrets redacted")
	flags.BoolVar(&f.auditRequired, "audit-required", false, "refuse calls while the audit cannot be written")
	flags.StringVar(&f.adminListen, "admin-listen", "", "serve /healthz, /readyz and /metrics on this `address`, with no token")
	flags.BoolVar(&f.shadow, "shadow", false, "refuse nothing, but audit what would be refused")
	flags.BoolVar(&f.askClient, "ask-client", false, "let the client's user approve calls, which trusts the client")
	flags.StringVar(&f.approvalListen, "approval-listen", "", "serve the approval page on this `address`, behind a token")
	flags.DurationVar(&f.approvalWait, "approval-wait", 0, "let a held call wait this long for its verdict, so that the agent need not repeat it")
	f.webhook.addTo(cmd)
	flags.BoolVar(&f.trustAnnotations, "trust-annotations", false, "let the server's annotations lower a tool's category")
	flags.StringVar(&f.tools, "tools", "", "a `file` with the definitions of a multiplexer's inner tools, which the server does not list")
	flags.IntVar(&f.maxArgumentBytes, "max-argument-bytes", policy.DefaultMaxArgumentBytes, "refuse arguments of more than `n` bytes")
	flags.IntVar(&f.budget.Bytes, "max-held-bytes", defaultHeldBytes, "hold at most `n` bytes of messages at once, for all callers together")
	flags.DurationVar(&f.budget.CheckTime, "max-check-time", 2*time.Second, "how long schemas and regular expressions may take over one message")
	flags.DurationVar(&f.grace, "grace", 10*time.Second, "how long a server, or a call in progress, gets to finish at shutdown")
	flags.StringVar(&f.grant, "grant", "", "stdio: the caller's `label` in policies and counters (default anonymous)")
	f.gateway.addTo(cmd)
	f.https.addTo(cmd)
	return cmd
}

// check refuses flags that would have no effect: their user expects a protection that is not there.
func (f *proxyFlags) check(cmd *cobra.Command, argv []string) error {
	stdio := len(argv) > 0
	for _, name := range gatewayFlagNames {
		if stdio && cmd.Flags().Changed(name) {
			return usageErrorf(cmd, "--%s is for an HTTP gateway, and cannot go with a command", name)
		}
	}
	var problem string
	switch {
	case stdio && cmd.ArgsLenAtDash() != 0:
		problem = "put -- before the server's command, and nothing but flags before that"
	case !stdio && !f.gateway.wanted():
		problem = "give the server's command after --, its URL with --upstream, or a file of several with --config"
	case f.policy == "" && f.gateway.file == "" && (f.gateway.grants == "" || f.gateway.issuer != ""):
		problem = "give the policy with --policy"
	case !stdio && f.grant != "":
		problem = "--grant is for a stdio server; a gateway takes a file with --grants"
	case stdio && f.https.cert != "" && f.approvalListen == "":
		problem = "--tls-cert needs --upstream or --approval-listen"
	case f.auditValues && f.audit == "" && !f.shadow:
		problem = "--audit-values needs --audit"
	case f.auditRedacted && f.audit == "" && !f.shadow:
		problem = "--audit-redacted-values needs --audit"
	case f.auditRequired && f.audit == "":
		problem = "--audit-required needs --audit"
	case min(f.maxArgumentBytes, f.budget.Bytes) <= 0 || min(f.grace, f.budget.CheckTime) <= 0:
		problem = "--max-argument-bytes, --max-held-bytes, --max-check-time and --grace must be positive"
	case f.approvalWait < 0 || f.approvalWait > 24*time.Hour:
		problem = "--approval-wait must be between 0 and 24h"
	default:
		return f.webhook.check(cmd)
	}
	return usageErrorf(cmd, "%s", problem)
}
