// Package testenv gives tests their files, and finds the programs that some drive.
// Where a program is missing the test is skipped, except under CI, where it fails.
package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program returns the path of the named program.
func Program(tb testing.TB, name string) string {
	tb.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(tb, name+" is not on PATH")
	}
	return path
}

// Root returns the root folder of the checkout.
func Root(tb testing.TB) string {
	tb.Helper()
	dir, err := os.Getwd()
	if err != nil {
		tb.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "LICENSE")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			tb.Fatal("the test does not run inside a checkout")
		}
		dir = parent
	}
}

// NodeDir returns testdata/node, once its packages are installed.
func NodeDir(tb testing.TB) string {
	tb.Helper()
	Program(tb, "node")
	dir := filepath.Join(Root(tb), "testdata", "node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		missing(tb, "the Node packages are not installed: run `npm ci --ignore-scripts` in testdata/node")
	}
	return dir
}

// Node returns a command that runs a script of testdata/node and ends with the test.
func Node(tb testing.TB, script string, args ...string) *exec.Cmd {
	tb.Helper()
	path := filepath.Join(NodeDir(tb), script)
	return exec.CommandContext(tb.Context(), "node", append([]string{path}, args...)...)
}

func missing(tb testing.TB, why string) {
	tb.Helper()
	if os.Getenv("CI") != "" {
		tb.Fatal(why)
	}
	tb.Skip(why)
}
