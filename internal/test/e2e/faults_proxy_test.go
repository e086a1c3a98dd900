package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	mcpgotypes "github.com/mark3labs/mcp-go/mcp"
	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

func faultGzip(text string) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = io.WriteString(w, text) // A buffer takes everything.
	_ = w.Close()
	return buffer.Bytes()
}

func faultListen(t *testing.T, handler http.Handler) string {
	listener := httptest.NewServer(handler)
	t.Cleanup(func() {
		listener.CloseClientConnections()
		listener.Close()
	})
	return listener.URL
}

// faultGateway puts a guarded reverse proxy between a bare server and its
// clients. alter, if given, changes the server's replies before the guard sees them.
func faultGateway(t *testing.T, s *Server, policyText string, alter func(*http.Response) error) {
	target, err := url.Parse(s.URL)
	require.NoError(t, err)
	s.Guard, err = mcpmw.New(Parse(t, policyText), mcpmw.WithErrorHandler(func(error) {}))
	require.NoError(t, err)
	s.URL = faultListen(t, s.Guard.HTTP(&httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:      s.http.Transport,
		ModifyResponse: alter,
		ErrorLog:       log.New(io.Discard, "", 0),
	}))
}

// faultReframe has reframe turn each JSON reply that holds a list into another form.
func faultReframe(reframe func(r *http.Response, list string) string) func(*http.Response) error {
	return func(r *http.Response) error {
		if r.Header.Get("Content-Type") != "application/json" {
			return nil
		}
		data, err := io.ReadAll(r.Body)
		_ = r.Body.Close()
		body := string(data)
		if strings.Contains(body, `"tools":[`) {
			body = reframe(r, strings.TrimSpace(body))
		}
		r.Body = io.NopCloser(strings.NewReader(body))
		r.Header.Set("Content-Length", strconv.Itoa(len(body)))
		return err
	}
}

func TestFaultListLeaksAndStaleFraming(t *testing.T) {
	const notification = `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"info","data":"first"}}`
	events := func(r *http.Response, list string) string {
		r.Header.Set("Content-Type", "text/event-stream")
		return "data: " + notification + "\n\nevent: message\ndata: " + list + "\n\n"
	}
	compress := func(r *http.Response, body string) string {
		r.Header.Set("Content-Encoding", "gzip")
		return string(faultGzip(body))
	}
	forms := map[string]func(*http.Response, string) string{
		"JSON with a length": func(_ *http.Response, list string) string { return list },
		"JSON as 201":        func(r *http.Response, list string) string { r.StatusCode = http.StatusCreated; return list },
		"JSON gzipped":       compress,
		"SSE":                events,
		"SSE with CRLF":      func(r *http.Response, list string) string { return strings.ReplaceAll(events(r, list), "\n", "\r\n") },
		"SSE over lines": func(r *http.Response, list string) string {
			return events(r, strings.ReplaceAll(list, "{", "{\ndata: "))
		},
		"SSE gzipped": func(r *http.Response, list string) string { return compress(r, events(r, list)) },
	}
	Each(t, func(t *testing.T, stack Stack) {
		for name, form := range forms {
			s := Start(t, stack, Config{Tools: Tools("echo", "wipe"), JSONResponse: true})
			faultGateway(t, s, faultPolicy, faultReframe(form))
			raw := s.Raw(policy.Caller{})
			reply := raw.Do(raw.Request("tools/list", ""))
			all := strings.Join(reply.Messages, "")
			assert.NotContains(t, all, "wipe", name)
			assert.Contains(t, all, `"cacheScope":"private"`, name)
			assert.Equal(t, strings.HasPrefix(name, "SSE"), reply.Messages[0] == notification, name)
			assert.Equal(t, []string{"echo"}, s.Connect(ClientConfig{}).List(), name)
		}
	}, faultOnWire, faultOverHTTP)
}

func TestFaultListUnderAFractionalID(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		raw := s.Raw(policy.Caller{})
		reply := raw.Do(`{"jsonrpc":"2.0","id":7.9,"method":"tools/list","params":` + raw.Params("") + `}`)
		assert.NotEmpty(t, reply.Last())
		assert.NotContains(t, reply.Last(), "wipe")
	})
}

func TestFaultListReplayedOnAGet(t *testing.T) {
	var sdk *mcp.Server
	s := Start(t, Stack{OnWire, Official, HTTP, Legacy}, Config{Tools: Tools("echo", "wipe"), Official: func(server *mcp.Server) { sdk = server }})
	s.URL = faultListen(t, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return sdk },
		&mcp.StreamableHTTPOptions{EventStore: mcp.NewMemoryEventStore(nil)}))
	faultGateway(t, s, faultPolicy, nil)
	raw := s.Raw(policy.Caller{})
	fetch := func(r *http.Request) string {
		response, err := s.http.Do(r)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}
	first := regexp.MustCompile(`(?m)^id: (.+)$`).FindStringSubmatch(fetch(raw.NewPost(t.Context(), raw.Request("tools/list", ""))))
	require.NotNil(t, first)

	again := raw.NewPost(t.Context(), "")
	again.Method = http.MethodGet
	again.Header.Set("Last-Event-Id", first[1])
	replayed := fetch(again)
	assert.Contains(t, replayed, `"name":"echo"`)
	assert.NotContains(t, replayed, "wipe")
}

