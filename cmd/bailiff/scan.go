package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/upstream"
	"github.com/toolbailiff/bailiff/internal/detect"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

type scanFlags struct {
	url, tools string
	headers    []string
	timeout    time.Duration
	registry   registryFlag

	policy               string
	out, html, saveTools string
	force, asJSON        bool
	failOn               failOn

	readOnly, pin, trustAnnotations, contain bool
	domains                                  []string
}

func newScanCommand() *cobra.Command {
	var f scanFlags
	cmd := &cobra.Command{
		Use:   "scan [flags] (-- COMMAND... | --url URL | --tools FILE)",
		Short: "Show what a server's tools can do, and recommend a policy",
		Long: `Scan lists a server's tools and says what each can do, and why it thinks so.
It calls none of them. It also reports text in their definitions that is meant
to turn the model against its user.

With --policy it shows instead how the tools have drifted from that policy, and
exits with 1 if they have.`,
		Example: `  bailiff scan --out policy.json --pin -- npx -y @modelcontextprotocol/server-filesystem .
  BAILIFF_SCAN_TOKEN=... bailiff scan --url https://mcp.example.com/mcp --html scan.html
  bailiff scan --tools tools.json --contain --trust example.com --out policy.json
  bailiff scan --tools tools.json --policy policy.json`,
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "scan the HTTP server at this `URL`")
	flags.StringVar(&f.tools, "tools", "", "scan a saved tools/list reply, or an array of tools, in this `file`")
	flags.StringArrayVar(&f.headers, "header", nil, "send this `\"Name: value\"` to --url; $BAILIFF_SCAN_TOKEN is sent as a bearer token")
	flags.DurationVar(&f.timeout, "timeout", time.Minute, "how long the server has to start and list its tools")
	flags.StringVar(&f.policy, "policy", "", "show the tools added, removed or changed since this policy `file` was written")
	flags.StringVar(&f.out, "out", "", "write the recommended policy to this `file`")
	flags.StringVar(&f.html, "html", "", "write a page for reviewing and adjusting the policy to this `file`")
	flags.StringVar(&f.saveTools, "save-tools", "", "write the tool list to this `file`, for --tools here and in other commands")
	flags.BoolVar(&f.force, "force", false, "overwrite files that exist")
	flags.BoolVar(&f.readOnly, "read-only", false, "recommend hiding every tool that is not a read")
	flags.BoolVar(&f.pin, "pin", false, "recommend pinning each tool to its present definition")
	flags.BoolVar(&f.contain, "contain", false, "recommend rules that keep a hijacked agent from sending data to strangers")
	addTrustFlag(cmd, &f.domains)
	flags.BoolVar(&f.trustAnnotations, "trust-annotations", false, "let the server's annotations lower a category")
	addFailOnFlag(cmd, &f.failOn)
	f.registry.addTo(cmd)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

func (f *scanFlags) run(cmd *cobra.Command, args []string) error {
	dash := cmd.ArgsLenAtDash()
	if dash < 0 {
		dash = len(args)
	}
	argv := args[dash:]
	stray, err := f.registry.parse(cmd, args[:dash])
	if err != nil {
		return err
	}
	if err := f.validate(cmd, stray, argv); err != nil {
		return err
	}
	var current *policy.Policy
	if f.policy != "" {
		if current, err = policyfile.Load(f.policy); err != nil {
			return err
		}
	}
	listing, err := f.fetch(cmd, argv)
	if err != nil {
		return err
	}
	report, err := newScanReport(listing, f.options())
	if err != nil {
		return err
	}
	report.showTraits = f.contain
	if f.tools != "" {
		report.source = filepath.Base(f.tools)
	}
	if current == nil || f.out != "" || f.html != "" {
		report.warn()
	}
	written, err := f.writeFiles(report)
	if err != nil {
		return err
	}
	if current != nil {
		report.Drift = findDrift(current, listing.Tools, report.Tools)
		report.Record = classify.Summarize(listing.Tools, current, append(f.options(), classify.Inspected(report.Findings))...)
	}
	f.registry.load(cmd)
	report.Record.Publisher = f.registry.publisher(f.url, argv, nil)
	if f.asJSON {
		err = writeJSON(cmd.OutOrStdout(), report)
	} else {
		err = report.print(cmd.OutOrStdout(), written)
	}
	if err == nil && (report.Drift.found() || f.failOn.met(report.Findings)) {
		return errFindings
	}
	return err
}

func (f *scanFlags) validate(cmd *cobra.Command, stray, argv []string) error {
	sources := min(len(argv), 1) + min(len(f.url), 1) + min(len(f.tools), 1)
	switch {
	case len(stray) > 0:
		return usageErrorf(cmd, "unexpected %q: put -- before a server's command, --url before an address, or --tools before a file", stray[0])
	case sources != 1:
		return usageErrorf(cmd, "give exactly one of -- COMMAND, --url and --tools")
	case len(f.headers) > 0 && f.url == "":
		return usageErrorf(cmd, "--header needs --url")
	case f.registry.address != "" && f.tools != "":
		return usageErrorf(cmd, "--registry needs a command or --url, as a list of tools does not say who published it")
	case f.timeout <= 0:
		return usageErrorf(cmd, "--timeout must be above zero")
	case len(f.domains) > 0 && !f.contain:
		return usageErrorf(cmd, "--trust needs --contain")
	}
	if err := checkDomains(cmd, f.domains); err != nil {
		return err
	}
	return f.checkFiles()
}

func addTrustFlag(cmd *cobra.Command, domains *[]string) {
	cmd.Flags().StringSliceVar(domains, "trust", nil, "in a containing policy, vouch for mail addresses and links at this `domain` and under it")
}

// checkDomains trims the values of --trust, and refuses one that is no domain.
func checkDomains(cmd *cobra.Command, domains []string) error {
	for i := range domains {
		if domains[i] = strings.TrimSpace(domains[i]); !detect.IsDomain(domains[i]) {
			return usageErrorf(cmd, "--trust takes a domain such as example.com, in ASCII, not %q", domains[i])
		}
	}
	return nil
}

func (f *scanFlags) options() []classify.Option {
	var opts []classify.Option
	if f.readOnly {
		opts = append(opts, classify.ReadOnly())
	}
	if f.pin {
		opts = append(opts, classify.PinDefinitions())
	}
	if f.contain {
		opts = append(opts, classify.Contain(), classify.TrustDomains(f.domains...))
	}
	if f.trustAnnotations {
		opts = append(opts, classify.TrustAnnotations())
	}
	return opts
}

func (f *scanFlags) fetch(cmd *cobra.Command, argv []string) (upstream.Listing, error) {
	if f.tools != "" {
		tools, err := policyfile.LoadTools(f.tools)
		return upstream.Listing{Tools: tools}, err
	}
	ctx, stop := untilScanStopped(cmd.Context())
	defer stop()
	ctx, cancel := withScanTimeout(ctx, f.timeout)
	defer cancel()
	if f.url == "" {
		return upstream.FromCommand(ctx, argv, version())
	}

	header, err := f.header(cmd)
	if err != nil {
		return upstream.Listing{}, err
	}
	listing, err := upstream.FromURL(ctx, f.url, header, version())
	if errors.Is(err, upstream.ErrUnauthorized) {
		if len(header) > 0 {
			return listing, fmt.Errorf("%w, and did not accept the credentials given", err)
		}
		return listing, fmt.Errorf("%w: put a bearer token in BAILIFF_SCAN_TOKEN, or use --header", err)
	}
	return listing, err
}

// untilScanStopped is for a scan: the server has a process group of its own, so it is for us to end it.
func untilScanStopped(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
}

func withScanTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v (see --timeout)", timeout))
}

func (f *scanFlags) header(cmd *cobra.Command) (http.Header, error) {
	header := http.Header{}
	for _, line := range f.headers {
		name, value, ok := strings.Cut(line, ":")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usageErrorf(cmd, `--header takes "Name: value"`)
		}
		header.Add(name, strings.TrimSpace(value))
	}
	if token := strings.TrimSpace(os.Getenv("BAILIFF_SCAN_TOKEN")); token != "" && header.Get("Authorization") == "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, nil
}
