// Package atomicfile replaces a file in one step.
package atomicfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write writes a file so that readers see the old text or the new, never a part.
// The file keeps its owner and permissions. A new one is private.
func Write(path string, text []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())

	_, err = temp.Write(text)
	if old, statErr := os.Stat(path); statErr == nil {
		err = errors.Join(err, keepAccess(temp, old))
	}
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return rename(temp.Name(), path)
}
