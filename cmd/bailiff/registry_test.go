package main

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/classify"
)

// emptyHome points every folder of the user's at a new one, and works in it.
func emptyHome(t *testing.T) string {
	home := t.TempDir()
	for _, name := range []string{"HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"} {
		t.Setenv(name, home)
	}
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME"} {
		t.Setenv(name, "")
	}
	t.Chdir(home)
	return home
}

// mockRegistry lists one server, and returns its address and all that it is sent.
func mockRegistry(t *testing.T, server, status string) (string, *transcript) {
	sent := &transcript{}
	return scanAddress(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := httputil.DumpRequest(r, true)
		fmt.Fprintf(sent, "%s", request)
		fmt.Fprintf(w, `{"servers": [{"server": %s, "_meta": {"io.modelcontextprotocol.registry/official":
			{"status": %q, "statusMessage": "Moved.\u001b[2J"}}}], "metadata": {"count": 1}}`, server, status)
	})), sent
}

func TestScanNamesThePublisher(t *testing.T) {
	emptyHome(t)
	url := scanAddress(t, mcp.NewStreamableHTTPHandler(newScannedShop().get, nil)) + "/shop"
	registry, sent := mockRegistry(t, `{"name": "1.0.0.127/shop", "remotes": [{"url": "`+url+`"}]}`, "deprecated")

	assert.Nil(t, scanJSON(t, 0, "--url", url).Record.Publisher)
	assert.Regexp(t, `Publisher +1.0.0.127 \(verified\), as 1.0.0.127/shop: deprecated on [\d-]+; Moved.\\x1b`, succeed(t, "scan", "--registry", registry, "--url", url))
	assert.Equal(t, "1.0.0.127", scanJSON(t, 0, "--url", url, "--registry="+registry).Record.Publisher.Namespace)
	assert.Equal(t, classify.PublisherNotListed, scanJSON(t, 0, "--registry", registry, "--", os.Args[0], asServer, "https://example.com").Record.Publisher.Status)
	assert.Equal(t, 1, strings.Count(sent.String(), "GET "), "the list is cached")
	assert.NotContains(t, sent.String(), "shop")

	got := bailiff(t, "scan", "--url", url, "--registry", scanAddress(t, http.NotFoundHandler()))
	require.Equal(t, 0, got.status)
	assert.Contains(t, got.stderr, "HTTP 404")
	assert.Regexp(t, "Publisher +unknown", got.stdout)
}

func TestTheRegistryIsTheOfficialOneUnlessNamed(t *testing.T) {
	for line, want := range map[string]string{
		"a.json":                                 "",
		"--registry a.json":                      "https://registry.modelcontextprotocol.io",
		"--registry http://127.0.0.1:1/x a.json": "http://127.0.0.1:1/x",
	} {
		var f registryFlag
		cmd := &cobra.Command{}
		f.addTo(cmd)
		require.NoError(t, cmd.ParseFlags(strings.Fields(line)))
		rest, err := f.parse(cmd, cmd.Flags().Args())
		require.NoError(t, err)
		assert.Equal(t, want, f.address)
		assert.Equal(t, []string{"a.json"}, rest)
	}
}
