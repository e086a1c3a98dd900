package grants

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// lock waits for the file's lock, which lasts until the file is closed.
func lock(file *os.File) error {
	return windows.LockFileEx(windows.Handle(file.Fd()), windows.LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, new(windows.Overlapped))
}

// keepAccess has nothing to do: a new file takes its folder's permissions.
func keepAccess(*os.File, fs.FileInfo) error { return nil }

// rename tries for a while, since it fails whenever a gateway is reading the file.
func rename(from, to string) (err error) {
	for range 100 {
		if err = os.Rename(from, to); err == nil {
			return nil
		}
		time.Sleep(20 * time.Millisecond)
	}
	return err
}
