//go:build unix

package grants

import (
	"os"

	"golang.org/x/sys/unix"
)

// lock waits for the file's lock, which lasts until the file is closed.
func lock(file *os.File) error { return unix.Flock(int(file.Fd()), unix.LOCK_EX) }
