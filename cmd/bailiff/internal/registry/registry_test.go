package registry

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/classify"
)

func item(name, status, rest string) string {
	return fmt.Sprintf(`{"server": {"name": %q, "version": "1.0.0", %s}, "_meta": {"io.modelcontextprotocol.registry/official":
		{"status": %q, "isLatest": true}}}`, name, rest, status)
}

func packaged(kind, identifier string) string {
	return fmt.Sprintf(`"packages": [{"registryType": %q, "identifier": %q, "transport": {"type": "stdio"}}]`, kind, identifier)
}

func remote(url string) string {
	return fmt.Sprintf(`"remotes": [{"type": "streamable-http", "url": %q}]`, url)
}

var items = []string{
	item("com.example/notes", "active", packaged("npm", "@example/notes")),
	strings.Replace(item("com.example/notes", "deprecated", packaged("npm", "@example/notes")), "true", "false", 1),
	item("io.github.example/clock", "deprecated", packaged("pypi", "Clock_Server")),
	item("io.github.example/box", "deleted", packaged("oci", "docker.io/example/box:1.0")),
	item("com.example/sharp", "active", packaged("nuget", "Example.Sharp")),
	item("com.example/old", "deleted", packaged("npm", "moved")),
	item("com.example/new", "active", packaged("npm", "moved")),
	item("net.example/claim", "active", remote("https://mcp.example.com/mcp")),
	item("com.example/hosted", "active", remote("https://mcp.example.com/mcp/")),
	item("com.example/tenants", "active", remote("https://{tenant}.example.com/sse")),
	item("com.example/anywhere", "active", remote("https://{host}/any")),
	item("com.example/lookalike", "active", remote("https://notexample.com/mcp")),
}

func testList(t *testing.T) *List {
	var list List
	require.NoError(t, json.Unmarshal([]byte(`{"servers": [`+strings.Join(items, ",")+`]}`), &list))
	return &list
}

func summary(p *classify.Publisher) string { return strings.TrimSpace(p.Name + " " + string(p.Status)) }

func TestOfCommand(t *testing.T) {
	list := testList(t)
	for want, lines := range map[string][]string{
		"com.example/notes active": {
			"npx -y @example/notes /notes", `C:\node\npx.cmd @example/notes@^1.2`, "cmd /c npx --yes @example/notes@latest",
			"pnpm dlx @example/notes", "npx --package=@example/notes notes-server", "npm exec -- @example/notes",
		},
		"io.github.example/clock deprecated": {"/usr/bin/uvx clock-server", "uvx -p 3.12 clock.server[all]==1.0", "pipx run --spec clock-server clock"},
		"io.github.example/box deleted":      {"docker run -i --rm -e TOKEN -v /a:/b example/box", "podman run --env=A docker.io/example/box:2@sha256:ab"},
		"com.example/sharp active":           {"dnx example.sharp@1.0 --yes"},
		"com.example/hosted active":          {"npx -y mcp-remote https://mcp.example.com/mcp"},
		"not listed": {
			"", "npx", "npx -y", "npx -p", "cmd /c", "node @example/notes", "npx other @example/notes", "npx @example/notes-2", "npx clock-server",
			"npx @example/notes@npm:other", "npx @example/notes@user/repo", "npx moved@x.tgz", "npx --registry=https://example.net @example/notes",
			"npx -p @example/notes sh", "npx -p @example/notes /bin/sh", "npx -p other -p @example/notes notes", "uvx --from git+https://example.net/x clock-server",
			"docker run --entrypoint sh example/box", "docker run example.net/example/box", "docker run -e example/box other",
		},
	} {
		for _, line := range lines {
			assert.Equal(t, want, summary(list.OfCommand(strings.Fields(line), nil)), line)
		}
	}
	assert.Equal(t, "not listed", summary(list.OfCommand([]string{"npx", "moved"}, []string{"NPM_CONFIG_REGISTRY=https://example.net"})))
	assert.Equal(t,
		&classify.Publisher{Status: "active", Namespace: "com.example", Name: "com.example/new", Note: "also listed as com.example/old, deleted"},
		list.OfCommand([]string{"npx", "moved"}, []string{"TOKEN=x"}))
}

