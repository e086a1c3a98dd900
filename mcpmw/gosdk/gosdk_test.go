package gosdk_test

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/e2e"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/gosdk"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// What all adapters have in common is tested in internal/test/e2e. These are the SDK's own traps.

const (
	modern   = "2026-07-28"
	legacy   = "2025-11-25"
	allowAll = `"default":"allow"`
	patience = 30 * time.Second
)

var anyObject = json.RawMessage(`{"type":"object"}`)

// A fixture is a server with the tool "pay", and a guard that is not yet in place.
type fixture struct {
	*testing.T
	server *mcp.Server
	guard  *mcpmw.Guard
	audit  mcptest.Recorder
	runs   atomic.Int32
}

func newFixture(t *testing.T, members string, options ...mcpmw.Option) *fixture {
	f := &fixture{T: t, server: mcp.NewServer(&mcp.Implementation{Name: "test"}, nil)}
	p, err := policy.Parse([]byte(`{"version":"1",` + members + `}`))
	require.NoError(t, err)
	f.guard, err = mcpmw.New(p, append(options, mcpmw.WithAudit(&f.audit))...)
	require.NoError(t, err)
	f.server.AddTool(&mcp.Tool{Name: "pay", InputSchema: anyObject}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		f.runs.Add(1)
		return &mcp.CallToolResult{}, nil
	})
	return f
}

func (f *fixture) connect(revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	near, far := mcp.NewInMemoryTransports()
	_, err := f.server.Connect(f.Context(), far, nil)
	require.NoError(f, err)
	return f.dial(near, revision, options)
}

func (f *fixture) dial(transport mcp.Transport, revision string, options *mcp.ClientOptions) *mcp.ClientSession {
	session, err := e2e.NewClient(e2e.Era(revision), options).Connect(f.Context(), transport, nil)
	require.NoError(f, err)
	f.Cleanup(func() { _ = session.Close() })
	return session
}

// serve puts handler behind a verifier that takes every request for the current token.
func (f *fixture) serve(handler http.Handler, token *atomic.Pointer[auth.TokenInfo]) (url string) {
	verified := auth.RequireBearerToken(func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
		return token.Load(), nil
	}, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true})(handler)
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer token")
		verified.ServeHTTP(w, r)
	}))
	f.Cleanup(listener.Close)
	return listener.URL
}

func (f *fixture) get(*http.Request) *mcp.Server { return f.server }

func (f *fixture) stateful(token *atomic.Pointer[auth.TokenInfo]) *mcp.ClientSession {
	return f.dial(&mcp.StreamableClientTransport{Endpoint: f.serve(mcp.NewStreamableHTTPHandler(f.get, nil), token)}, legacy, nil)
}

func (f *fixture) call(session *mcp.ClientSession, tool string) (text string) {
	result, err := session.CallTool(f.Context(), &mcp.CallToolParams{Name: tool})
	require.NoError(f, err)
	if len(result.Content) == 0 {
		return ""
	}
	return result.Content[0].(*mcp.TextContent).Text
}

func tokenOf(info auth.TokenInfo) *atomic.Pointer[auth.TokenInfo] {
	token := new(atomic.Pointer[auth.TokenInfo])
	token.Store(&info)
	return token
}

func TestTheCurrentTokenCountsAndNotTheSessionsFirst(t *testing.T) {
	f := newFixture(t, `"default":"deny","tools":{"pay":{"require":[{"conditions":[{"path":"caller.scopes","op":"contains","value":"pay"}]}]}}`)
	gosdk.Protect(f.server, f.guard)
	token := tokenOf(auth.TokenInfo{UserID: "alice", Scopes: []string{"pay"}})
	session := f.stateful(token)

	assert.Empty(t, f.call(session, "pay"))
	token.Store(&auth.TokenInfo{UserID: "alice"})
	assert.Contains(t, f.call(session, "pay"), "Policy violation:")
	assert.EqualValues(t, 1, f.runs.Load())
}

func TestATokenWithNoUserIsRefused(t *testing.T) {
	f := newFixture(t, allowAll, mcpmw.WithShadow())
	gosdk.Protect(f.server, f.guard)
	session := f.stateful(tokenOf(auth.TokenInfo{}))

	assert.Contains(t, f.call(session, "pay"), "gosdk.WithCaller")
	assert.Zero(t, f.runs.Load())
	assert.Len(t, f.audit.Records(), 1)
	_, err := session.ListTools(t.Context(), nil)
	assert.ErrorContains(t, err, "gosdk.WithCaller")
}

