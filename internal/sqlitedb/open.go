// Package sqlitedb opens the SQLite file that the counters and the approval
// queue share, and runs transactions on it that keep to a context.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"
)

const (
	applicationID = 0x426c6666 // "Blff"

	// fileVersion covers what all schemas share: the table that lists them.
	fileVersion = 1

	private = 0o600
)

var errForeign = errors.New("it is not a Bailiff state file")

// A Schema is one store's part of the file.
type Schema struct {
	Name    string
	Version int
	SQL     string // creates the tables
}

// Open opens the file at path, and creates it, its folder and the schemas'
// tables if need be. It makes the file private to its owner. A file that is
// corrupt, newer than a schema or another program's is refused unchanged. Once
// the file or its log has been deleted or replaced, every transaction fails.
func Open(path string, schemas ...Schema) (*DB, error) {
	db, err := open(path, schemas)
	switch code := errorCode(err); {
	case code&0xff == sqlite3.SQLITE_CORRUPT:
		err = corrupt(err.Error())
	case code&0xff == sqlite3.SQLITE_NOTADB:
		err = fmt.Errorf("%w, or its header is corrupt", errForeign)
	case code == sqlite3.SQLITE_IOERR_SHORT_READ:
		err = fmt.Errorf("%w: if it or its log was deleted while in use, first stop every process that used it", err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %q: %w", path, err)
	}
	return db, nil
}

func open(path string, schemas []Schema) (*DB, error) {
	if path == "" || path == ":memory:" {
		return nil, errors.New("the path of a file is needed")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := ensureFile(path); err != nil {
		return nil, err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil { // the log is beside the file, not the link
		return nil, err
	}
	err = inspect(path, "ro", schemas)
	if errorCode(err) == sqlite3.SQLITE_READONLY_ROLLBACK {
		// A crash has left a journal, which only a writer can play back.
		err = inspect(path, "rw", schemas)
	}
	if err != nil {
		return nil, err
	}
	for _, suffix := range suffixes {
		if err := os.Chmod(path+suffix, private); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}

	// Without temp_store, a savepoint copies pages to a temporary folder, which may not be writable.
	// Without fullfsync, a flush on macOS stops at the drive's cache.
	db, err := connect(path, "rw", "journal_mode(wal)", "synchronous(full)", "journal_size_limit(8388608)",
		"secure_delete(fast)", "temp_store(memory)", "fullfsync(on)")
	if err != nil {
		return nil, err
	}
	_, err = Write(context.Background(), db, func(tx *Tx) (_ bool, err error) {
		for _, schema := range schemas {
			if err := schema.install(tx); err != nil {
				return false, err
			}
		}
		db.files, err = findFiles(path)
		return true, err
	})
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

// ensureFile creates an empty private file, unless there is a file.
func ensureFile(path string) error {
	const smallestPage = 512
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file")
	case 0 < info.Size() && info.Size() < smallestPage:
		return fmt.Errorf("%w, or it has been cut short", errForeign)
	default:
		return nil
	}

	// Closing any descriptor of a file drops every POSIX lock that the process
	// holds on it, so the file gets its name only once ours is closed.
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".bailiff-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	if err := temp.Close(); err != nil {
		return err
	}
	if err := os.Link(temp.Name(), path); err == nil || errors.Is(err, fs.ErrExist) {
		return nil
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, private) // no hard links here
	if err != nil {
		return err
	}
	return file.Close()
}

func connect(path, mode string, pragmas ...string) (*DB, error) {
	uri := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: url.Values{"mode": {mode}, "_pragma": pragmas}.Encode(),
	}
	pool, err := sql.Open("sqlite", uri.String())
	if err != nil {
		return nil, err
	}
	db := &DB{pool: pool, turn: make(chan struct{}, 1), waiting: make(chan *job), tx: Tx{statements: map[string]*sql.Stmt{}}}
	if err := retryWhileLocked(context.Background(), func() (err error) {
		db.tx.conn, err = pool.Conn(context.Background())
		return err
	}); err != nil {
		pool.Close()
		return nil, err
	}
	return db, nil
}

// inspect reports why the file must not be written to, if so.
func inspect(path, mode string, schemas []Schema) error {
	db, err := connect(path, mode)
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = Read(context.Background(), db, func(tx *Tx) (bool, error) {
		for _, schema := range schemas {
			if _, err := schema.installed(tx); err != nil {
				return false, err
			}
		}
		var verdict string
		err := tx.Get("PRAGMA quick_check(1)", nil, &verdict)
		if err == nil && verdict != "ok" {
			err = corrupt(verdict)
		}
		return true, err
	})
	return err
}

func corrupt(detail string) error {
	return fmt.Errorf("it is corrupt (%s): restore it, or move it away to start from zero", strings.Join(strings.Fields(detail), " "))
}

// installed reports whether the file has the schema, and fails if it cannot.
func (s Schema) installed(tx *Tx) (bool, error) {
	var application, version, objects int
	err := tx.Get(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`, nil, &application, &version, &objects)
	switch {
	case err != nil || application == 0 && version == 0 && objects == 0:
		return false, err
	case application != applicationID:
		return false, errForeign
	case version != fileVersion:
		return false, wrongVersion("layout", version, fileVersion)
	}
	switch err := tx.Get("SELECT version FROM schemas WHERE name = ?", []any{s.Name}, &version); {
	case errors.Is(err, sql.ErrNoRows):
		return false, nil
	case err == nil && version != s.Version:
		return false, wrongVersion(s.Name+" schema", version, s.Version)
	default:
		return err == nil, err
	}
}

func wrongVersion(what string, found, known int) error {
	if found < known {
		return fmt.Errorf("its %s has version %d, and this build reads only version %d", what, found, known)
	}
	return fmt.Errorf("its %s has version %d, which is newer than this build's %d: upgrade Bailiff", what, found, known)
}

func (s Schema) install(tx *Tx) error {
	if installed, err := s.installed(tx); installed || err != nil {
		return err
	}
	if _, err := tx.conn.ExecContext(context.Background(), fmt.Sprintf(`
		PRAGMA application_id = %d;
		PRAGMA user_version = %d;
		CREATE TABLE IF NOT EXISTS schemas (name TEXT PRIMARY KEY, version INTEGER NOT NULL) STRICT, WITHOUT ROWID;
		%s`, applicationID, fileVersion, s.SQL)); err != nil {
		return err
	}
	_, err := tx.Exec("INSERT INTO schemas VALUES (?, ?)", s.Name, s.Version)
	return err
}
