package sqlitedb

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// surelyNames reports that path still names the file, or else leaves it to
// [os.Stat]. That would also ask for the file's times, after which Linux keeps
// them exactly, and the next commit takes a sixth longer to flush them.
func surelyNames(path string, file fs.FileInfo) bool {
	var now unix.Statx_t
	was, ok := file.Sys().(*syscall.Stat_t)
	return ok && unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO, &now) == nil &&
		now.Ino == was.Ino && unix.Mkdev(now.Dev_major, now.Dev_minor) == was.Dev
}
