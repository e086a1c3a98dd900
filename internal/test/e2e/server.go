package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	mcpgoserver "github.com/mark3labs/mcp-go/server"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Config describes a server and its guard.
type Config struct {
	Policy   string // With none, the server is bare: it has no guard.
	Options  []mcpmw.Option
	Tools    []Tool
	PageSize int

	JSONResponse bool // The official SDK answers HTTP with JSON in place of SSE.
	Forget       bool // Calls and Runs keep nothing, for tests that run long.
	Relay        bool // A bare stdio server sits behind a plain copy, where Guard.Stdio would be.
	HTTPOptions  []mcpmw.HTTPOption
	StdioOptions []mcpmw.StdioOption

	// The one for the stack's SDK is called before the guard is put in place.
	Official func(*mcp.Server)
	MCPGo    func(*mcpgoserver.MCPServer)

	OfficialOptions func(*mcp.ServerOptions)
}

// A Server is a running stack. It stops when the test ends.
type Server struct {
	Stack
	Guard *mcpmw.Guard // Nil if the server is bare.
	URL   string       // Empty on stdio.

	tb      testing.TB
	config  Config
	backend backend
	http    *http.Client

	mu      sync.Mutex
	calls   map[string][]Call
	only    map[string]string
	callers []policy.Caller // A bearer token is an index into this.
	hangUp  func()          // Ends the last stdio connection.
}

// A backend is a server on one of the SDKs.
type backend interface {
	add(Tool)
	remove(name string)
	protect(*mcpmw.Guard)
	handler() http.Handler
	serve(ctx context.Context, from io.ReadCloser, to io.WriteCloser)
}

// Start starts a server on the given stack.
func Start(tb testing.TB, stack Stack, config Config) *Server {
	tb.Helper()
	s := &Server{Stack: stack, tb: tb, config: config, calls: map[string][]Call{}, only: map[string]string{}}
	if stack.SDK == Official {
		s.backend = newOfficial(s)
	} else {
		s.backend = newMCPGo(s)
	}
	for _, tool := range config.Tools {
		s.AddTool(tool)
	}
	if config.Policy != "" {
		var err error
		s.Guard, err = mcpmw.New(Parse(tb, config.Policy), config.Options...)
		require.NoError(tb, err)
		if stack.Adapter == InSDK {
			s.backend.protect(s.Guard)
		}
	}
	if stack.Transport == HTTP {
		s.listen()
	}
	return s
}

// Parse parses a policy that must be valid.
func Parse(tb testing.TB, text string) *policy.Policy {
	tb.Helper()
	p, err := policy.Parse([]byte(text))
	require.NoError(tb, err)
	return p
}

// AddTool adds a tool, or replaces the one of that name.
func (s *Server) AddTool(tool Tool) {
	s.mu.Lock()
	s.only[tool.Name] = tool.Only
	s.mu.Unlock()
	s.backend.add(tool)
}

// RemoveTool removes a tool.
func (s *Server) RemoveTool(name string) { s.backend.remove(name) }

// Calls returns what the handler of a [Tool] was given, each time it was entered.
func (s *Server) Calls(tool string) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls[tool])
}

// Runs returns how often the handler of a [Tool] was entered.
func (s *Server) Runs(tool string) int { return len(s.Calls(tool)) }

func (s *Server) run(ctx context.Context, tool Tool, call Call) (Result, error) {
	if !s.config.Forget {
		s.mu.Lock()
		s.calls[tool.Name] = append(s.calls[tool.Name], call)
		s.mu.Unlock()
	}
	return tool.run(ctx, call)
}

func (s *Server) lists(tool string, caller policy.Caller) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.only[tool] == "" || s.only[tool] == caller.Grant
}

// Token returns a bearer token that the server takes for the caller. A request
// with no token is anonymous.
func (s *Server) Token(caller policy.Caller) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers = append(s.callers, caller)
	return strconv.Itoa(len(s.callers) - 1)
}

type callerKey struct{}

// callerOf returns the caller that a bearer token, or else the stdio connection, stands for.
func (s *Server) callerOf(ctx context.Context, header http.Header) policy.Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	if token, ok := strings.CutPrefix(header.Get("Authorization"), "Bearer "); ok {
		if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(s.callers) {
			return s.callers[i]
		}
	}
	caller, _ := ctx.Value(callerKey{}).(policy.Caller)
	return caller
}

func (s *Server) onWire() bool { return s.Guard != nil && s.Adapter == OnWire }

func (s *Server) listen() {
	handler := s.backend.handler()
	if s.onWire() {
		identify := mcpmw.WithHTTPCaller(func(r *http.Request) (policy.Caller, error) {
			return s.callerOf(r.Context(), r.Header), nil
		})
		handler = s.Guard.HTTP(handler, append([]mcpmw.HTTPOption{identify}, s.config.HTTPOptions...)...)
	}
	listener := httptest.NewServer(handler)
	transport := &http.Transport{MaxIdleConnsPerHost: 64}
	s.URL, s.http = listener.URL, &http.Client{Transport: transport}
	s.tb.Cleanup(func() {
		transport.CloseIdleConnections()
		listener.CloseClientConnections()
		listener.Close()
	})
}

// Pipes opens a stdio connection as the caller, and returns the client's ends.
func (s *Server) Pipes(caller policy.Caller) (from io.ReadCloser, to io.WriteCloser) {
	s.tb.Helper()
	if s.OneClient() && s.hangUp != nil {
		s.hangUp()
	}
	ctx, cancel := context.WithCancel(context.WithValue(context.Background(), callerKey{}, caller))
	var running sync.WaitGroup
	client, server := s.pipePair()
	ends := []mcpmw.Peer{client, server}
	if s.onWire() || s.config.Relay {
		outer := server
		inner, innermost := s.pipePair()
		server, ends = innermost, append(ends, inner, innermost)
		running.Go(func() { s.pump(ctx, caller, outer, inner) })
	}
	running.Go(func() {
		defer server.To.Close()
		s.backend.serve(ctx, server.From, server.To)
	})
	hangUp := sync.OnceFunc(func() {
		cancel()
		for _, end := range ends {
			_, _ = end.From.Close(), end.To.Close()
		}
		running.Wait()
	})
	s.tb.Cleanup(hangUp)
	if s.OneClient() {
		s.hangUp = hangUp
	}
	return client.From, client.To
}

func (s *Server) pump(ctx context.Context, caller policy.Caller, client, server mcpmw.Peer) {
	if s.onWire() {
		options := append([]mcpmw.StdioOption{mcpmw.WithStdioCaller(caller)}, s.config.StdioOptions...)
		_ = s.Guard.Stdio(ctx, client, server, options...)
		return
	}
	relay := func(to io.WriteCloser, from io.Reader) {
		defer to.Close()
		_, _ = io.Copy(to, from)
	}
	var upstream sync.WaitGroup
	upstream.Go(func() { relay(server.To, client.From) })
	relay(client.To, server.From)
	upstream.Wait()
}

// pipePair returns two ends, each of which reads what the other writes.
func (s *Server) pipePair() (near, far mcpmw.Peer) {
	var err error
	near.From, far.To, err = os.Pipe()
	require.NoError(s.tb, err)
	far.From, near.To, err = os.Pipe()
	require.NoError(s.tb, err)
	return near, far
}