func TestAMappedCallerKeepsItsSession(t *testing.T) {
	f := newFixture(t, allowAll)
	gosdk.Protect(f.server, f.guard, gosdk.WithCaller(func(_ context.Context, request mcp.Request) (policy.Caller, error) {
		return policy.Caller{Grant: request.GetExtra().TokenInfo.Extra["key"].(string)}, nil
	}))
	session := f.stateful(tokenOf(auth.TokenInfo{Extra: map[string]any{"key": "ci"}}))

	assert.Empty(t, f.call(session, "pay"))
	record := f.audit.Records()[0]
	assert.Equal(t, "ci", record.Grant)
	assert.NotEmpty(t, record.Session)
	assert.Equal(t, session.ID(), record.Session)
}

func TestAVerifiedCallerIsNotTakenForAnonymousOnTheOldTransport(t *testing.T) {
	f := newFixture(t, allowAll)
	gosdk.Protect(f.server, f.guard)
	url := f.serve(mcp.NewSSEHandler(f.get, nil), tokenOf(auth.TokenInfo{UserID: "alice"}))

	assert.Contains(t, f.call(f.dial(&mcp.SSEClientTransport{Endpoint: url}, legacy, nil), "pay"), "gosdk.WithCaller")
	assert.Zero(t, f.runs.Load())
}

func TestNullArgumentsDoNotCrashAToolWithDefaults(t *testing.T) {
	f := newFixture(t, allowAll)
	gosdk.Protect(f.server, f.guard)
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","default":7}}}`)
	mcp.AddTool(f.server, &mcp.Tool{Name: "typed", InputSchema: schema}, func(_ context.Context, _ *mcp.CallToolRequest, in map[string]int) (*mcp.CallToolResult, any, error) {
		return nil, in, nil
	})

	result, err := f.connect(modern, nil).CallTool(t.Context(), &mcp.CallToolParams{Name: "typed", Arguments: json.RawMessage(`null`)})
	require.NoError(t, err)
	structured, err := json.Marshal(result.StructuredContent)
	require.NoError(t, err)
	assert.JSONEq(t, `{"n":7}`, string(structured))
}

func TestAPanicOrATimeOutSettlesTheTicketWithoutARefund(t *testing.T) {
	for name, end := range map[string]func() error{
		"panic":    func() error { panic("boom") },
		"time-out": func() error { return context.DeadlineExceeded },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, `"default":"allow","all_tools":{"limits":[{"counter":"n","max":1,"window":"day","refund":"on_error"}]}`)
			gosdk.Protect(f.server, f.guard)
			f.server.AddReceivingMiddleware(recovering)
			mcp.AddTool(f.server, &mcp.Tool{Name: "risky"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
				return nil, nil, end()
			})
			session := f.connect(modern, nil)

			_, _ = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "risky"})
			require.Len(t, f.audit.Records(), 1)
			assert.Equal(t, mcpmw.Unknown, f.audit.Records()[0].Outcome)
			assert.Contains(t, f.call(session, "pay"), "Policy violation:")
		})
	}
}

func recovering(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if recover() != nil {
				err = errors.New("panic")
			}
		}()
		return next(ctx, method, request)
	}
}

func TestOnlyAClientThatTakesFormsIsAsked(t *testing.T) {
	form, link := &mcp.FormElicitationCapabilities{}, &mcp.URLElicitationCapabilities{}
	for _, revision := range []string{modern, legacy} {
		for modes, want := range map[*mcp.ElicitationCapabilities]bool{{}: true, {Form: form, URL: link}: true, {URL: link}: false} {
			f := newFixture(t, `"default":"allow","all_tools":{"action":"require_approval"}`, mcpmw.WithClientApproval())
			gosdk.Protect(f.server, f.guard)
			var asked atomic.Bool
			session := f.connect(revision, &mcp.ClientOptions{
				Capabilities: &mcp.ClientCapabilities{Elicitation: modes},
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					asked.Store(true)
					return &mcp.ElicitResult{Action: "decline"}, nil
				},
			})
			assert.Contains(t, f.call(session, "pay"), "Policy violation:")
			assert.Equal(t, want, asked.Load(), "%s %+v", revision, modes)
			assert.Zero(t, f.runs.Load())
		}
	}
}

