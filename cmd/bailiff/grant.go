package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"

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
own. A running gateway applies a change to its next request. Its --policy
may be left out if every grant has one.

Labels and tokens are unique, and a label has at most 200 bytes. To change a token,
revoke the grant and add it again: counters belong to the label, so they stay. An
expired grant stays in the file until it is revoked. Commands that edit the file at
once take turns, through a .lock file beside it.`,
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
		expires    string
		upstreams  []string
		asJSON     bool
	)
	cmd := &cobra.Command{
		Use:     "add LABEL",
		Short:   "Make a grant and print its token, once",
		Example: "  bailiff grant add ci --policy read-only.json\n  bailiff grant add dana --scope refunds --claim tenant=acme --upstream billing --expires 90d",
		Args:    needOneArg("a label for the grant"),
		RunE: func(cmd *cobra.Command, args []string) error {
			claims, err := caller.parseClaims()
			if err != nil {
				return usageErrorf(cmd, "%w", err)
			}
			grant := grants.Grant{Label: args[0], Scopes: caller.scopes, Claims: claims, Upstreams: upstreams}
			if cmd.Flags().Changed("expires") {
				if grant.Expires, err = parseExpiry(expires, time.Now()); err != nil {
					return usageErrorf(cmd, "%w", err)
				}
			}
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
	cmd.Flags().StringVar(&expires, "expires", "", "`when` the token stops working: 90d, 12h or 2030-01-31T18:00:00Z (default never)")
	cmd.Flags().StringArrayVar(&upstreams, "upstream", nil, "the `name` of a server that it may use; repeatable (default all)")
	caller.addTo(cmd)
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// parseExpiry reads a time to come, or how long it is from now.
func parseExpiry(text string, now time.Time) (time.Time, error) {
	at, err := grants.ParseTime(text)
	if span, notSpan := time.ParseDuration(text); notSpan == nil {
		at, err = now.Add(span), nil
	} else if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		at = now.UTC().AddDate(0, 0, int(days))
	}
	switch at = at.UTC().Truncate(time.Second); {
	case err != nil:
		return at, fmt.Errorf("--expires %q is not like 90d, 12h or 2030-01-31T18:00:00Z", text)
	case !at.After(now):
		return at, fmt.Errorf("--expires %q is not in the future", text)
	}
	return at, nil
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
			for i := range all {
				all[i].TokenSHA256 = ""
			}
			if asJSON {
				return writeJSON(cmd.OutOrStdout(), map[string][]grants.Grant{"grants": append([]grants.Grant{}, all...)})
			}
			return writeTable(cmd.OutOrStdout(), grantRows(all, time.Now()))
		},
	}
	addJSONFlag(cmd, &asJSON)
	return cmd
}

// grantRows has columns for upstreams and expiry only if some grant is limited by them.
func grantRows(all []grants.Grant, now time.Time) [][]string {
	rows := [][]string{{"LABEL", "POLICY", "SCOPES", "UPSTREAMS", "EXPIRES"}}
	columns := 3
	for _, grant := range all {
		expires := "never"
		if !grant.Expires.IsZero() {
			expires = grant.Expires.Format(time.RFC3339)
		}
		if grant.HasExpired(now) {
			expires += " (expired)"
		}
		if grant.Upstreams != nil || !grant.Expires.IsZero() {
			columns = len(rows[0])
		}
		rows = append(rows, []string{
			grant.Label, cmp.Or(grant.Policy, "(the gateway's)"), orDash(strings.Join(grant.Scopes, " ")),
			cmp.Or(strings.Join(grant.Upstreams, " "), "(all)"), expires,
		})
	}
	for i := range rows {
		rows[i] = rows[i][:columns]
	}
	return rows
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
