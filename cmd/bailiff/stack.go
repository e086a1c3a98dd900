package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/clientconfig"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/upstream"
	"github.com/toolbailiff/bailiff/internal/match"
)

// stackFlags are the flags that stack shares with its subcommands.
type stackFlags struct {
	servers     []string
	timeout     time.Duration
	yes, asJSON bool
}

func newStackCommand() *cobra.Command {
	var (
		f        stackFlags
		registry registryFlag
		failOn   failOn
	)
	cmd := &cobra.Command{
		Use:   "stack [FILE...]",
		Short: "Scan or protect all the servers that your MCP clients use",
		Long: `Stack finds the servers configured for Claude Desktop, Claude Code, Cursor,
VS Code, Windsurf, Gemini CLI and Codex, for you and for the project in this
folder, or reads the files that you name.

It lists them, asks before it starts any, and reports what they can do, alone
and together. It calls no tool and changes no file.`,
		Example: `  bailiff stack
  bailiff stack --registry .vscode/mcp.json
  bailiff stack --yes --fail-on high --json .mcp.json`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := registry.parse(cmd, args)
			if err != nil {
				return err
			}
			s, err := f.load(cmd, paths)
			if err != nil {
				return err
			}
			registry.load(cmd)
			for _, server := range s.servers {
				if server.err == nil {
					server.publisher = registry.publisher(server.launch.URL, server.launch.Argv, server.launch.Env)
				}
			}
			if err := f.scan(cmd, s.servers); err != nil {
				return err
			}
			report := newStackReport(s)
			if f.asJSON {
				err = writeJSON(cmd.OutOrStdout(), report)
			} else {
				err = report.print(cmd.OutOrStdout())
			}
			if err = cmp.Or(err, s.unreadError()); err == nil && report.fails(failOn) {
				return errFindings
			}
			return err
		},
	}
	f.addTo(cmd)
	f.addTimeoutTo(cmd)
	registry.addTo(cmd)
	addFailOnFlag(cmd, &failOn)
	cmd.AddCommand(newProtectCommand(), newUnprotectCommand())
	return cmd
}

func (f *stackFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.servers, "server", nil, "take only the server of this `name`; repeat it for more")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "answer yes to every question")
	addJSONFlag(cmd, &f.asJSON)
}

func (f *stackFlags) addTimeoutTo(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&f.timeout, "timeout", time.Minute, "how long each server has to start and list its tools")
}

// A stack is the servers in a user's configuration files.
type stack struct {
	servers []*stackServer
	named   []string // the files given on the command line, whose servers count as one client's
	unread  []error  // why some of the files that were found could not be read
}

// A stackServer is an entry of a configuration, and what has been learnt of it.
type stackServer struct {
	*clientconfig.Entry
	launch    clientconfig.Launch
	publisher *classify.Publisher
	listing   *upstream.Listing // nil unless it was scanned
	err       error             // why it was not, without secrets
}

func (s *stackServer) startable() bool { return s.err == nil && !s.Disabled }

// load reads the files that were named, or else those that it finds.
func (f *stackFlags) load(cmd *cobra.Command, paths []string) (*stack, error) {
	if cmd.Flags().Changed("timeout") && f.timeout <= 0 {
		return nil, usageErrorf(cmd, "--timeout must be above zero")
	}
	s := &stack{named: expand(paths)}
	sources, err := s.sources(cmd)
	if err != nil {
		return nil, err
	}
	var names []string
	for i, source := range sources {
		if slices.ContainsFunc(sources[:i], func(earlier clientconfig.Source) bool { return sameFile(earlier.Path, source.Path) }) {
			continue
		}
		file, err := clientconfig.Read(source)
		if err != nil && len(paths) > 0 {
			return nil, err
		} else if err != nil {
			s.unread = append(s.unread, err)
			continue
		}
		for _, entry := range file.Entries {
			if names = append(names, entry.Name); len(f.servers) == 0 || slices.Contains(f.servers, entry.Name) {
				server := &stackServer{Entry: entry}
				server.launch, server.err = entry.Launch()
				s.servers = append(s.servers, server)
			}
		}
	}
	for _, name := range f.servers {
		if !slices.Contains(names, name) {
			return nil, errors.Join(fmt.Errorf("no server is named %q%s", name, match.Hint(name, names)), s.unreadError())
		}
	}
	if len(s.servers) == 0 {
		where := cmp.Or(strings.Join(s.named, ", "), "the files of the clients that Bailiff knows; name a file if yours is elsewhere")
		return nil, errors.Join(fmt.Errorf("found no MCP server in %s", where), s.unreadError())
	}
	return s, nil
}

func (s *stack) sources(cmd *cobra.Command) (sources []clientconfig.Source, _ error) {
	if len(s.named) == 0 {
		project, err := os.Getwd()
		return clientconfig.Find(project), err
	}
	for _, path := range s.named {
		if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
			return nil, usageErrorf(cmd, "there is no file %q%s", path, match.Hint(path, []string{"protect", "unprotect"}))
		}
		absolute, err := filepath.Abs(path)
		if err != nil {
			return nil, err
		}
		sources = append(sources, clientconfig.Identify(absolute))
	}
	return sources, nil
}

// commandLine spells a subcommand for the same files.
func (s *stack) commandLine(subcommand string) string {
	line := "bailiff stack " + subcommand
	for _, path := range s.named {
		if strings.Contains(path, " ") {
			path = `"` + path + `"`
		}
		line += " " + path
	}
	return line
}

func (s *stack) unreadError() error {
	if len(s.unread) == 0 {
		return nil
	}
	return fmt.Errorf("these files could not be read, and their servers are left out:\n%w", errors.Join(s.unread...))
}

// confirm asks a question at the terminal, and returns an error unless the answer is yes.
// If there is a show, the person can have it called before they answer.
func (f *stackFlags) confirm(cmd *cobra.Command, question, otherwise string, show func(io.Writer)) error {
	if f.yes {
		return nil
	}
	if !isTerminal(cmd.InOrStdin()) {
		return fmt.Errorf("%s: there is no terminal to ask at, so give --yes to agree", otherwise)
	}
	if !ask(cmd.InOrStdin(), cmd.ErrOrStderr(), question, show) {
		return errors.New(otherwise)
	}
	return nil
}

func ask(in io.Reader, out io.Writer, question string, show func(io.Writer)) bool {
	choices := "y/N"
	if show != nil {
		choices += "/show"
	}
	for lines := bufio.NewReader(in); ; { // a terminal gives a line at a time
		fmt.Fprintf(out, "%s [%s] ", question, choices)
		answer, _ := lines.ReadString('\n')
		answer = strings.ToLower(strings.TrimSpace(answer))
		if show == nil || answer != "s" && answer != "show" {
			return answer == "y" || answer == "yes"
		}
		show(out)
	}
}

// isTerminal takes a reader or a writer.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && (isatty.IsTerminal(file.Fd()) || isatty.IsCygwinTerminal(file.Fd()))
}

// shortPath writes the home folder as ~.
func shortPath(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, home+string(filepath.Separator)) {
		return "~" + path[len(home):]
	}
	return path
}

// counted gives "1 tool" or "2 tools".
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
