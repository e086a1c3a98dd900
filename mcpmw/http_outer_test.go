package mcpmw_test

import (
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A plainWriter is the writer of middleware that knows nothing of flushing.
type plainWriter struct {
	http.ResponseWriter
	body io.Writer
}

func (w plainWriter) Write(p []byte) (int, error) { return w.body.Write(p) }

func TestHTTPWorksInsideMiddlewareThatCompresses(t *testing.T) {
	list := wireResult(1, `{"tools":`+wireTools+`}`)
	for name, c := range map[string]struct {
		server        http.Handler
		request, want string
	}{
		"a result":  {wireReplying(wireResult(1, wireSuccess)), wireCall(1, "echo"), wireResult(1, wireSuccess)},
		"a refusal": {http.NotFoundHandler(), wireCall(1, "wipe"), "Policy violation"},
		"a list":    {wireReplying(list), wireRequest(1, "tools/list", "{}"), wireFiltered},
		"a stream":  {wireReplying("data: "+list+"\n\n", "Content-Type", "text/event-stream"), wireRequest(1, "tools/list", "{}"), wireFiltered},
	} {
		t.Run(name, func(t *testing.T) {
			guarded := newWireGuard(t).HTTP(c.server)
			front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Content-Encoding", "gzip")
				compressor := gzip.NewWriter(w)
				defer compressor.Close()
				guarded.ServeHTTP(plainWriter{w, compressor}, r)
			}))
			defer front.Close()

			response, err := front.Client().Post(front.URL, "application/json", strings.NewReader(c.request))
			require.NoError(t, err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			assert.True(t, response.Uncompressed)
			assert.Contains(t, string(body), c.want)
		})
	}
}
