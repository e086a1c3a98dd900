package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/textenc"
	"github.com/toolbailiff/bailiff/internal/match"
	"github.com/toolbailiff/bailiff/internal/policyfile"
	"github.com/toolbailiff/bailiff/internal/state"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

type explainFlags struct {
	policy, tools, name string
	grant, session      string
	facts               []string
	caller              callerFlags
	state               stateFlag
	resource, prompt    bool
	trustAnnotations    bool
	asJSON              bool
}

func newExplainCommand() *cobra.Command {
	var f explainFlags
	cmd := &cobra.Command{
		Use:   "explain --policy FILE TOOL [ARGUMENTS]",
		Short: "Say why a call is allowed or refused",
		Long: `Say why a call is allowed or refused: each rule in force, each condition, and
how it came out. Nothing runs and nothing is charged.

ARGUMENTS is a JSON object, @FILE, or - for standard input. Counters and history
are empty, unless --name gives the server of a proxy whose state is to be read.

The exit status is 0 if the call is allowed, and 1 if it is refused or held.`,
		Example: `  bailiff explain --policy policy.json create_refund '{"amount": 900}'
  bailiff explain --policy policy.json --tools tools.json --grant ci write_file @call.json
  bailiff explain --policy policy.json --resource repo://acme/shop/README.md`,
		Args: func(cmd *cobra.Command, args []string) error {
			if f.policy == "" || len(args) < 1 || len(args) > 2 {
				return usageErrorf(cmd, "give --policy, a tool's name and, if it has any, its arguments as one JSON object")
			}
			if f.resource && (f.prompt || len(args) > 1) {
				return usageErrorf(cmd, "--resource takes a URI and nothing else")
			}
			if f.state.value != "" && f.name == "" {
				return usageErrorf(cmd, "--state needs --name, the server whose counters are to be read")
			}
			return nil
		},
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.policy, "policy", "", "the policy `file`, JSON or YAML")
	flags.StringVar(&f.tools, "tools", "", "a `file` with the server's tool list, for categories, pin and validate_args")
	flags.BoolVar(&f.trustAnnotations, "trust-annotations", false, "let the server's annotations lower a tool's category")
	flags.BoolVar(&f.resource, "resource", false, "TOOL is the URI of a resource to read")
	flags.BoolVar(&f.prompt, "prompt", false, "TOOL is the name of a prompt to get")
	flags.StringVar(&f.grant, "grant", "", "the caller's `label` (default anonymous)")
	flags.StringVar(&f.session, "session", "", "the caller's session `id`")
	flags.StringVar(&f.name, "name", "", "read the counters and history of the server with this `name`")
	flags.StringArrayVar(&f.facts, "fact", nil, "what the host would know, as `name=text` or name:=JSON; repeatable")
	f.caller.addTo(cmd)
	f.state.addTo(cmd)
	addJSONFlag(cmd, &f.asJSON)
	return cmd
}

func (f *explainFlags) run(cmd *cobra.Command, args []string) error {
	claims, err := f.caller.parseClaims()
	if err != nil {
		return usageErrorf(cmd, "%w", err)
	}
	call := policy.Call{Tool: args[0], Caller: policy.Caller{Grant: f.grant, Session: f.session, Scopes: f.caller.scopes, Claims: claims}}
	if f.resource {
		call.Kind = policy.KindResource
	} else if f.prompt {
		call.Kind = policy.KindPrompt
	}
	if len(args) == 2 {
		if call.Arguments, err = readArguments(args[1], cmd.InOrStdin()); err != nil {
			return fmt.Errorf("the arguments: %w", err)
		}
		if inline := string(call.Arguments) == args[1]; inline && args[1] != "" && !json.Valid(call.Arguments) {
			printLine(cmd.ErrOrStderr(), "note: the arguments arrived as %s; give @FILE for a file, or if the shell drops quotes", display.Truncate(args[1], 80))
		}
	}
	explanation, err := f.explain(cmd.Context(), call)
	if err != nil {
		return err
	}

	if f.asJSON {
		err = writeJSON(cmd.OutOrStdout(), struct {
			Allowed bool `json:"allowed"`
			policy.Explanation
		}{explanation.Decision.Allowed(), explanation})
	} else {
		_, err = fmt.Fprint(cmd.OutOrStdout(), explanation)
	}
	if err == nil && !explanation.Decision.Allowed() {
		return errFindings
	}
	return err
}

func (f *explainFlags) explain(ctx context.Context, call policy.Call) (explanation policy.Explanation, trouble error) {
	p, err := policyfile.Load(f.policy)
	if err != nil {
		return explanation, err
	}
	var tools []*policy.Definition
	if f.tools != "" {
		if tools, err = policyfile.LoadTools(f.tools); err != nil {
			return explanation, err
		}
	}
	options := []mcpmw.Option{
		mcpmw.WithErrorHandler(func(err error) { trouble = err }),
		mcpmw.WithDefinitions(func(context.Context, policy.Caller) ([]*policy.Definition, error) {
			if f.tools == "" {
				return nil, fmt.Errorf("the rules for %s need the server's tool list: give --tools", call.Tool)
			}
			return tools, nil
		}),
	}
	facts, err := parseValues("--fact", f.facts)
	if err != nil {
		return explanation, err
	}
	for name := range facts {
		if !slices.Contains(p.FactNames(), name) {
			return explanation, fmt.Errorf("--fact: the policy declares no fact %q%s", name, match.Hint(name, p.FactNames()))
		}
	}
	for _, name := range p.FactNames() {
		options = append(options, mcpmw.WithFact(name, func(context.Context, policy.Call) (any, error) {
			if value, given := facts[name]; given {
				return value, nil
			}
			return nil, fmt.Errorf("give it with --fact %s:=JSON", name)
		}))
	}
	if f.trustAnnotations {
		options = append(options, mcpmw.WithTrustedAnnotations())
	}
	if f.name != "" {
		st, err := state.OpenExisting(f.state.location())
		if err != nil {
			return explanation, err
		}
		defer st.Close()
		options = append(options, mcpmw.WithStore(st.Counters), mcpmw.WithServerName(f.name))
	}
	guard, err := mcpmw.New(p, options...)
	if err != nil {
		return explanation, err
	}
	explanation = guard.Explain(ctx, call)
	return explanation, trouble
}

// readArguments leaves the JSON as it is, for the policy to judge.
func readArguments(arg string, stdin io.Reader) (text []byte, err error) {
	if path, ok := strings.CutPrefix(arg, "@"); ok {
		text, err = document.ReadFile(path)
	} else if arg == "-" {
		text, err = io.ReadAll(stdin)
	} else {
		return []byte(arg), nil
	}
	if err != nil {
		return nil, err
	}
	return textenc.Decode(text)
}
