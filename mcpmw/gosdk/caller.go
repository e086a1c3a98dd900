package gosdk

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

var (
	errNoUser     = errors.New("its token names no user: set TokenInfo.UserID in the verifier, or map the token with gosdk.WithCaller")
	errStaleToken = errors.New("this transport does not say which token came with a request: use streamable HTTP, or map the connection with gosdk.WithCaller")
)

// WithCaller replaces [TokenCaller] as the way to tell who sent a request.
//
// Take the caller only from what the host has verified, and over HTTP only from
// request.GetExtra(): on a stateful session ctx belongs to the request that
// opened it. A Session left empty is filled in. An error refuses the request,
// and its text is shown to the agent.
//
// It panics if identify is nil.
func WithCaller(identify func(ctx context.Context, request mcp.Request) (policy.Caller, error)) Option {
	if identify == nil {
		panic("gosdk: WithCaller was given nil")
	}
	return func(p *protector) { p.identify = identify }
}

// TokenCaller returns the caller named by the request's bearer token, as
// [auth.RequireBearerToken] verified it: UserID is the grant, Scopes the scopes
// and Extra the claims. With no token, as on stdio, the caller is anonymous.
//
// It is an error if the token names no user, or if the connection has a token
// and the request has none, as on the old HTTP+SSE transport.
func TokenCaller(ctx context.Context, request mcp.Request) (policy.Caller, error) {
	extra := request.GetExtra()
	if extra == nil || extra.TokenInfo == nil {
		if auth.TokenInfoFromContext(ctx) != nil {
			return policy.Caller{}, errStaleToken
		}
		return policy.Caller{}, nil
	}
	token := extra.TokenInfo
	if token.UserID == "" {
		return policy.Caller{}, errNoUser
	}
	return policy.Caller{Grant: token.UserID, Scopes: token.Scopes, Claims: token.Extra}, nil
}

func (p *protector) sender(ctx context.Context, request mcp.Request) adapt.Sender {
	caller, err := p.identify(ctx, request)
	if err != nil {
		return adapt.Sender{Guard: p.guard, Err: err}
	}
	if session, _ := request.GetSession().(*mcp.ServerSession); caller.Session == "" && session != nil {
		caller.Session = session.ID()
	}
	return adapt.Sender{Guard: p.guard, Caller: caller}
}
