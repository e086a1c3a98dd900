// Package registry tells who published a server, from the MCP Registry. It
// reads the whole list and matches here, so the registry learns nothing of the
// servers that are asked about.
package registry

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/atomicfile"
)

// Official is the address of the official MCP Registry.
const Official = "https://registry.modelcontextprotocol.io"

const (
	listPath = "/v0.1/servers"
	freshFor = 24 * time.Hour

	// Bounds on what a registry may send.
	maxPages     = 5000
	maxPageBytes = 8 << 20
	maxListBytes = 512 << 20
	pageTimeout  = time.Minute
)

// A List is what a registry listed at one time. Its JSON is the cache's.
type List struct {
	Fetched time.Time `json:"fetched"`
	Servers []listing `json:"servers"`
}

// A listing is one item of the registry's list, with only what is matched or reported.
type listing struct {
	Server struct {
		Name     string `json:"name"`
		Packages []struct {
			RegistryType string `json:"registryType"`
			Identifier   string `json:"identifier"`
		} `json:"packages,omitempty"`
		Remotes []struct {
			URL string `json:"url"`
		} `json:"remotes,omitempty"`
	} `json:"server"`
	Meta struct {
		Official struct {
			Status        string `json:"status"`
			StatusMessage string `json:"statusMessage,omitempty"`
			IsLatest      bool   `json:"isLatest"`
		} `json:"io.modelcontextprotocol.registry/official"`
	} `json:"_meta"`
}

// A Registry is where a list comes from.
type Registry struct{ endpoint *url.URL }

// At returns the registry at a base URL. It contacts nobody.
func At(address string) (*Registry, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, errors.New("the registry's URL must start with http:// or https:// and name a host")
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(strings.TrimRight(u.Path, "/"), listPath), "/v0.1") + listPath
	return &Registry{u}, nil
}

// Host names the registry, without any credential in its URL.
func (r *Registry) Host() string { return r.endpoint.Host }

// Load returns the list: from the cache in a folder if that is under a day old,
// and otherwise from the registry, calling progress before each page. With an
// error it may still return a list, either an older one or one that it could
// not cache.
func (r *Registry) Load(ctx context.Context, cacheFolder string, now time.Time, progress func(page int)) (*List, error) {
	sum := sha256.Sum256([]byte(r.endpoint.String()))
	path := filepath.Join(cacheFolder, fmt.Sprintf("registry-%x.json", sum[:8]))
	cached := readCache(path)
	if cached != nil && !cached.Fetched.After(now) && now.Sub(cached.Fetched) < freshFor {
		return cached, nil
	}
	servers, err := r.fetch(ctx, progress)
	if err != nil {
		return cached, fmt.Errorf("cannot read the registry at %s: %w", r.Host(), err)
	}
	list := &List{now.UTC().Truncate(time.Second), servers}
	data, err := json.Marshal(list)
	if err := cmp.Or(err, os.MkdirAll(cacheFolder, 0o700), atomicfile.Write(path, data)); err != nil {
		return list, fmt.Errorf("cannot cache the registry's list: %w", err)
	}
	return list, nil
}

// readCache returns nil if the cache is missing or damaged.
func readCache(path string) *List {
	var list List
	if data, err := os.ReadFile(path); err != nil || json.Unmarshal(data, &list) != nil || list.Servers == nil {
		return nil
	}
	return &list
}

type page struct {
	Servers  []listing `json:"servers"`
	Metadata struct {
		NextCursor string `json:"nextCursor"`
	} `json:"metadata"`
}

// fetch returns the whole list or none: a part would pass servers off as not listed.
func (r *Registry) fetch(ctx context.Context, progress func(page int)) ([]listing, error) {
	servers, cursor, seen, room := []listing{}, "", map[string]bool{}, maxListBytes
	for number := range maxPages {
		progress(number + 1)
		data, err := r.get(ctx, cursor)
		if err != nil {
			return nil, err
		}
		var p page
		if json.Unmarshal(data, &p) != nil || p.Servers == nil {
			return nil, errors.New("its reply is not a list of servers")
		}
		servers, cursor, room = append(servers, p.Servers...), p.Metadata.NextCursor, room-len(data)
		switch {
		case room < 0:
			return nil, fmt.Errorf("its list is larger than %d MiB", maxListBytes>>20)
		case cursor == "":
			return servers, nil
		case seen[cursor]:
			return nil, errors.New("its list goes round in a circle")
		}
		seen[cursor] = true
	}
	return nil, fmt.Errorf("its list has more than %d pages", maxPages)
}

func (r *Registry) get(ctx context.Context, cursor string) ([]byte, error) {
	address, query := *r.endpoint, r.endpoint.Query()
	query.Set("limit", "100")
	query.Set("version", "latest")
	query.Set("include_deleted", "true")
	if cursor != "" {
		query.Set("cursor", cursor)
	}
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	client := http.Client{Timeout: pageTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the URL, which may hold a key
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with HTTP %d", response.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxPageBytes+1))
	if len(data) > maxPageBytes {
		return nil, fmt.Errorf("a page is larger than %d MiB", maxPageBytes>>20)
	}
	return data, err
}
