package atomicfile

import (
	"io/fs"
	"os"
	"time"
)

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
