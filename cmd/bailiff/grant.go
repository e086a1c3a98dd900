package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/grants"
	"github.com/toolbailiff/bailiff/internal/policyfile"
)

func newGrantCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "grant",
		Short: "Make, list and revoke a gateway's tokens",
		Long: `Make, list and revoke the grants of an HTTP gateway.

A grant is a label, the hash of a bearer token and, if you like, a policy of its
own. A running gateway applies a change to its next request.`,
		RunE: needSubcommand,
	}
	cmd.PersistentFlags().StringVar(&path, "grants", "grants.json", "the grants `file`")
	cmd.AddCommand(newGrantAddCommand(&path), newGrantListCommand(&path), newGrantRevokeCommand(&path))
	return cmd
}

func newGrantAddCommand(path *string) *cobra.Command {
	var (
		caller     callerFlags
		policyFile string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:     "add LABEL",
		Short:   "Make a grant and print its token, once",
		Example: "  bailiff grant add ci --policy read-only.json\n  bailiff grant add dana --scope refunds --claim tenant=acme",
		Args:    needOneArg("a label for the grant"),
		RunE: func(cmd *cobra.Command, args []string) error {
			claims, err := caller.parseClaims()
			if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			grant := grants.Grant{Label: args[0], Scopes: caller.scopes, Claims: claims}
			if policyFile != "" {
				if _, err := policyfile.Load(policyFile); err != nil {
					return err
				}
				if grant.Policy, err = seenFrom(filepath.Dir(*path), policyFile); err != nil {
					return err
				}
			}
			token, err := grants.At(*path).Add(grant)
			if err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string]string{"label": grant.Label, "token": token})
			}
			printLine(cmd.ErrOrStderr(), "Added %s to %s. Its token is shown only now:", grant.Label, *path)
			_, err = fmt.Fprintln(cmd.OutOrStdout(), token)
			return err
		},
	}
	cmd.Flags().StringVar(&policyFile, "policy", "", "the grant's own policy `file`, in place of the gateway's")
	caller.addTo(cmd)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// seenFrom spells a path relative to dir if it lies under it, so that the two can move together.
func seenFrom(dir, path string) (string, error) {
	dir, dirErr := filepath.Abs(dir)
	path, err := filepath.Abs(path)
	if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
		path = filepath.ToSlash(relative)
	}
	return path, cmp.Or(dirErr, err)
}

func newGrantListCommand(path *string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the grants",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := grants.At(*path).List()
			if err != nil {
				return err
			}
			rows := [][]string{{"LABEL", "POLICY", "SCOPES"}}
			for i, grant := range all {
				all[i].TokenSHA256 = ""
				rows = append(rows, []string{grant.Label, cmp.Or(grant.Policy, "(the gateway's)"), orDash(strings.Join(grant.Scopes, " "))})
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string][]grants.Grant{"grants": append([]grants.Grant{}, all...)})
			}
			return writeTable(cmd.OutOrStdout(), rows)
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

func newGrantRevokeCommand(path *string) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "revoke LABEL",
		Short: "Remove a grant, and end its open requests",
		Args:  needOneArg("the label of a grant"),
		ValidArgsFunction: func(*cobra.Command, []string, string) (labels []string, _ cobra.ShellCompDirective) {
			all, _ := grants.At(*path).List()
			for _, grant := range all {
				labels = append(labels, grant.Label)
			}
			return labels, cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := grants.At(*path).Revoke(args[0]); err != nil {
				return err
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string]string{"revoked": args[0]})
			}
			printLine(cmd.OutOrStdout(), "Revoked %s.", args[0])
			return nil
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}
