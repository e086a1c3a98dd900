package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// Patience bounds every wait, so that a hang fails its own test.
const Patience = 30 * time.Second

// ClientConfig describes a client.
type ClientConfig struct {
	Caller policy.Caller

	// Elicit answers forms. With none, the client does not declare elicitation.
	Elicit func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error)
	// Manual hands input_required results to the test instead of answering them.
	Manual bool
	// ListChanged is called for each notification that the tool list has changed.
	ListChanged func()
	// Progress is called with the message of each progress notification.
	Progress func(string)
	// Updated is called with the URI of each resource that is said to have changed.
	Updated func(string)
	// Logged is called with the data of each log message.
	Logged func(any)
}

// As describes a plain client of the given grant.
func As(grant string) ClientConfig { return ClientConfig{Caller: policy.Caller{Grant: grant}} }

// A Client is the official SDK's client, connected until the test ends.
type Client struct {
	*mcp.ClientSession
	tb testing.TB
}

// NewClient returns an official client that speaks the given revision. The oldest
// supported SDK has no option for that, so its discovery is made to fail.
func NewClient(era Era, options *mcp.ClientOptions) *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e", Version: "1"}, options)
	if era == Modern {
		return client
	}
	client.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			switch params := request.GetParams().(type) {
			case *mcp.DiscoverParams:
				return nil, errors.ErrUnsupported
			case *mcp.InitializeParams:
				params.ProtocolVersion = string(era)
			}
			return next(ctx, method, request)
		}
	})
	return client
}

// Connect connects a client in the stack's era.
func (s *Server) Connect(config ClientConfig) *Client {
	s.tb.Helper()
	options := &mcp.ClientOptions{ElicitationHandler: config.Elicit, MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: config.Manual}}
	if config.ListChanged != nil {
		options.ToolListChangedHandler = func(context.Context, *mcp.ToolListChangedRequest) { config.ListChanged() }
	}
	if config.Progress != nil {
		options.ProgressNotificationHandler = func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { config.Progress(r.Params.Message) }
	}
	if config.Updated != nil {
		options.ResourceUpdatedHandler = func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) { config.Updated(r.Params.URI) }
	}
	if config.Logged != nil {
		options.LoggingMessageHandler = func(_ context.Context, r *mcp.LoggingMessageRequest) { config.Logged(r.Params.Data) } //nolint:staticcheck // Servers still log.
	}
	var transport mcp.Transport
	if s.Transport == HTTP {
		transport = &mcp.StreamableClientTransport{Endpoint: s.URL, HTTPClient: s.HTTPClient(config.Caller), MaxRetries: -1}
	} else {
		from, to := s.Pipes(config.Caller)
		transport = &mcp.IOTransport{Reader: from, Writer: to}
	}
	session, err := NewClient(s.Era, options).Connect(s.tb.Context(), transport, nil)
	require.NoError(s.tb, err)
	s.tb.Cleanup(func() { _ = session.Close() })
	require.Equal(s.tb, string(s.Era), session.InitializeResult().ProtocolVersion)
	return &Client{session, s.tb}
}

// HTTPClient returns a client that sends the caller's token, if it has a grant.
func (s *Server) HTTPClient(caller policy.Caller) *http.Client {
	if caller.Grant == "" {
		return s.http
	}
	return &http.Client{Transport: bearer{s.Token(caller), s.http.Transport}}
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}

// A Reply is how a call was answered.
type Reply struct {
	Violation                     // Zero unless the guard refused the call.
	Text      string              // The result's first text, or the error's message.
	Result    *mcp.CallToolResult // Nil if Err is not.
	Err       error
	RPCCode   int // Err's code, if it is a JSON-RPC error.
}

// A Violation is the machine-readable part of a refusal.
type Violation struct {
	Code         policy.Code `json:"code"`
	Tool         string      `json:"tool"`
	Rule         string      `json:"rule"`
	RetryAfterMS int64       `json:"retry_after_ms"`
	ApprovalID   string      `json:"approval_id"`
}

// OK reports whether the tool ran to its end and succeeded.
func (r Reply) OK() bool { return r.Err == nil && !r.Result.IsError && !r.Result.NeedsInput() }

// Call calls a tool with the given JSON arguments. Any goroutine may use it.
func (c *Client) Call(tool, arguments string) Reply {
	return c.Send(c.tb.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
}

// Send is Call with full control of the context and the parameters.
func (c *Client) Send(ctx context.Context, params *mcp.CallToolParams) Reply {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var reply Reply
	var details []byte
	reply.Result, reply.Err = c.CallTool(ctx, params)
	if rpc, ok := errors.AsType[*jsonrpc.Error](reply.Err); ok {
		reply.Text, reply.RPCCode, details = rpc.Message, int(rpc.Code), rpc.Data
	}
	if reply.Err == nil {
		if len(reply.Result.Content) > 0 {
			if text, ok := reply.Result.Content[0].(*mcp.TextContent); ok {
				reply.Text = text.Text
			}
		}
		if violation, ok := reply.Result.Meta[mcpmw.MetaKey]; ok {
			details, _ = json.Marshal(violation) // It has just been decoded.
		}
	}
	if len(details) > 0 {
		assert.NoError(c.tb, json.Unmarshal(details, &reply.Violation))
	}
	return reply
}

// List returns the names of the tools on every page of the list.
func (c *Client) List() []string {
	c.tb.Helper()
	ctx, cancel := context.WithTimeout(c.tb.Context(), Patience)
	defer cancel()
	var names []string
	for tool, err := range c.Tools(ctx, nil) {
		require.NoError(c.tb, err)
		names = append(names, tool.Name)
	}
	return names
}
