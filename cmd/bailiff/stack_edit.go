package main

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/clientconfig"
	"github.com/toolbailiff/bailiff/internal/state"
)

// editFlags are the flags of both protect and unprotect.
type editFlags struct {
	stackFlags
	dryRun bool
}

func (f *editFlags) addTo(cmd *cobra.Command) {
	f.stackFlags.addTo(cmd)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "show the change, but start and write nothing")
}

func newUnprotectCommand() *cobra.Command {
	var f editFlags
	cmd := &cobra.Command{
		Use:   "unprotect [FILE...]",
		Short: "Take out the proxies that protect put in",
		Long: `Unprotect takes out the proxies that 'bailiff stack protect' put in, and keeps
every other edit made since. It starts no server and asks no question. The
policies stay, and apply again if you protect again.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			s, err := f.load(cmd, paths)
			if err != nil {
				return err
			}
			plan := newEditPlan()
			for _, server := range s.servers {
				if change, ok := server.Unprotect(); ok {
					plan.add(change, "", nil)
				} else if _, hasProxy := server.Proxy(); hasProxy {
					plan.leave(server, true, "Its proxy was put in by hand, so it stays.")
				}
			}
			f.yes, plan.advice = true, "Restart the clients."
			return f.carryOut(cmd, s, plan)
		},
	}
	f.addTo(cmd)
	_ = cmd.Flags().MarkHidden("yes") // accepted, so that a script can give all three commands the same flags
	return cmd
}

// An editPlan is what protect or unprotect will do. Its exported fields are the --json output.
type editPlan struct {
	Changes   []plannedChange `json:"changes"`
	Unchanged []unchanged     `json:"unchanged"`
	Written   []writtenFile   `json:"written"`

	policies   map[string][]byte // the new ones, by path
	advice     string            // for when it is done
	incomplete bool              // a stdio server stays unguarded
}

// An entryPlace says where a server is configured.
type entryPlace struct {
	Name    string              `json:"name"`
	Client  clientconfig.Client `json:"client,omitempty"`
	File    string              `json:"file"`
	Line    int                 `json:"line"`
	Project string              `json:"project,omitempty"`
}

func placeOf(e *clientconfig.Entry) entryPlace {
	return entryPlace{e.Name, e.Client, e.Path, e.Line, e.Project}
}

func (p entryPlace) heading() string {
	return fmt.Sprintf("%s (%s:%d)", shortName(p.Name), shortPath(p.File), p.Line)
}

type plannedChange struct {
	entryPlace
	Before string   `json:"before"`
	After  string   `json:"after,omitempty"` // empty if only the policy is new
	Policy string   `json:"policy,omitempty"`
	Notes  []string `json:"notes,omitempty"`

	change clientconfig.Change
}

type unchanged struct {
	entryPlace
	Protected bool   `json:"protected"`
	Reason    string `json:"reason"`
}

type writtenFile struct {
	File   string `json:"file"`
	Backup string `json:"backup,omitempty"`
}

func newEditPlan() *editPlan {
	return &editPlan{Changes: []plannedChange{}, Unchanged: []unchanged{}, Written: []writtenFile{}, policies: map[string][]byte{}}
}

func (plan *editPlan) add(change clientconfig.Change, policy string, notes []string) {
	e := change.Entry
	plan.Changes = append(plan.Changes, plannedChange{placeOf(e), e.Show(e.Argv), e.Show(change.Argv), policy, notes, change})
}

func (plan *editPlan) leave(server *stackServer, protected bool, reason string) {
	plan.Unchanged = append(plan.Unchanged, unchanged{placeOf(server.Entry), protected, reason})
}

func (plan *editPlan) cannotGuard(server *stackServer, cause error) {
	plan.leave(server, false, fmt.Sprintf("Mend this, and run protect again: %v", cause))
	plan.incomplete = true
}

// carryOut shows the plan, asks, and writes the files.
func (f *editFlags) carryOut(cmd *cobra.Command, s *stack, plan *editPlan) (err error) {
	w := cmd.OutOrStdout()
	if f.asJSON {
		w = cmd.ErrOrStderr()
	}
	plan.print(w)
	switch {
	case len(plan.Changes) == 0:
		printLine(w, "There is nothing to change.")
	case f.dryRun:
		printLine(w, "This was a dry run: nothing was changed.")
	default:
		if err := f.confirm(cmd, "Make these changes?", "nothing was changed", nil); err != nil {
			return err
		}
		if err = plan.write(w); err == nil {
			printIndented(w, "", plan.advice)
		}
	}
	if f.asJSON {
		err = cmp.Or(err, writeJSON(cmd.OutOrStdout(), plan))
	}
	if err = errors.Join(err, s.unreadError()); err == nil && plan.incomplete {
		return errFindings
	}
	return err
}

func (plan *editPlan) print(w io.Writer) {
	for _, c := range plan.Changes {
		printLine(w, "%s", c.heading())
		if c.After != "" {
			printLine(w, "  - %s", c.Before)
			printLine(w, "  + %s", c.After)
		}
		for _, note := range c.Notes {
			printLine(w, "  %s", note)
		}
		fmt.Fprintln(w)
	}
	for _, u := range plan.Unchanged {
		if u.Protected {
			printLine(w, "%s", u.heading())
		} else {
			printLine(w, "%s is NOT guarded", u.heading())
		}
		printIndented(w, "  ", u.Reason)
		fmt.Fprintln(w)
	}
}

func printIndented(w io.Writer, indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		printLine(w, "%s%s", indent, line)
	}
}

// write writes the policies first, so that no client can start a proxy that
// has none. A configuration that cannot be written does not stop the others.
func (plan *editPlan) write(w io.Writer) (err error) {
	for _, path := range slices.Sorted(maps.Keys(plan.policies)) {
		if err := writePrivate(path, plan.policies[path]); err != nil {
			return err
		}
		plan.Written = append(plan.Written, writtenFile{File: path})
		printLine(w, "Wrote %s.", shortPath(path))
	}
	byFile := map[string][]clientconfig.Change{}
	for _, c := range plan.Changes {
		if c.change.Argv != nil {
			byFile[c.File] = append(byFile[c.File], c.change)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(byFile)) {
		var backup string
		failure := clientconfig.Apply(byFile[path], func(file *clientconfig.File) (err error) {
			backup, err = backUp(file)
			return err
		})
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s was not changed: %w", shortPath(path), failure))
			continue
		}
		plan.Written = append(plan.Written, writtenFile{path, backup})
		printLine(w, "Changed %s. Its backup is %s.", shortPath(path), shortPath(backup))
	}
	return err
}

// backUp keeps a copy outside the project, where its secrets will not be
// committed. It is named for its content, so no later copy replaces it.
func backUp(file *clientconfig.File) (string, error) {
	sum := sha256.Sum256(file.Data)
	path, err := state.UserFile(filepath.Join("stack-backups", fmt.Sprintf("%x-%s", sum[:6], filepath.Base(file.Path))))
	if err != nil {
		return "", err
	}
	return path, writePrivate(path, file.Data)
}
