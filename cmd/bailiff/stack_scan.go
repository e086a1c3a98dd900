package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/child"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/clientconfig"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/upstream"
)

const scansAtOnce = 4

const startQuestion = `Commands run with your rights, and a *** or a variable can hide what they do.
Answer "show" to see them in full, secrets included.
Start or contact %s to list their tools?`

// scan shows the servers, asks, and lists the tools of each. A server that
// fails gets an err, and the others go on.
func (f *stackFlags) scan(cmd *cobra.Command, servers []*stackServer) error {
	progress := cmd.ErrOrStderr()
	if err := printLaunches(progress, servers); err != nil {
		return err
	}
	groups := groupByLaunch(servers)
	if len(groups) == 0 {
		return nil
	}
	question := fmt.Sprintf(startQuestion, counted(len(groups), "server"))
	if err := f.confirm(cmd, question, "nothing was started", func(w io.Writer) { printUnmasked(w, groups) }); err != nil {
		return err
	}

	ctx, stop := untilScanStopped(cmd.Context())
	defer stop()
	turns, done := make(chan struct{}, scansAtOnce), make(chan *stackServer)
	for _, group := range groups {
		go func() {
			turns <- struct{}{}
			listing, err := f.listTools(ctx, group[0].launch)
			for _, server := range group {
				server.listing, server.err = listing, err
			}
			<-turns
			done <- group[0]
		}()
	}
	printLine(progress, "Scanning %s...", counted(len(groups), "server"))
	for i := range groups {
		server, outcome := <-done, "failed"
		if server.listing != nil {
			outcome = counted(len(server.listing.Tools), "tool")
		}
		printLine(progress, "  [%d/%d] %s: %s", i+1, len(groups), shortName(server.Name), outcome)
	}
	fmt.Fprintln(progress)
	return context.Cause(ctx)
}

// groupByLaunch puts together the entries that would start the same server, as
// when two clients use it.
func groupByLaunch(servers []*stackServer) (groups [][]*stackServer) {
	for _, server := range servers {
		if !server.startable() {
			continue
		}
		if i := slices.IndexFunc(groups, func(group []*stackServer) bool { return group[0].launch.Same(server.launch) }); i >= 0 {
			groups[i] = append(groups[i], server)
		} else {
			groups = append(groups, []*stackServer{server})
		}
	}
	return groups
}

func (f *stackFlags) listTools(ctx context.Context, l clientconfig.Launch) (_ *upstream.Listing, err error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	ctx, cancel := withScanTimeout(ctx, f.timeout)
	defer cancel()
	var listing upstream.Listing
	if len(l.Argv) > 0 {
		listing, err = upstream.FromCommand(ctx, l.Argv, version(), child.In(l.Dir, l.Env))
	} else {
		listing, err = upstream.FromURL(ctx, l.URL, l.Header, version())
	}
	if errors.Is(err, upstream.ErrUnauthorized) {
		err = fmt.Errorf("%w; Bailiff sends the entry's headers, but cannot use a client's own sign-in", err)
	}
	if err != nil {
		return nil, errors.New(l.Secrets.Hide(err.Error()))
	}
	return &listing, nil
}

// printLaunches shows what would be started or contacted, file by file.
func printLaunches(w io.Writer, servers []*stackServer) error {
	var rows [][]string
	for i, server := range servers {
		rows = append(rows, []string{"  " + shortName(server.Name), orDash(server.Shown())})
		for _, note := range server.launchNotes() {
			rows = append(rows, []string{"", note})
		}
		if i+1 == len(servers) || servers[i+1].Path != server.Path {
			printLine(w, "%s", server.origin())
			if err := writeTable(w, rows); err != nil {
				return err
			}
			fmt.Fprintln(w)
			rows = nil
		}
	}
	return nil
}

// printUnmasked shows exactly what would be started or contacted. That holds
// secrets, so it goes to a terminal and never to a file or a pipe.
func printUnmasked(w io.Writer, groups [][]*stackServer) {
	defer fmt.Fprintln(w)
	for _, group := range groups {
		server := group[0]
		fmt.Fprintln(w)
		printLine(w, "%s", placeOf(server.Entry).heading())
		if !isTerminal(w) {
			printLine(w, "  Standard error is not a terminal, so read it in that file.")
			continue
		}
		for _, setting := range server.launch.Env {
			printLine(w, "  sets  %q", setting)
		}
		if len(server.launch.Argv) > 0 {
			printLine(w, "  runs  %q", server.launch.Argv)
		} else {
			printLine(w, "  calls %q", server.launch.URL)
		}
	}
}

// origin names the server's file, and its client if that is known.
func (s *stackServer) origin() string {
	if s.Client == "" {
		return shortPath(s.Path)
	}
	return fmt.Sprintf("%s (%s)", shortPath(s.Path), s.Client)
}

func (s *stackServer) launchNotes() (notes []string) {
	switch {
	case s.Disabled:
		return []string{"left out: it is disabled"}
	case s.err != nil:
		return []string{"left out: " + s.err.Error()}
	}
	note := func(label string, values ...string) {
		if cmp.Or(values...) != "" {
			notes = append(notes, label+" "+strings.Join(values, ", "))
		}
	}
	if len(s.launch.Argv) > 0 {
		note("in", shortPath(s.Folder()))
	}
	note("sets", s.Sets()...)
	note("is given", s.launch.Reads...)
	for _, row := range publisherRows(s.publisher) {
		note("publisher:", row[1])
	}
	return notes
}

// An agent is the servers that one client offers its model at one time.
type agent struct {
	client  clientconfig.Client
	project string
	servers []*stackServer
}

// agents groups the scanned servers. Those for every project join each project's own.
func (s *stack) agents() (agents []agent) {
	scanned := slices.DeleteFunc(slices.Clone(s.servers), func(server *stackServer) bool { return server.listing == nil })
	if len(s.named) > 1 {
		return []agent{{servers: scanned}}
	}
	for _, server := range scanned {
		a := agent{client: server.Client, project: server.Project}
		hasProjects := slices.ContainsFunc(scanned, func(other *stackServer) bool { return other.Client == a.client && other.Project != "" })
		if a.project == "" && hasProjects || slices.ContainsFunc(agents, func(b agent) bool { return b.client == a.client && b.project == a.project }) {
			continue
		}
		for _, other := range scanned {
			if other.Client == a.client && (other.Project == "" || other.Project == a.project) {
				a.servers = append(a.servers, other)
			}
		}
		agents = append(agents, a)
	}
	return agents
}

// neighbours tells the classifier of the servers that an agent sees beside this one.
func (s *stackServer) neighbours(agents []agent) (opts []classify.Option) {
	var beside []*stackServer
	for _, a := range agents {
		for _, other := range a.servers {
			if slices.Contains(a.servers, s) && s.differsFrom(other) && !slices.Contains(beside, other) {
				beside, opts = append(beside, other), append(opts, classify.Beside(other.Name, other.listing.Tools))
			}
		}
	}
	return opts
}

// differsFrom is false for one server that is entered twice, and for entries of
// one name, of which a client takes only one.
func (s *stackServer) differsFrom(other *stackServer) bool {
	return s.Name != other.Name && s.listing != other.listing
}
