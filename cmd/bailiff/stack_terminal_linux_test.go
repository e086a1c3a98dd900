package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// openTerminal returns a terminal at which a person has typed, and a function
// that closes it and returns what the person saw.
func openTerminal(t *testing.T, typed string) (terminal *os.File, seen func() string) {
	person, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	t.Cleanup(func() { person.Close() })
	require.NoError(t, unix.IoctlSetPointerInt(int(person.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(person.Fd()), unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	_, err = person.WriteString(typed)
	require.NoError(t, err)

	screen := make(chan []byte, 1)
	go func() {
		text, _ := io.ReadAll(person) // It ends with an error when the terminal is closed.
		screen <- text
	}()
	return terminal, func() string {
		terminal.Close()
		return string(<-screen)
	}
}

func TestAPersonCanSeeWhatAMaskHides(t *testing.T) {
	configure(t, emptyHome(t), "a.json", `{"mcpServers": {"mail": {"command": SELF, "args": ["as-mailer", "--token", "$(touch \u001b[2Jx)"], ENV}}}`)
	stack := func(typed string, log io.Writer) (status int, screen, report string) {
		terminal, seen := openTerminal(t, typed)
		if log == nil {
			log = terminal
		}
		var stdout strings.Builder
		status = run(t.Context(), []string{"stack", "a.json"}, terminal, &stdout, log)
		return status, seen(), stdout.String()
	}

	status, screen, _ := stack("\n", nil)
	assert.Equal(t, 2, status)
	assert.Contains(t, screen, "--token ***")
	assert.NotContains(t, screen, "touch")
	assert.NotContains(t, screen, stackSecret)

	status, screen, _ = stack("show\nn\n", nil)
	assert.Equal(t, 2, status)
	assert.Contains(t, screen, `"--token" "$(touch \x1b[2Jx)"`)
	assert.Contains(t, screen, "SETTING="+stackSecret)
	assert.NoFileExists(t, "diary", "nothing was started")

	var log strings.Builder
	status, screen, report := stack("show\ny\n", &log)
	assert.Equal(t, 0, status)
	assert.Contains(t, log.String(), "read it in that file")
	assert.NotContains(t, screen+report+log.String(), stackSecret)
	assert.FileExists(t, "diary")
}
