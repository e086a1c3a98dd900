package examples_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each program must print its output.txt, in which "…" stands for a word that
// differs from run to run.
func TestProgramsPrintWhatTheySay(t *testing.T) {
	programs, err := filepath.Glob("*/main.go")
	require.NoError(t, err)
	require.NotEmpty(t, programs)
	for _, program := range programs {
		dir := filepath.Dir(program)
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(filepath.Join(dir, "output.txt"))
			require.NoError(t, err)
			got, err := exec.CommandContext(t.Context(), "go", "run", "./"+dir).CombinedOutput()
			require.NoError(t, err, string(got))
			require.Regexp(t, "^"+strings.ReplaceAll(regexp.QuoteMeta(string(want)), "…", `\w+`)+"$", string(got))
		})
	}
}
