package mcpmw_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

func wireCompressed(t *testing.T, coding, text string) string {
	var buffer bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&buffer)
	if coding == "deflate" {
		w = zlib.NewWriter(&buffer)
	}
	_, err := io.WriteString(w, text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return buffer.String()
}

func TestHTTPFiltersAListInEveryForm(t *testing.T) {
	list, filtered := wireResult(1, `{"tools":`+wireTools+`}`), wireResult(1, wireFiltered)
	const events, withheld = "text/event-stream", `"id":1,"error"`
	for name, c := range map[string]struct{ media, coding, body, want string }{
		"plain":                {body: list, want: filtered},
		"mislabelled":          {media: "text/plain", body: list, want: filtered},
		"in a batch":           {body: "[" + wireChanged + "," + list + "]", want: "[" + wireChanged + "," + filtered + "]"},
		"under another id":     {body: wireResult(1.9, `{"tools":`+wireTools+`}`), want: wireResult(1.9, wireFiltered)},
		"deflated":             {coding: "deflate", body: wireCompressed(t, "deflate", list), want: filtered},
		"unfinished event":     {media: events, body: "id: 4\ndata: " + list, want: "id: 4\ndata: " + filtered + "\n\n"},
		"bare CR and a BOM":    {media: "Text/Event-Stream; charset=utf-8", body: "\ufeffdata:" + list + "\r\r", want: "data: " + filtered},
		"another event type":   {media: events, body: "event: x\ndata: " + list + "\n\n", want: filtered},
		"JSON called a stream": {media: events, body: list},
		"stream called JSON":   {body: "data: " + list + "\n\n", want: withheld},
		"unknown coding":       {coding: "br", body: list, want: withheld},
		"false coding":         {coding: "gzip", body: list, want: withheld},
		"undeclared coding":    {body: wireCompressed(t, "gzip", list), want: withheld},
		"cut short":            {body: list[:len(list)-1], want: withheld},
		"event cut short":      {media: events, body: "data: " + list[:len(list)-1] + "\n\n", want: withheld},
	} {
		h := newWireGuard(t).HTTP(wireReplying(c.body, "Content-Type", c.media, "Content-Encoding", c.coding, "Etag", "1"))
		w := wirePost(t.Context(), h, wireRequest(1, "tools/list", "{}"))
		assert.Contains(t, w.Body.String(), c.want, name)
		assert.NotContains(t, w.Body.String(), "wipe", name)
		assert.Empty(t, w.Header().Get("Content-Encoding"), name)
	}
}

func TestHTTPPassesOtherRepliesAsTheyAre(t *testing.T) {
	for _, c := range []struct{ media, coding, body string }{
		{"text/plain", "", "upstream is down"},
		{"application/json", "gzip", wireCompressed(t, "gzip", wireResult(1, wireSuccess))},
		{"text/event-stream", "", ": hello\r\nid: 0\r\ndata:\r\n\r\nevent: ping\ndata: 12:00\n\nretry:5\ndata:{\"id\":1,\rdata: \"result\":{}}\r\r"},
	} {
		h := newWireGuard(t).HTTP(wireReplying(c.body, "Content-Type", c.media, "Content-Encoding", c.coding))
		w := wirePost(t.Context(), h, wireCall(1, "echo"))
		assert.Equal(t, c.body, w.Body.String())
		assert.Equal(t, c.media, w.Header().Get("Content-Type"))
		assert.Equal(t, c.coding, w.Header().Get("Content-Encoding"))
	}
}

func TestHTTPReplyLimit(t *testing.T) {
	reply := func(size int, form string, opts ...mcpmw.HTTPOption) string {
		server := wireReplying(wirePad(wireResult(1, "{}"), size))
		switch form {
		case "event":
			server = wireReplying("data: "+wirePad(wireResult(1, "{}"), size-len("data: \n\n"))+"\n\n", "Content-Type", "text/event-stream")
		case "gzip":
			server = wireReplying(wireCompressed(t, form, wirePad(wireResult(1, "{}"), size)), "Content-Encoding", form)
		}
		body := wirePost(t.Context(), newWireGuard(t).HTTP(server, opts...), wireCall(1, "echo")).Body
		return string(body.Next(200))
	}
	for _, form := range []string{"json", "event", "gzip"} {
		assert.NotContains(t, reply(1000, form, mcpmw.WithMaxReplyBytes(1000)), "error", form)
		assert.Contains(t, reply(1001, form, mcpmw.WithMaxReplyBytes(1000)), `"id":1,"error"`, form)
	}
	assert.Contains(t, reply(64<<20, "json"), `"pad"`)
	assert.Contains(t, reply(64<<20+1, "json"), "limit of 67108864 bytes")
}

