package clientconfig

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
)

// PolicyFolder is the name of the folder for the policies of protected entries.
// A policy in it marks a proxy as one that [Entry.Protect] put in.
const PolicyFolder = "stack-policies"

// A Proxy is `bailiff proxy` in front of an entry's server.
type Proxy struct {
	Policy string
	Server []string // the command line after --
	Shadow bool     // it refuses nothing
	ByHand bool     // a person wrote it, so it is theirs to remove

	addedArgs bool // the entry had no "args" before
}

// Proxy returns the proxy that the entry runs, if it runs one.
func (e *Entry) Proxy() (Proxy, bool) {
	dash := slices.Index(e.Argv, "--")
	if dash < 2 || dash == len(e.Argv)-1 || e.Argv[1] != "proxy" || !isBailiff(e.Argv[0]) {
		return Proxy{}, false
	}
	p := Proxy{Server: e.Argv[dash+1:], Shadow: slices.Contains(e.Argv[:dash], "--shadow"), addedArgs: strings.HasPrefix(e.Argv[2], "--name=")}
	for i, arg := range e.Argv[:dash] {
		if policy, ok := strings.CutPrefix(arg, "--policy="); ok {
			p.Policy = policy
		} else if arg == "--policy" {
			p.Policy = e.Argv[i+1]
		}
	}
	p.ByHand = path.Base(path.Dir(withSlashes(p.Policy))) != PolicyFolder
	return p, true
}

func isBailiff(command string) bool {
	self, _ := os.Executable()
	return command == self || strings.HasPrefix(path.Base(withSlashes(command)), "bailiff")
}

func withSlashes(name string) string { return strings.ReplaceAll(name, `\`, "/") }

// Protectable says why [Entry.Protect] cannot be used on a stdio entry, if it cannot.
func (e *Entry) Protectable() error {
	if e.isOneString() {
		return errors.New(`its "command" holds the arguments too: move them to "args"`)
	}
	return e.Fault
}

// Protect returns the change that runs the entry's server behind a proxy of
// this name and policy, and with further flags.
func (e *Entry) Protect(bailiff, name, policy string, flags ...string) Change {
	named := []string{"--name", name}
	if e.node.members["args"] == nil {
		// This spelling tells Unprotect to take "args" away again. Unlike white
		// space or a comment, it lasts when a client rewrites its file.
		named = []string{"--name=" + name}
	}
	return Change{e, slices.Concat([]string{bailiff, "proxy"}, named, []string{"--policy", policy}, flags, []string{"--"}, e.Argv)}
}

// Unprotect returns the change that undoes [Entry.Protect], if there is one to undo.
func (e *Entry) Unprotect() (Change, bool) {
	proxy, ok := e.Proxy()
	return Change{e, proxy.Server}, ok && !proxy.ByHand
}
