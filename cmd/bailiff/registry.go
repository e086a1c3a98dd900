package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/registry"
)

// officialRegistry stands for a URL that would widen every line of --help.
const officialRegistry = "official"

// registryFlag is --registry [URL]. Without it no registry is contacted.
type registryFlag struct {
	address  string
	registry *registry.Registry
	list     *registry.List // nil unless it could be read
}

func (f *registryFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.address, "registry", "", "look for the publisher in the official MCP Registry, or the one at this `URL`")
	cmd.Flags().Lookup("registry").NoOptDefVal = officialRegistry
}

// parse finds the URL of "--registry URL", which pflag leaves among the
// arguments as the value is optional. It returns the other arguments.
func (f *registryFlag) parse(cmd *cobra.Command, args []string) (_ []string, err error) {
	if f.address == "" {
		return args, nil
	}
	if f.address == officialRegistry {
		f.address = registry.Official
		if i := slices.IndexFunc(args, func(arg string) bool { return strings.Contains(arg, "://") }); i >= 0 {
			f.address, args = args[i], slices.Concat(args[:i], args[i+1:])
		}
	}
	if f.registry, err = registry.At(f.address); err != nil {
		return nil, usageErrorf(cmd, "%w", err)
	}
	return args, nil
}

// load reads the registry's list, if asked to. A failure is only a warning, as
// the publisher is then reported as unknown, or as of an earlier time.
func (f *registryFlag) load(cmd *cobra.Command) {
	if f.registry == nil {
		return
	}
	cache, err := os.UserCacheDir()
	if err == nil {
		f.list, err = f.registry.Load(cmd.Context(), filepath.Join(cache, "bailiff"), time.Now(), func(page int) {
			if page%25 == 1 {
				printLine(cmd.ErrOrStderr(), "Reading the registry at %s, page %d...", f.registry.Host(), page)
			}
		})
	}
	if err != nil {
		printLine(cmd.ErrOrStderr(), "bailiff: warning: %v", err)
	}
}

// publisher looks a server up by its URL, or else its command. It returns nil without the flag.
func (f *registryFlag) publisher(url string, argv, env []string) *classify.Publisher {
	switch {
	case f.registry == nil:
		return nil
	case f.list == nil:
		return &classify.Publisher{Status: classify.PublisherUnknown, Note: "the registry could not be read"}
	case url != "":
		return f.list.OfURL(url)
	}
	return f.list.OfCommand(argv, env)
}

// publisherRows returns the row of a server's record that names its publisher, if any.
func publisherRows(p *classify.Publisher) [][]string {
	if p == nil {
		return nil
	}
	text := string(p.Status)
	if p.Name != "" {
		text = p.Namespace + " (verified), as " + p.Name + ": " + text
	}
	if !p.AsOf.IsZero() {
		text += " on " + p.AsOf.Local().Format(time.DateOnly)
	}
	if p.Note != "" {
		text += "; " + p.Note
	}
	return [][]string{{"Publisher", text}}
}
