//go:build unix

package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// keepAccess lets a gateway that runs as another user read the new file as it did the old.
func keepAccess(file *os.File, old fs.FileInfo) error {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid)) // only root may give a file away
	}
	return file.Chmod(old.Mode().Perm())
}

// rename also syncs the folder, so that a power cut brings no revoked token back.
func rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		defer dir.Close()
		_ = dir.Sync() // not every file system can
	}
	return nil
}
