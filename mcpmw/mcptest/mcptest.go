// Package mcptest helps to test code that uses a guard, and policies themselves.
//
// A [Clock] moves time on without sleeping, a [Recorder] keeps the audit
// records, and [Run] runs policy test files as subtests. [Load] runs the same
// files outside a Go test.
package mcptest

import (
	"path/filepath"
	"testing"
)

// Run runs policy test files, with a subtest for each file and within it for
// each of its tests. A path may be a pattern for [filepath.Glob]. It is a
// failure to name no file, or one that does not exist.
func Run(t *testing.T, paths ...string) {
	t.Helper()
	if len(paths) == 0 {
		t.Fatal("mcptest.Run: no policy test file is given")
	}
	for _, pattern := range paths {
		files, _ := filepath.Glob(pattern)
		if len(files) == 0 {
			files = []string{pattern} // for Load to find, or to say why not
		}
		for _, file := range files {
			t.Run(filepath.Base(file), func(t *testing.T) {
				t.Helper()
				runFile(t, file)
			})
		}
	}
}

func runFile(t *testing.T, path string) {
	t.Helper()
	tests, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range tests {
		t.Run(test.Name(), func(t *testing.T) {
			t.Helper()
			for _, failure := range test.Run(t.Context()) {
				t.Error(failure)
			}
		})
	}
}