func TestAURLCountsOnlyUnderTheNamespacesDomain(t *testing.T) {
	list := testList(t)
	for url, want := range map[string]string{
		"https://me:pw@MCP.example.com:443/mcp?key=1": "com.example/hosted active",
		"https://shop.example.com/sse":                "com.example/tenants active",
		"https://example.com/any":                     "com.example/anywhere active",
		"https://example.net/any":                     "not listed",
		"https://example.com.example.net/any":         "not listed",
		"https://notexample.com/mcp":                  "not listed",
		"https://mcp.example.com/other":               "not listed",
		"http://mcp.example.com/mcp":                  "not listed",
		"%":                                           "not listed",
	} {
		assert.Equal(t, want, summary(list.OfURL(url)), url)
	}
	assert.Contains(t, list.OfURL("https://notexample.com/mcp").Note, "com.example/lookalike lists this URL, but")
}

func mockAt(t *testing.T, handler http.HandlerFunc) *Registry {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	r, err := At(server.URL + "/")
	require.NoError(t, err)
	return r
}

func TestLoadPagesAndCaches(t *testing.T) {
	asked, broken := make(chan string, 100), make(chan bool, 1)
	r := mockAt(t, func(w http.ResponseWriter, request *http.Request) {
		asked <- request.URL.RequestURI()
		switch {
		case !request.URL.Query().Has("cursor"):
			fmt.Fprintf(w, `{"servers": [%s], "metadata": {"count": 1, "nextCursor": "com.example/notes:1+a"}}`, items[0])
		case len(broken) > 0:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			fmt.Fprintf(w, `{"servers": [%s], "metadata": {"count": 1}}`, items[2])
		}
	})
	cache, start := filepath.Join(t.TempDir(), "cache"), time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC)
	load := func(after time.Duration) (*List, error) {
		return r.Load(t.Context(), cache, start.Add(after), func(int) {})
	}

	first, err := load(0)
	require.NoError(t, err)
	assert.Len(t, first.Servers, 2)
	assert.Equal(t, "/v0.1/servers?include_deleted=true&limit=100&version=latest", <-asked)
	assert.Equal(t, "/v0.1/servers?cursor=com.example%2Fnotes%3A1%2Ba&include_deleted=true&limit=100&version=latest", <-asked)

	list, err := load(freshFor - time.Second)
	require.NoError(t, err)
	assert.Equal(t, first, list)
	assert.Empty(t, asked)

	broken <- true
	list, err = load(freshFor)
	require.ErrorContains(t, err, "HTTP 503")
	assert.Equal(t, first, list, "the old list, and not the first page of the new one")

	<-broken
	files, err := filepath.Glob(filepath.Join(cache, "*"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(files[0], []byte(`{"fetched":`), 0o600))
	list, err = load(time.Hour)
	require.NoError(t, err)
	assert.Equal(t, start.Add(time.Hour), list.Fetched)
}

func TestABadRegistryGivesNoList(t *testing.T) {
	for reply, want := range map[string]string{
		"<html>":         "not a list of servers",
		`{"error": "x"}`: "not a list of servers",
		`{"servers": [], "metadata": {"nextCursor": "a"}}`: "circle",
		strings.Repeat(" ", maxPageBytes+1):                "larger than 8 MiB",
	} {
		r := mockAt(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) })
		list, err := r.Load(t.Context(), t.TempDir(), time.Now(), func(int) {})
		assert.ErrorContains(t, err, want)
		assert.Nil(t, list)
	}
}

func TestAt(t *testing.T) {
	for _, address := range []string{Official, Official + "/v0.1/", Official + "/v0.1/servers"} {
		r, err := At(address)
		require.NoError(t, err)
		assert.Equal(t, "https://registry.modelcontextprotocol.io/v0.1/servers", r.endpoint.String())
	}
	_, err := At("ftp://me:hunter2@example.com")
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "hunter2")
}
