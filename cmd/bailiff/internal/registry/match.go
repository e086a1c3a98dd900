package registry

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/toolbailiff/bailiff/classify"
	"github.com/toolbailiff/bailiff/internal/display"
)

// OfCommand returns the publisher of the package that a command line runs, with
// these additions to its environment, each as NAME=value.
func (l *List) OfCommand(argv, env []string) *classify.Publisher {
	run, rest := packageOf(argv)
	switch {
	case run == pkg{}:
		return l.notListed("the command does not plainly run a published package")
	case slices.ContainsFunc(env, redirectsPackages.MatchString):
		return l.notListed("its environment takes packages from another source")
	case run == pkg{npm, "mcp-remote"} && len(rest) > 0: // only a bridge to the server
		return l.OfURL(rest[0])
	}
	var found []listing
	for _, item := range l.Servers {
		for _, p := range item.Server.Packages {
			if newPackage(p.RegistryType, p.Identifier) == run {
				found = append(found, item)
			}
		}
	}
	return l.publisher(found)
}

var redirectsPackages = regexp.MustCompile(`(?i)^(npm_config_\S*(registry|userconfig)|(uv|pip)_\w*(index|index_url|find_links))=`)

// OfURL returns the publisher of a remote server. Anyone can list any URL, so
// one counts only if it is under the domain of the namespace that lists it.
func (l *List) OfURL(address string) *classify.Publisher {
	u, err := url.Parse(address)
	if err != nil {
		return l.notListed("")
	}
	host := strings.ToLower(u.Host)
	if u.Scheme == "https" {
		host = strings.TrimSuffix(host, ":443")
	}
	endpoint := u.Scheme + "://" + host + strings.TrimRight(u.EscapedPath(), "/")

	var found []listing
	var note string
	for _, item := range l.Servers {
		for _, remote := range item.Server.Remotes {
			owns := strings.HasSuffix("."+strings.ToLower(u.Hostname()), "."+domainOf(item.namespace()))
			switch listed := withoutQuery(remote.URL); {
			case owns && fits(endpoint, listed):
				found = append(found, item)
			case listed == endpoint:
				note = fmt.Sprintf("%s lists this URL, but has not shown that the domain is its own", item.Server.Name)
			}
		}
	}
	if len(found) == 0 {
		return l.notListed(note)
	}
	return l.publisher(found)
}

func withoutQuery(address string) string {
	address, _, _ = strings.Cut(address, "?")
	return strings.TrimRight(address, "/")
}

var quotedVariable = regexp.MustCompile(`\\\{\w+\\\}`)

// fits compares an endpoint with a listed URL, in which {name} stands for a label or a segment.
func fits(endpoint, listed string) bool {
	matched, _ := regexp.MatchString("(?i)^"+quotedVariable.ReplaceAllString(regexp.QuoteMeta(listed), "[^/]+")+"$", endpoint)
	return matched
}

func (item listing) namespace() string {
	namespace, _, _ := strings.Cut(item.Server.Name, "/")
	return namespace
}

// domainOf turns com.example into example.com.
func domainOf(namespace string) string {
	labels := strings.Split(strings.ToLower(namespace), ".")
	slices.Reverse(labels)
	return strings.Join(labels, ".")
}

func (item listing) status() classify.PublisherStatus {
	return cmp.Or(classify.PublisherStatus(item.Meta.Official.Status), classify.PublisherUnknown)
}

// publisher reports one of the listings of a server, and mentions those under other names.
func (l *List) publisher(found []listing) *classify.Publisher {
	latest := map[string]listing{} // by name, in case the registry sent every version
	for _, item := range found {
		if !latest[item.Server.Name].Meta.Official.IsLatest {
			latest[item.Server.Name] = item
		}
	}
	if len(latest) == 0 {
		return l.notListed("")
	}
	// A publisher who renames a server retires the old name.
	order := []classify.PublisherStatus{classify.PublisherDeleted, classify.PublisherDeprecated, classify.PublisherActive}
	found = slices.SortedFunc(maps.Values(latest), func(a, b listing) int {
		return cmp.Or(slices.Index(order, b.status())-slices.Index(order, a.status()), strings.Compare(a.Server.Name, b.Server.Name))
	})
	var notes []string
	if message := found[0].Meta.Official.StatusMessage; message != "" {
		notes = append(notes, display.Truncate(message, 200))
	}
	for _, other := range found[1:min(len(found), 4)] {
		notes = append(notes, fmt.Sprintf("also listed as %s, %s", other.Server.Name, other.status()))
	}
	return &classify.Publisher{
		Status: found[0].status(), Namespace: found[0].namespace(), Name: found[0].Server.Name,
		Note: strings.Join(notes, "; "), AsOf: l.Fetched,
	}
}

func (l *List) notListed(note string) *classify.Publisher {
	return &classify.Publisher{Status: classify.PublisherNotListed, Note: note, AsOf: l.Fetched}
}
