package main

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// expand does for patterns what the shells of Windows leave undone.
func expand(args []string) (paths []string) {
	for _, arg := range args {
		_, missing := os.Lstat(arg)
		if matches, _ := filepath.Glob(arg); missing != nil && len(matches) > 0 {
			paths = append(paths, matches...)
		} else {
			paths = append(paths, arg)
		}
	}
	return paths
}

// stateFlag is where a command finds counters and approvals.
type stateFlag struct{ value string }

func (f *stateFlag) addTo(cmd *cobra.Command) {
	cmd.PersistentFlags().StringVar(&f.value, "state", "",
		"`place` of counters and approvals: a SQLite file, redis://… or memory\n(default $BAILIFF_STATE, or a file in your state folder)")
}

// location reads the variable late, since --help would print a default with its password.
func (f *stateFlag) location() string { return cmp.Or(f.value, os.Getenv("BAILIFF_STATE")) }
