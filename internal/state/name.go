package state

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// launchers are programs whose first argument says more than their own name.
var launchers = []string{"bunx", "node", "npx", "python", "python3", "uvx"}

// NameOfCommand derives the name that keeps a stdio server's state apart from
// that of others. It shows no argument but a launcher's package or script, as
// arguments can hold secrets.
//
// The working folder counts only where it decides which file is meant. A client
// that opens one server in many folders must not get a fresh cap in each.
func NameOfCommand(argv []string) string {
	label := strings.TrimSuffix(strings.TrimSuffix(filepath.Base(argv[0]), ".exe"), ".cmd")
	identity := slices.Clone(argv)
	if filepath.Base(argv[0]) != argv[0] {
		identity[0] = absolute(argv[0])
	}
	if slices.Contains(launchers, label) {
		if i := 1 + slices.IndexFunc(argv[1:], isOperand); i > 0 {
			identity[i] = absolute(argv[i])
			if !strings.ContainsAny(argv[i], ":= ") {
				label = filepath.Base(argv[i])
			}
		}
	}
	return name(label, identity...)
}

// NameOfURL is like [NameOfCommand], for an HTTP server.
func NameOfURL(u *url.URL) string { return name(u.Hostname(), u.String()) }

func name(label string, identity ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(identity, "\x00")))
	return fmt.Sprintf("%s-%x", label, sum[:4])
}

func isOperand(arg string) bool { return !strings.HasPrefix(arg, "-") }

// absolute returns the full path of a file, and anything else unchanged.
func absolute(arg string) string {
	if info, err := os.Stat(arg); err == nil && info.Mode().IsRegular() {
		if path, err := filepath.Abs(arg); err == nil {
			return path
		}
	}
	return arg
}
