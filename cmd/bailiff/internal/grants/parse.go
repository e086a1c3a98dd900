package grants

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/display"
	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/shape"
)

const (
	version       = "1"
	maxLabelBytes = 200
)

type fileContent struct {
	Version string  `json:"version"`
	Grants  []Grant `json:"grants"`
}

//go:embed grants.schema.json
var schemaJSON []byte

var fileShape = sync.OnceValue(func() *shape.Shape { return shape.MustCompile(schemaJSON) })

func parse(path string, text []byte) ([]Grant, error) {
	root, faults := document.Parse(text)
	if root != nil {
		faults = append(faults, fileShape().Check(root)...)
	}
	var all []Grant
	if len(faults) == 0 {
		all, faults = readGrants(root.Get("grants").Items)
	}
	if len(faults) == 0 {
		return all, nil
	}
	document.Sort(faults)
	errs := []error{errors.New("the grants file has faults:")} //nolint:staticcheck,revive // a heading for the lines that follow
	for _, fault := range faults {
		errs = append(errs, fmt.Errorf("%s:%w", path, fault))
	}
	return nil, errors.Join(errs...)
}

// readGrants reads entries that fit the schema.
func readGrants(entries []*document.Node) (all []Grant, faults []document.Fault) {
	labels, hashes := map[string]bool{}, map[string]bool{}
	for _, entry := range entries {
		grant := readGrant(entry)
		if expires := entry.Get("expires"); expires != nil {
			at, err := ParseTime(expires.Text)
			if grant.Expires = at.UTC(); err != nil || at.IsZero() {
				faults = append(faults, document.Fault{Position: expires.Position, Message: `"expires" must be a time with its zone, such as 2030-01-31T18:00:00Z`})
			}
		}
		err := errors.Join(checkLabel(grant.Label), checkHash(grant.TokenSHA256))
		switch {
		case labels[grant.Label]:
			err = fmt.Errorf("an earlier grant has the label %q", grant.Label)
		case hashes[grant.TokenSHA256]:
			// Revoking one of the two would leave the token working.
			err = errors.New("an earlier grant has the same token")
		}
		if err != nil {
			faults = append(faults, document.Fault{Position: entry.Position, Message: err.Error()})
		}
		labels[grant.Label], hashes[grant.TokenSHA256] = true, true
		all = append(all, grant)
	}
	return all, faults
}

func readGrant(entry *document.Node) Grant {
	grant := Grant{Label: entry.Get("label").Text, TokenSHA256: document.Fold(entry.Get("token_sha256").Text)}
	if policy := entry.Get("policy"); policy != nil {
		grant.Policy = policy.Text
	}
	if description := entry.Get("description"); description != nil {
		grant.Description = description.Text
	}
	if scopes := entry.Get("scopes"); scopes != nil {
		for _, scope := range scopes.Items {
			grant.Scopes = append(grant.Scopes, scope.Text)
		}
	}
	for _, name := range document.ItemsOf(entry.Get("upstreams")) {
		grant.Upstreams = append(grant.Upstreams, name.Text)
	}
	if claims := entry.Get("claims"); claims != nil {
		grant.Claims, _ = claims.Value().(map[string]any)
	}
	return grant
}

// ParseTime reads a time of RFC 3339, which allows a space for the T.
func ParseTime(text string) (time.Time, error) {
	return time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
}

func checkLabel(label string) error {
	if label == "" || len(label) > maxLabelBytes || label != display.Line(strings.TrimSpace(label)) {
		return fmt.Errorf("a label needs 1 to %d bytes of visible text, with no space at either end", maxLabelBytes)
	}
	return nil
}

// checkHash never quotes the value, which may be a token put there by mistake.
func checkHash(sum string) error {
	if len(sum) != len(hash("")) || strings.Trim(sum, "0123456789abcdef") != "" {
		return errors.New(`"token_sha256" must be the token's SHA-256 hash, as 64 hexadecimal digits`)
	}
	return nil
}
