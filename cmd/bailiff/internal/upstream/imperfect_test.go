package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// An imperfect is an HTTP server that reads only integer ids, and has the faults that its fields give it.
type imperfect struct {
	capabilities string
	pages        map[string]string // results by the JSON of their cursor; any other gets an error
	errorStatus  int
	frame        string // a format for a response
}

func (s imperfect) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		ID     *int
		Method string
		Params struct{ Cursor json.RawMessage }
	}
	if json.NewDecoder(r.Body).Decode(&request) != nil || request.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	status, member := http.StatusOK, `"result":`+s.pages[string(request.Params.Cursor)]
	if request.Method == "initialize" {
		member = `"result":{"protocolVersion":"2025-03-26","capabilities":` + cmp.Or(s.capabilities, `{"tools":{}}`) + `}`
	} else if member == `"result":` {
		status, member = cmp.Or(s.errorStatus, status), `"error":{"code":-32601,"message":"not here"}`
	}
	w.Header().Set("Content-Type", "application/json")
	if strings.Contains(s.frame, "data:") {
		w.Header().Set("Content-Type", "text/event-stream")
	}
	w.WriteHeader(status)
	fmt.Fprintf(w, cmp.Or(s.frame, "%s"), fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,%s}`, *request.ID, member))
}

func namesAt(t *testing.T, handler http.Handler) (string, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	listing, err := FromURL(ctx, server.URL, nil, "")
	var names []string
	for _, tool := range listing.Tools {
		names = append(names, tool.Name())
	}
	return strings.Join(names, " "), err
}

func TestImperfectServers(t *testing.T) {
	const a, aAndMore, b = `{"tools":[{"name":"a"}]}`, `{"tools":[{"name":"a"}],"nextCursor":""}`, `{"tools":[{"name":"b"}]}`
	one := map[string]string{"": a}
	for name, c := range map[string]struct {
		server         imperfect
		tools, failure string
	}{
		"a byte-order mark":        {server: imperfect{pages: one, frame: "\ufeff%s"}, tools: "a"},
		"marks in a stream":        {server: imperfect{pages: one, frame: "\ufeffdata: \ufeff%s\n\n"}, tools: "a"},
		"keep-alives":              {server: imperfect{pages: one, frame: ": hi\n\ndata:\n\ndata: ping\n\ndata: {\"alive\":true}\n\ndata: %s\n\n"}, tools: "a"},
		"an event of another type": {server: imperfect{pages: one, frame: "event: log\ndata: {\"id\":2,\"result\":{\"tools\":[]}}\n\ndata: %s\n\n"}, tools: "a"},
		"an unfinished event":      {server: imperfect{pages: one, frame: "data: %s"}, tools: "a"},
		"a batch":                  {server: imperfect{pages: one, frame: "[%s]"}, tools: "a"},
		"two results":              {server: imperfect{pages: map[string]string{"": a + `,"result":` + b}}, failure: "repeated"},

		"an empty cursor with more behind it": {server: imperfect{pages: map[string]string{"": aAndMore, `""`: b}}, tools: "a b"},
		"an empty cursor that starts again":   {server: imperfect{pages: map[string]string{"": aAndMore, `""`: aAndMore}}, tools: "a"},
		"an empty cursor that is refused":     {server: imperfect{pages: map[string]string{"": aAndMore}, errorStatus: 400}, tools: "a"},
		"another cursor that is refused":      {server: imperfect{pages: map[string]string{"": `{"tools":[],"nextCursor":"2"}`}}, failure: "not here"},

		"no tools capability":           {server: imperfect{capabilities: `{"prompts":{}}`}},
		"no capability, and a 404":      {server: imperfect{capabilities: `{}`, errorStatus: 404}},
		"no capability, and a 403":      {server: imperfect{capabilities: `{}`, errorStatus: 403}, failure: "demands authentication"},
		"no capability, and yet tools":  {server: imperfect{capabilities: `{}`, pages: one}, tools: "a"},
		"the capability, and a refusal": {failure: "not here"},
	} {
		t.Run(name, func(t *testing.T) {
			tools, err := namesAt(t, c.server)
			if c.failure != "" {
				require.ErrorContains(t, err, c.failure)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.tools, tools)
		})
	}
}

func TestTheOldTransportPostsToNoOtherOrigin(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request went to another origin") }))
	defer elsewhere.Close()
	asked := false
	_, err := namesAt(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		asked = true
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "event: endpoint\ndata: "+elsewhere.URL+"\n\n")
	}))
	require.Error(t, err)
	assert.True(t, asked)
}