func TestResultsThatTheServerSharesAreLeftAlone(t *testing.T) {
	f := newFixture(t, `"default":"allow","hide":["a"]`)
	list := &mcp.ListToolsResult{Tools: []*mcp.Tool{{Name: "a", InputSchema: anyObject}, {Name: "b", InputSchema: anyObject}}}
	question := &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{}, RequestState: "own"}
	f.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if result, ok := map[string]mcp.Result{"tools/list": list, "tools/call": question}[method]; ok {
				return result, nil
			}
			return next(ctx, method, request)
		}
	})
	gosdk.Protect(f.server, f.guard)
	session := f.connect(modern, &mcp.ClientOptions{MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true}})

	listed, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	assert.Len(t, listed.Tools, 1)
	assert.Equal(t, "a", list.Tools[0].Name)

	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "b"})
	require.NoError(t, err)
	assert.NotEqual(t, "own", result.RequestState)
	assert.Equal(t, "own", question.RequestState)
}

func TestThePlaceholderIsNeverListedOrRun(t *testing.T) {
	f := newFixture(t, allowAll)
	gosdk.Protect(f.server, f.guard)
	session := f.connect(legacy, nil)
	ctx, stop := context.WithCancel(t.Context())
	var reloading sync.WaitGroup
	reloading.Go(func() {
		for ctx.Err() == nil {
			f.guard.SetPolicy(f.guard.Policy())
			runtime.Gosched()
		}
	})
	defer reloading.Wait()
	defer stop()

	for range 100 {
		listed, err := session.ListTools(ctx, nil)
		require.NoError(t, err)
		require.Len(t, listed.Tools, 1)
		_, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "bailiff.policy-changed"})
		require.ErrorContains(t, err, `unknown tool "bailiff.policy-changed"`)
	}
}

func TestAChangeThatTheServerAnnouncesIsFollowedAtOnce(t *testing.T) {
	f := newFixture(t, `"default":"allow","all_tools":{"validate_args":true}`)
	gosdk.Protect(f.server, f.guard)
	changed := make(chan struct{}, 1)
	session := f.connect(legacy, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} }})
	assert.Empty(t, f.call(session, "pay"))

	f.server.AddTool(&mcp.Tool{Name: "pay", InputSchema: json.RawMessage(`{"type":"object","required":["amount"]}`)}, nil)
	<-changed
	assert.Contains(t, f.call(session, "pay"), "Policy violation:")
}

func TestAGuardKeepsNoServerAlive(t *testing.T) {
	f := newFixture(t, allowAll)
	gosdk.Protect(f.server, f.guard)
	server := weak.Make(f.server)
	f.server = nil
	require.Eventually(t, func() bool {
		runtime.GC()
		return server.Value() == nil
	}, patience, time.Millisecond)
	f.guard.SetPolicy(f.guard.Policy())
}

func TestANilWayToTellTheCallerPanicsAtOnce(t *testing.T) {
	assert.PanicsWithValue(t, "gosdk: WithCaller was given nil", func() { gosdk.WithCaller(nil) })
}

func TestTheErrorOfASubscriptionIsRedacted(t *testing.T) {
	f := newFixture(t, allowAll+`,"resources":{"default":"deny","rules":{"db://*":{"result":{"redact":[{"detect":["email"]}]}}}}`)
	f.server = mcp.NewServer(&mcp.Implementation{Name: "test"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return errors.New("it is ann@example.com's") },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	gosdk.Protect(f.server, f.guard)
	err := f.connect(legacy, nil).Subscribe(t.Context(), &mcp.SubscribeParams{URI: "db://notes"})
	assert.ErrorContains(t, err, "it is [REDACTED:email]'s")
}

func TestTheRequestIDIsFoundBehindTheContextsOfOuterMiddleware(t *testing.T) {
	type hostKey struct{}
	for name, test := range map[string]struct {
		derive func(context.Context) context.Context
		found  bool
	}{
		"derived": {func(ctx context.Context) context.Context {
			return context.WithValue(context.WithoutCancel(ctx), hostKey{}, 1)
		}, true},
		"replaced": {func(context.Context) context.Context { return context.Background() }, false},
	} {
		f := newFixture(t, allowAll)
		gosdk.Protect(f.server, f.guard)
		f.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
				ctx, cancel := context.WithTimeout(test.derive(ctx), patience)
				defer cancel()
				return next(ctx, method, request)
			}
		})
		f.call(f.connect(legacy, nil), "pay")
		assert.EqualValues(t, 1, f.runs.Load(), name)
		assert.Equal(t, test.found, f.audit.Records()[0].RequestID != "", name)
	}
}
