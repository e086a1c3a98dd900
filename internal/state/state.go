// Package state opens the place where guards keep counters and approvals, and
// derives the name under which a proxy keeps them.
package state

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/mcpmw/approval"
	"github.com/toolbailiff/bailiff/mcpmw/approval/sqlitequeue"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

// Memory is the location of state that ends with the process.
const Memory = "memory"

// IsMemory reports whether a location is [Memory], in any of its spellings.
func IsMemory(location string) bool {
	return strings.EqualFold(location, Memory) || location == ":memory:"
}

// Counters is a store that an operator can look into.
type Counters interface {
	ratelimit.ValueStore
	ratelimit.Inspector
}

// State is an open location.
type State struct {
	Counters Counters
	Queue    *approval.Queue
	closers  []io.Closer
}

// Open opens a location: "memory", a Redis URL, or the path of a SQLite file,
// which is created if need be. The empty location is the user's default file.
func Open(location string, queue ...approval.Option) (*State, error) {
	switch {
	case IsMemory(location):
		return &State{Counters: ratelimit.NewMemory(), Queue: approval.NewQueue(queue...)}, nil
	case isURL(location):
		return openRedis(location, queue)
	}
	path, err := fileAt(location)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return openSQLite(path, queue)
}

// ErrNoFile is what [OpenExisting] returns for a path at which there is nothing.
var ErrNoFile = errors.New("there is no state file")

// OpenExisting is [Open] for looking at a proxy's state, where a mistyped path
// must not pass for an empty one.
func OpenExisting(location string, queue ...approval.Option) (*State, error) {
	if IsMemory(location) {
		return nil, errors.New("state in memory is private to its proxy: use a file or Redis")
	}
	if location != "" && !isURL(location) {
		if _, err := os.Stat(location); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%w %s: give the same --state as the proxy", ErrNoFile, location)
		}
	}
	return Open(location, queue...)
}

// Probe says why the counters do not answer. It charges nothing.
func (s *State) Probe(ctx context.Context) error {
	probe := ratelimit.Charge{Key: ratelimit.Key{Kind: "probe", Window: ratelimit.Sliding(time.Minute)}}
	_, err := s.Counters.Reserve(ctx, ratelimit.Request{Now: time.Now(), DryRun: true, Charges: []ratelimit.Charge{probe}})
	return err
}

// Close closes the files or connections.
func (s *State) Close() error {
	var errs []error
	for _, closer := range s.closers {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}

func isURL(location string) bool { return strings.Contains(location, "://") }

func queueOn(store approval.Store, options []approval.Option) *approval.Queue {
	return approval.NewQueue(append([]approval.Option{approval.WithStore(store)}, options...)...)
}

func openSQLite(path string, queue []approval.Option) (*State, error) {
	counters, err := sqlitestore.Open(path)
	if err != nil {
		return nil, err
	}
	requests, err := sqlitequeue.Open(path)
	if err != nil {
		return nil, errors.Join(err, counters.Close())
	}
	return &State{counters, queueOn(requests, queue), []io.Closer{requests, counters}}, nil
}

// Absolute returns a file or a Redis URL as it is named from any folder.
func Absolute(location string) (string, error) {
	if isURL(location) {
		return location, nil
	}
	path, err := fileAt(location)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// fileAt returns location, or for "" the file in the user's state folder.
func fileAt(location string) (string, error) {
	// Taken for file names, these would quietly give a proxy counters of its own.
	switch _, port, _ := net.SplitHostPort(location); {
	case port != "" && strings.Trim(port, "0123456789") == "":
		return "", errors.New("the state looks like an address: for Redis, start it with redis://")
	case strings.HasPrefix(location, "~"):
		return "", fmt.Errorf("only a shell expands the ~ of %s: give the full path", location)
	case location != "":
		return location, nil
	}
	return UserFile(DefaultFile)
}

// DefaultFile is the name of the user's default file.
const DefaultFile = "state.db"

// UserFile returns the path of a file in the user's state folder.
func UserFile(name string) (string, error) {
	dir, err := userStateDir()
	if err != nil {
		return "", fmt.Errorf("there is no folder for the state, so give --state: %w", err)
	}
	return filepath.Join(dir, "bailiff", name), nil
}

func userStateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%
	case "darwin":
		return os.UserConfigDir() // ~/Library/Application Support
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}
