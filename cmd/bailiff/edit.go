package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/editor"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/upstream"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/policy"
)

type editorFlags struct {
	tools, address   string
	trustAnnotations bool
}

func newEditCommand() *cobra.Command {
	var f editorFlags
	cmd := &cobra.Command{
		Use:   "edit POLICY",
		Short: "Edit a policy in the browser",
		Long: `Edit serves a page for editing one policy file, JSON or YAML, and prints its
address. The page checks the policy as you type, tries calls against it, shows
what has changed, and saves. Stop it with Ctrl+C.

It listens on loopback only. Whoever has the whole address can change the file.`,
		Example: `  bailiff scan --out policy.json --save-tools tools.json -- npx -y @modelcontextprotocol/server-filesystem .
  bailiff edit --tools tools.json policy.json`,
		Args: needOneArg("a policy file"),
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.tools, "tools", "", "a `file` with the server's tool list, for its tools, their arguments and findings")
	flags.BoolVar(&f.trustAnnotations, "trust-annotations", false, "let the server's annotations lower a tool's category")
	flags.StringVar(&f.address, "listen", "127.0.0.1:0", "a loopback `address`; port 0 is any that is free")
	return cmd
}

func (f *editorFlags) run(cmd *cobra.Command, args []string) error {
	address, err := resolve(f.address)
	if err != nil {
		return err
	}
	if !address.IP.IsLoopback() {
		return usageErrorf(cmd, "--listen takes a loopback address only; from another machine, forward the port with ssh -L")
	}
	path, err := filepath.Abs(args[0])
	if err != nil {
		return err
	}
	if _, err := editor.Open(args[0]); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; bailiff scan --out writes a first policy", err)
	} else if err != nil {
		return err
	}
	tools, err := f.loadTools()
	if err != nil {
		return err
	}

	log, token := newLogger(cmd.ErrOrStderr()), rand.Text()
	page := editor.Server{Path: path, Tools: tools, TrustAnnotations: f.trustAnnotations, Describe: describeComparison}
	page.Saved = func() { log.printf("saved %s", args[0]) }
	handler, err := page.Handler(token)
	if err != nil {
		return err
	}
	server, err := listen(address.String(), tlsFlags{}, handler, log)
	if err != nil {
		return err
	}
	ctx, stop := untilSignalled(cmd.Context())
	defer stop()
	printLine(cmd.OutOrStdout(), "Edit %s at %s/#%s", args[0], server.url, token)
	return server.serve(ctx, pageGrace)
}

func (f *editorFlags) loadTools() (editor.Tools, error) {
	if f.tools == "" {
		return editor.Tools{}, nil
	}
	definitions, err := policyfile.LoadTools(f.tools)
	if err != nil {
		return editor.Tools{}, err
	}
	var options []classify.Option
	if f.trustAnnotations {
		options = append(options, classify.TrustAnnotations())
	}
	report, err := newScanReport(upstream.Listing{Tools: definitions}, options)
	if err != nil {
		return editor.Tools{}, err
	}
	return report.editorTools(), nil
}

// describeComparison puts a comparison in the words of bailiff diff.
func describeComparison(comparison policy.Comparison) editor.Comparison {
	described := editor.Comparison{Verdict: comparison.Verdict, Meaning: capitalized(verdictMeanings[comparison.Verdict]) + "."}
	for _, section := range diffSections(comparison) {
		for _, change := range section.changes {
			line := editor.Change{Direction: change.Direction, Text: subjectsOfChange(change, shortName) + ": " + change.Text}
			if witness := change.Witness; witness != nil {
				line.Example = witnessLine(witness) + ": " + witnessOutcomes(witness)
			}
			described.Changes = append(described.Changes, line)
		}
		if section.more > 0 {
			described.Changes = append(described.Changes, editor.Change{Direction: section.changes[0].Direction, Text: fmt.Sprintf("and %d more", section.more)})
		}
	}
	return described
}
