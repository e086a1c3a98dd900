package grants

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/atomicfile"
)

// Add makes a grant with a new token and returns the token, which is stored
// nowhere. It creates the file if need be.
func (f *File) Add(grant Grant) (token string, err error) {
	if err := checkLabel(grant.Label); err != nil {
		return "", err
	}
	token = "bailiff_" + rand.Text()
	grant.TokenSHA256 = hash(token)
	err = f.edit(func(all []Grant) ([]Grant, error) {
		if indexOf(all, grant.Label) >= 0 {
			return nil, fmt.Errorf("%s already has a grant %q: revoke it first to change its token", f.path, grant.Label)
		}
		return append(all, grant), nil
	})
	if err != nil {
		return "", err
	}
	return token, nil
}

// Revoke removes a grant.
func (f *File) Revoke(label string) error {
	if _, err := f.List(); err != nil { // to edit, a missing file is an empty one
		return err
	}
	return f.edit(func(all []Grant) ([]Grant, error) {
		i := indexOf(all, label)
		if i < 0 {
			return nil, fmt.Errorf("%s has no grant %q", f.path, label)
		}
		return slices.Delete(all, i, i+1), nil
	})
}

func indexOf(all []Grant, label string) int {
	return slices.IndexFunc(all, func(g Grant) bool { return g.Label == label })
}

// edit rewrites the file under a lock, so that no edit undoes another.
func (f *File) edit(change func([]Grant) ([]Grant, error)) error {
	path := f.path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	lockFile, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	defer lockFile.Close()
	if err := lock(lockFile); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lockFile.Name(), err)
	}

	all, err := At(path).List()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if all, err = change(all); err != nil {
		return err
	}
	text, err := json.MarshalIndent(fileContent{Version: version, Grants: all}, "", "  ")
	if err != nil {
		return err
	}
	if _, err := parse(path, text); err != nil { // it would shut every client out
		return fmt.Errorf("nothing was changed, because with this edit %w", err)
	}
	return atomicfile.Write(path, append(text, '\n'))
}
