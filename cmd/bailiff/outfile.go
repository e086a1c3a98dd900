package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// checkOutput says why a file cannot be written, so that a command can object
// before it does any work. Not even force lets it replace one of the inputs.
func checkOutput(path string, force bool, inputs ...string) error {
	if path == "-" {
		return errors.New("an output needs a file's name, not -")
	}
	for _, input := range inputs {
		if input != "" && sameFile(path, input) {
			return fmt.Errorf("%s is an input of this command, so it cannot be an output", path)
		}
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("cannot write %s: it is a folder", path)
	}
	if _, err := os.Lstat(path); err == nil && !force {
		return fmt.Errorf("%s exists; use --force to overwrite it", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func writeOutput(path string, content []byte, force bool) error {
	mode := os.O_EXCL
	if force {
		mode = os.O_TRUNC
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

// sameFile reports whether two paths name one file, which need not exist yet.
func sameFile(a, b string) bool {
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}
