// Package grants keeps the file that says who may use a gateway.
package grants

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// ErrUnknownToken reports a token that no grant has.
var ErrUnknownToken = errors.New("no grant has this token")

// Grant is one caller of a gateway.
type Grant struct {
	// Label is the caller's name in policies, counters and audit records.
	Label string `json:"label"`
	// TokenSHA256 is the hash of its bearer token, in lower-case hexadecimal.
	// Tokens are long and random, so a fast hash keeps them safe.
	TokenSHA256 string `json:"token_sha256,omitempty"`
	// Policy is its own policy file, if any, relative to the grants file.
	Policy string `json:"policy,omitempty"`
	// Scopes and Claims are for a policy's conditions on the caller.
	Scopes []string       `json:"scopes,omitempty"`
	Claims map[string]any `json:"claims,omitempty"`
	// Upstreams names the servers that it may use. Nil means all of a gateway's.
	Upstreams []string `json:"upstreams,omitempty"`
	// Expires is when its token stops working. Zero means never.
	Expires time.Time `json:"expires,omitzero"`
	// Description is the operator's note.
	Description string `json:"description,omitempty"`
}

// HasExpired reports whether the grant's time is up.
func (g Grant) HasExpired(now time.Time) bool { return !g.Expires.IsZero() && !now.Before(g.Expires) }

// Reaches reports whether the grant may use the upstream of this name.
func (g Grant) Reaches(upstream string) bool {
	return g.Upstreams == nil || slices.Contains(g.Upstreams, upstream)
}

// File is a grants file. Every method answers from the file as it is at that
// moment, and fails while it is broken: an earlier version might hold a token
// that has since been revoked. It is safe for concurrent use.
type File struct {
	path string

	mu   sync.Mutex
	last *snapshot
}

// snapshot is one reading of the file.
type snapshot struct {
	info    fs.FileInfo
	settled bool // any later write must change info
	text    []byte

	grants []Grant
	byHash map[string]Grant
	err    error
}

// timestampGrain is the coarsest clock of any file system. Two writes this
// close together can leave the same modification time.
const timestampGrain = 2 * time.Second

// At returns the grants file at path, which need not exist yet.
func At(path string) *File { return &File{path: path} }

// List returns the grants in the file's order.
func (f *File) List() ([]Grant, error) {
	now, err := f.current()
	if err != nil {
		return nil, err
	}
	return slices.Clone(now.grants), nil
}

// Lookup returns a token's grant, expired or not, or [ErrUnknownToken].
func (f *File) Lookup(token string) (Grant, error) {
	now, err := f.current()
	if err != nil {
		return Grant{}, err
	}
	// The look-up's timing can tell of the hash, which tells nothing of a token.
	grant, ok := now.byHash[hash(token)]
	if !ok || token == "" {
		return Grant{}, ErrUnknownToken
	}
	return grant, nil
}

// PolicyFile returns the path of a grant's own policy.
func (f *File) PolicyFile(grant Grant) string {
	if filepath.IsAbs(grant.Policy) {
		return grant.Policy
	}
	return filepath.Join(filepath.Dir(f.path), filepath.FromSlash(grant.Policy))
}

func (f *File) current() (*snapshot, error) {
	f.mu.Lock()
	defer f.mu.Unlock()

	info, err := os.Stat(f.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the grants file: %w", err)
	}
	if last := f.last; last != nil && last.settled && unchanged(last.info, info) {
		return last, last.err
	}
	settled := time.Since(info.ModTime()) > timestampGrain
	text, err := os.ReadFile(f.path)
	if err != nil {
		return nil, err
	}
	if f.last == nil || !bytes.Equal(text, f.last.text) {
		f.last = newSnapshot(f.path, text)
	}
	f.last.info, f.last.settled = info, settled
	return f.last, f.last.err
}

func newSnapshot(path string, text []byte) *snapshot {
	s := &snapshot{text: text, byHash: map[string]Grant{}}
	s.grants, s.err = parse(path, text)
	for _, grant := range s.grants {
		s.byHash[grant.TokenSHA256] = grant
	}
	return s
}

func unchanged(a, b fs.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}
