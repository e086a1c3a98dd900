package sqlitedb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// suffixes name the database, its write-ahead log and the log's index.
var suffixes = [...]string{"", "-wal", "-shm"}

// files are those that a connection has open. It goes on using them when they
// lose their names, and then shares nothing with a process that starts later.
type files struct {
	path string
	open [len(suffixes)]fs.FileInfo
}

type fileState int

const (
	inPlace fileState = iota
	deleted
	replaced
)

func findFiles(path string) (f *files, err error) {
	f = &files{path: path}
	for i, suffix := range suffixes {
		if f.open[i], err = os.Stat(path + suffix); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *files) states() (states [len(suffixes)]fileState, err error) {
	for i, suffix := range suffixes {
		if surelyNames(f.path+suffix, f.open[i]) {
			continue
		}
		switch info, err := os.Stat(f.path + suffix); {
		case errors.Is(err, fs.ErrNotExist):
			states[i] = deleted
		case err != nil:
			return states, err
		case !os.SameFile(info, f.open[i]):
			states[i] = replaced
		}
	}
	return states, nil
}

// checkFiles closes the connection for good if one of its files has lost its
// name. Opening what is there now would hand out fresh quota unasked.
func (db *DB) checkFiles() error {
	if db.closed != nil || db.files == nil {
		return db.closed
	}
	states, err := db.files.states()
	for i, state := range states {
		if state != inPlace {
			db.leave(states[0], states[1], states[2])
			db.closed = fmt.Errorf("%q was deleted, moved or replaced while in use: restart every process that uses it", db.files.path+suffixes[i])
			return db.closed
		}
	}
	return err
}

// leave closes a connection whose files have changed. It saves what only a
// deleted log holds, and writes nothing where another process has begun anew.
func (db *DB) leave(database, log, index fileState) {
	switch {
	case database != inPlace: // SQLite notices this by itself
	case log == replaced || index == replaced:
		// The last connection to close copies its log into the database, unless it is read-only.
		if last, err := connect(db.files.path, "ro"); err == nil {
			defer last.Close()
			_, _ = Read(context.Background(), last, func(tx *Tx) (int64, error) { return tx.Exec("PRAGMA user_version") })
		}
	default:
		_, _ = db.tx.Exec("PRAGMA wal_checkpoint(TRUNCATE)")
	}
	_ = db.disconnect()
}
