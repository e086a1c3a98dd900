package grants

import (
	"os"

	"golang.org/x/sys/windows"
)

// lock waits for the file's lock, which lasts until the file is closed.
func lock(file *os.File) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, new(windows.Overlapped))
}
