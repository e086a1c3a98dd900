package gateway_test

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/gateway"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

func projectFile(t *testing.T, path ...string) string {
	text, err := os.ReadFile(filepath.Join(testenv.Root(t), filepath.Join(path...)))
	require.NoError(t, err)
	return string(text)
}

func TestFrozenSamplesInEveryEncoding(t *testing.T) {
	t.Setenv("BILLING_TOKEN", "from the environment")
	f := &fixture{T: t, dir: t.TempDir()}
	want := []gateway.Entry{{
		Upstream: gateway.Upstream{
			Name: "billing", Path: "/billing/mcp", URL: &url.URL{Scheme: "http", Host: "127.0.0.1:3000", Path: "/mcp"},
			Header:   http.Header{"Authorization": {"Bearer from the environment"}, "X-Tenant": {"acme"}},
			Audience: "https://mcp.example.com/billing/mcp", Scopes: []string{"billing"},
		},
		Policy: filepath.Join(f.dir, "policies", "billing.yaml"),
	}, {
		Upstream: gateway.Upstream{
			Name: "wiki", Path: "/docs", URL: &url.URL{Scheme: "https", Host: "wiki.example.com", Path: "/rpc", RawQuery: "space=1"}, Header: http.Header{},
		},
		Policy: filepath.Join(f.dir, "wiki.json"), Tools: filepath.Join(f.dir, "wiki-tools.json"), TrustAnnotations: true,
	}}
	for _, name := range []string{"gateway-v1.json", "gateway-v1.yaml"} {
		for encoding, text := range testenv.AsWindowsSaves(projectFile(t, "testdata", "formats", name)) {
			got, err := gateway.Load(f.write(name, text))
			require.NoError(t, err, encoding)
			assert.Equal(t, want, got, encoding)
		}
	}
}

func TestTheManualsExampleLoads(t *testing.T) {
	t.Setenv("BILLING_TOKEN", "from the environment")
	f := &fixture{T: t, dir: t.TempDir()}
	example := regexp.MustCompile("(?s)```text\n(version: 1\nupstreams:.*?)```").FindStringSubmatch(projectFile(t, "docs", "gateway.md"))
	require.NotNil(t, example)
	entries, err := gateway.Load(f.write("gateway.yaml", example[1]))
	require.NoError(t, err)
	assert.Len(t, entries, 2)
}

func TestFaultsInTheFile(t *testing.T) {
	const start, first = "version: 1\nupstreams:\n", "  a:\n    policy: p.json\n    url: http://localhost/mcp\n"
	f := &fixture{T: t, dir: t.TempDir()}
	for text, want := range map[string]string{
		"version: 2\nupstreams:\n" + first:                                        `:1:\d+: .*1`,
		"version: 1\nupstreams: {}":                                               `:2:12: .*1 to 256`,
		start + first + first:                                                     `:6:3: `,
		start + "  a: {url: 'http://localhost'}":                                  `:3:\d+: .*policy`,
		start + "  a: {policy: p, url: 'localhost/hush'}":                         `:3:23: "url" is not a URL`,
		start + "  a: {policy: p, url: 'http://u:hush@localhost'}":                `:3:23: .*"headers"`,
		start + "  a/b: {policy: p, url: 'http://localhost'}":                     `:3:3: .*name`,
		start + first + "    header: {}":                                          `:6:5: .*"headers"`,
		start + first + "    path: /a/":                                           `:6:\d+: .*no slash at its end`,
		start + first + "    path: /.well-known/x":                                `:6:\d+: .*a path such as`,
		start + first + "    headers: {X-Key: 'hush ${NO_SUCH}'}":                 `:6:15: \$\{NO_SUCH\} is not set`,
		start + first + `    headers: {X-Key: "hush\nX-Other: 1"}`:                `:6:15: .*line break`,
		start + first + "    headers: {X Key: hush}":                              `:6:15: .*name`,
		start + first + "    headers: {X-Key: hush, x-key: hush}":                 `:6:28: an earlier header`,
		start + first + "    oidc_scopes: [read write]":                           `:6:19: .*not one scope`,
		start + first + "  b: {policy: p, path: /a/mcp, url: 'http://localhost'}": `:6:3: "a" already has the path /a/mcp`,
	} {
		_, err := gateway.Load(f.write("gateway.yaml", text))
		if assert.Error(t, err, text) {
			assert.Regexp(t, `gateway\.yaml`+want, err.Error())
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}