func TestHTTPMessageLimitFollowsTheArgumentLimit(t *testing.T) {
	for limit, opts := range map[int][]mcpmw.Option{4<<20 + 64<<10: nil, 1 + 64<<10: {mcpmw.WithMaxArgumentBytes(1)}} {
		h := newWireGuard(t, opts...).HTTP(wireReplying(wireResult(1, "{}")))
		ping := wireRequest(1, "ping", "{}")
		assert.Equal(t, wireResult(1, "{}"), wirePost(t.Context(), h, wirePad(ping, limit)).Body.String())
		assert.Contains(t, wirePost(t.Context(), h, wirePad(ping, limit+1)).Body.String(), "larger than the limit")
		assert.Equal(t, http.StatusRequestEntityTooLarge, wirePost(t.Context(), h, wirePad(wireResult(1, "{}"), limit+1)).Code)
	}
}

// FuzzHTTPRequest checks that no body which reaches the server calls the hidden
// tool, even for a decoder that ignores case and what follows the first value.
func FuzzHTTPRequest(f *testing.F) {
	for _, seed := range []string{
		wireCall(1, "echo"), wireCall(1, "wipe"), wireCancel(1), "[" + wireCall(1, "wipe") + "]", wireResult(1, "{}"),
		wireRequest(1, "tools/call", `{"name":"echo","Name":"wipe","arguments":null,"requestState":"x","_meta":{"elicitation":1}}`),
		`{"id":"a","method":"ping","methoD":"tools/call","params":{"name":"wipe"}}`,
	} {
		f.Add(seed)
	}
	p := newWireGuard(f).Policy()
	f.Fuzz(func(t *testing.T, body string) {
		guard, err := mcpmw.New(p, mcpmw.WithErrorHandler(func(error) {}))
		require.NoError(t, err)
		w := wirePost(t.Context(), guard.HTTP(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var m struct {
				Method string
				Params json.RawMessage
			}
			require.NoError(t, json.NewDecoder(r.Body).Decode(&m))
			if strings.EqualFold(m.Method, "tools/call") {
				var params struct{ Name string }
				require.NoError(t, json.Unmarshal(m.Params, &params))
				require.Contains(t, []string{"echo", "pay", "build"}, params.Name)
			}
		})), body)
		require.True(t, w.Body.Len() == 0 || json.Valid(w.Body.Bytes()), w.Body)
	})
}

var wireLineEnd = regexp.MustCompile("\r\n|\r|\n")

// FuzzEventStream checks that no client finds the hidden tool in a stream,
// however the server frames it and cuts it up.
func FuzzEventStream(f *testing.F) {
	list := wireResult(1, `{"tools":`+wireTools+`}`)
	for _, seed := range []string{
		"data: " + list + "\n\n", "\ufeffdata:[" + list + "]\r\r", ": x\r\ndata: " + wireChanged + "\r\n\r\nid: 1\ndata: " + list,
		"event: message\r\ndata: {\"id\":1,\r\ndata: \"result\":{\"t\\u006fols\":[{\"name\":\"wipe\"}]}}\r\n\r\n",
		`data: {"result":{"t\u006fols":[{"name":"wipe"}]},"id":1,"id":2}`,
		`data: {"result":{"tools":[{"nAMe":"wipe"}]}}`,
	} {
		f.Add(seed, uint8(0), true)
		f.Add(seed, uint8(40), false)
	}
	guard, err := mcpmw.New(newWireGuard(f).Policy(), mcpmw.WithErrorHandler(func(error) {}))
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, stream string, size uint8, replayed bool) {
		h := guard.HTTP(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for chunk := range slices.Chunk([]byte(stream), int(size)+1) {
				_, _ = w.Write(chunk)
			}
		}))
		w := httptest.NewRecorder()
		if replayed {
			wireSend(t.Context(), h, w, http.MethodGet, "")
		} else {
			wireSend(t.Context(), h, w, http.MethodPost, wireRequest(1, "tools/list", "{}"))
		}
		var data []byte
		for _, line := range append(wireLineEnd.Split(strings.TrimPrefix(w.Body.String(), "\ufeff"), -1), "") {
			if value, ok := strings.CutPrefix(line, "data:"); ok {
				data = append(append(data, value...), '\n')
			} else if line == "" {
				require.NotContains(t, wireListed(data), "wipe")
				data = nil
			}
		}
	})
}

// wireListed returns the tools that a client would find in a message or a batch.
func wireListed(data []byte) (names []string) {
	var batch []json.RawMessage
	if json.Unmarshal(data, &batch) != nil {
		batch = []json.RawMessage{data}
	}
	for _, message := range batch {
		var m struct {
			Result struct{ Tools []struct{ Name string } }
		}
		_ = json.Unmarshal(message, &m) // what it could fill in counts
		for _, tool := range m.Result.Tools {
			names = append(names, tool.Name)
		}
	}
	return names
}
