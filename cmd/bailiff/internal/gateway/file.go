package gateway

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/toolbailiff/bailiff/internal/document"
	"github.com/toolbailiff/bailiff/internal/document/shape"
	"github.com/toolbailiff/bailiff/internal/policyfile"
)

const maxUpstreams = 256

//go:embed file.schema.json
var schemaJSON []byte

var (
	fileShape = sync.OnceValue(func() *shape.Shape { return shape.MustCompile(schemaJSON) })

	upstreamName = regexp.MustCompile(`^\w[\w.-]{0,63}$`)
	headerName   = regexp.MustCompile(`^[\w-]+$`)
	variable     = regexp.MustCompile(`\$\{\w+\}`)
)

// An Entry is an upstream as it is configured: with no guard yet, but what it takes to make one.
type Entry struct {
	Upstream
	Policy, Tools    string // paths of files; Tools may be ""
	TrustAnnotations bool
}

// Load reads a configuration file: YAML if its name says so, and otherwise JSON.
func Load(path string) ([]Entry, error) {
	root, faults, err := policyfile.ReadChecked(path, fileShape())
	if err != nil {
		return nil, err
	}
	file := fileReader{dir: filepath.Dir(path), faults: faults}
	if len(faults) == 0 {
		if entries := file.entries(root.Get("upstreams")); len(file.faults) == 0 {
			return entries, nil
		}
	}
	document.Sort(file.faults)
	for _, fault := range file.faults {
		err = errors.Join(err, fmt.Errorf("%s:%w", path, fault))
	}
	return nil, err
}

// A fileReader reads a file that fits the schema.
type fileReader struct {
	dir    string
	faults []document.Fault
}

// check records err, if there is one, as a fault.
func (f *fileReader) check(at document.Position, err error) {
	if err != nil {
		f.faults = append(f.faults, document.Fault{Position: at, Message: err.Error()})
	}
}

func (f *fileReader) entries(upstreams *document.Node) (entries []Entry) {
	if n := len(upstreams.Members); n == 0 || n > maxUpstreams {
		f.check(upstreams.Position, fmt.Errorf("a gateway needs 1 to %d upstreams", maxUpstreams))
		return nil
	}
	owners := map[string]string{} // by path
	for _, member := range upstreams.Members {
		if !upstreamName.MatchString(member.Name) {
			f.check(member.Position, errors.New("an upstream's name is 1 to 64 letters, digits or underscores, with dots or dashes after the first"))
		}
		entry := f.entry(member.Name, member.Value)
		if owner, taken := owners[entry.Path]; taken {
			f.check(member.Position, fmt.Errorf("%s already has the path %s", document.Quote(owner), entry.Path))
		}
		owners[entry.Path] = entry.Name
		entries = append(entries, entry)
	}
	return entries
}

func (f *fileReader) entry(name string, node *document.Node) Entry {
	text := func(field string) string { return document.TextOf(node.Get(field)) }
	entry := Entry{
		Upstream: Upstream{Name: name, Path: cmp.Or(text("path"), "/"+name+Path), Header: http.Header{}, Audience: text("oidc_audience")},
		Policy:   f.beside(text("policy")), Tools: f.beside(text("tools")), TrustAnnotations: text("trust_annotations") == "true",
	}
	var err error
	entry.URL, err = ParseURL(text("url"), `"url"`, `"headers"`)
	f.check(node.Get("url").Position, err)
	if headers := node.Get("headers"); headers != nil {
		for _, header := range headers.Members {
			if entry.Header.Get(header.Name) != "" {
				f.check(header.Position, errors.New("an earlier header has this name"))
			}
			f.check(header.Position, AddHeader(entry.Header, header.Name, header.Value.Text))
		}
	}
	for _, scope := range document.ItemsOf(node.Get("oidc_scopes")) {
		f.check(scope.Position, CheckScope(scope.Text))
		entry.Scopes = append(entry.Scopes, scope.Text)
	}
	return entry
}

// beside resolves a path that is relative to the configuration file.
func (f *fileReader) beside(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, filepath.FromSlash(path))
}

// ParseURL reads an upstream's URL. Its errors name the settings for the URL
// and for headers, and never quote the URL, which may hold a secret.
func ParseURL(text, setting, headerSetting string) (*url.URL, error) {
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Scheme != "http" && u.Scheme != "https", u.Host == "":
		return nil, fmt.Errorf("%s is not a URL such as http://127.0.0.1:3000/mcp", setting)
	case u.User != nil:
		return nil, fmt.Errorf("%s holds a user name: give credentials with %s", setting, headerSetting)
	}
	return u, nil
}

// AddHeader adds a header for an upstream. It fills in ${NAME} from the
// environment, which keeps a secret out of files and command lines.
func AddHeader(header http.Header, name, value string) (err error) {
	value = variable.ReplaceAllStringFunc(value, func(reference string) string {
		filled := strings.TrimSpace(os.Getenv(strings.Trim(reference, "${}")))
		if filled == "" {
			err = fmt.Errorf("%s is not set", reference)
		}
		return filled
	})
	switch {
	case !headerName.MatchString(name):
		return errors.New("a header's name is letters, digits, dashes and underscores")
	case strings.ContainsFunc(value, func(c rune) bool { return c != '\t' && c <= unicode.MaxASCII && unicode.IsControl(c) }):
		return fmt.Errorf("the value of %s holds a line break or another control character", name)
	}
	header.Add(name, value)
	return err
}