func TestFaultCursorThatRepeats(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s := Start(t, stack, Config{
			Policy:  `{"version":"1","default":"allow","all_tools":{"validate_args":true}}`,
			Options: []mcpmw.Option{mcpmw.WithErrorHandler(func(error) {})},
			Tools:   Tools("echo"),
			Official: func(server *mcp.Server) {
				server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
					return func(ctx context.Context, method string, r mcp.Request) (mcp.Result, error) {
						if method != "tools/list" {
							return next(ctx, method, r)
						}
						return &mcp.ListToolsResult{Tools: []*mcp.Tool{}, NextCursor: "again"}, nil
					}
				})
			},
			MCPGo: func(server *mcpgoserver.MCPServer) {
				hooks := &mcpgoserver.Hooks{}
				hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcpgotypes.ListToolsRequest, result *mcpgotypes.ListToolsResult) {
					result.Tools, result.NextCursor = nil, "YWdhaW4="
				})
				mcpgoserver.WithHooks(hooks)(server)
			},
		})
		assert.Equal(t, policy.NotListed, s.Connect(ClientConfig{}).Call("echo", `{}`).Code)
		assert.Zero(t, s.Runs("echo"))
	}, faultOnWire)
}

// The tool goes on only once the client has seen its last step, so an event that
// is held back hangs the test. The client also answers a request from the server.
func TestFaultSlowProgressStream(t *testing.T) {
	const steps = 3
	Each(t, func(t *testing.T, stack Stack) {
		seen := make(chan struct{}, steps)
		crawl := func(notify func(step float64) error) error {
			for step := range steps {
				if err := notify(float64(step)); err != nil {
					return err
				}
				select {
				case <-seen:
				case <-time.After(Patience):
					return context.DeadlineExceeded
				}
			}
			return nil
		}
		config := Config{
			Official: func(server *mcp.Server) {
				server.AddTool(&mcp.Tool{Name: "crawl", InputSchema: json.RawMessage(emptyForm)}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
					if stack.Era == Legacy {
						assert.NoError(t, r.Session.Ping(ctx, nil))
					}
					return &mcp.CallToolResult{}, crawl(func(step float64) error {
						return r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: "p", Progress: step})
					})
				})
			},
			MCPGo: func(server *mcpgoserver.MCPServer) {
				server.AddTool(mcpgotypes.NewTool("crawl"), func(ctx context.Context, _ mcpgotypes.CallToolRequest) (*mcpgotypes.CallToolResult, error) {
					return mcpgotypes.NewToolResultText(""), crawl(func(step float64) error {
						return server.SendNotificationToClient(ctx, "notifications/progress", map[string]any{"progressToken": "p", "progress": step})
					})
				})
			},
		}
		if stack.Transport == Stdio {
			config.Policy = faultPolicy
		}
		s := Start(t, stack, config)
		var transport mcp.Transport
		if stack.Transport == HTTP {
			faultGateway(t, s, faultPolicy, nil)
			transport = &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: s.http, MaxRetries: -1}
		} else {
			from, to := s.Pipes(policy.Caller{})
			transport = &mcp.IOTransport{Reader: from, Writer: to}
		}
		client := faultConnect(t, transport, stack.Era, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { seen <- struct{}{} },
		})
		reply := client.Send(t.Context(), &mcp.CallToolParams{Name: "crawl", Meta: mcp.Meta{"progressToken": "p"}})
		assert.True(t, reply.OK(), reply.Text)
	}, faultOnWire)
}

func faultConnect(t *testing.T, transport mcp.Transport, era Era, options *mcp.ClientOptions) *Client {
	session, err := NewClient(era, options).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return &Client{session, t}
}

func TestCatalogueThroughAReverseProxy(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s := Start(t, stack, Config{Tools: []Tool{{Name: "count", Schema: `{"type":"object","required":["n"]}`}, {Name: "echo"}}, PageSize: 1})
		faultGateway(t, s, `{"version":"1","default":"allow","all_tools":{"validate_args":true}}`, nil)
		client := s.Connect(ClientConfig{})
		assert.Equal(t, policy.InvalidCall, client.Call("count", `{}`).Code)
		assert.True(t, client.Call("count", `{"n":1}`).OK())
		assert.Equal(t, 1, s.Runs("count"))
	}, faultOnWire, faultOverHTTP)
}
