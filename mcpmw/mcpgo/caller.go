package mcpgo

import (
	"context"
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
	"github.com/toolbailiff/bailiff/policy"
)

// stdioSession is what mcp-go calls its stdio connection, which is no MCP session.
const stdioSession = "stdio"

// WithCaller gives the way to tell who sent a request. What HTTP middleware put
// in the request's context is in ctx; header is empty on stdio.
//
// Take the caller only from what the host has verified. A Session left empty is
// filled in. An error refuses the request, and its text is shown to the agent.
//
// It panics if identify is nil.
func WithCaller(identify func(ctx context.Context, header http.Header) (policy.Caller, error)) Option {
	if identify == nil {
		panic("mcpgo: WithCaller was given nil")
	}
	return func(p *protector) { p.identify = identify }
}

func (p *protector) sender(ctx context.Context, header http.Header) adapt.Sender {
	var caller policy.Caller
	if p.identify != nil {
		var err error
		if caller, err = p.identify(ctx, header); err != nil {
			return adapt.Sender{Guard: p.guard, Err: err}
		}
	}
	if caller.Session == "" {
		caller.Session = issuedSession(ctx)
	}
	return adapt.Sender{Guard: p.guard, Caller: caller}
}

// issuedSession returns the id of the request's session, if this server opened
// it. mcp-go also accepts ids that a client made up, even when it is stateless,
// but only a handshake gives a session a protocol version.
func issuedSession(ctx context.Context) string {
	session := server.ClientSessionFromContext(ctx)
	if session == nil || onStdio(ctx) {
		return ""
	}
	if versioned, ok := session.(server.SessionWithProtocolVersion); ok && versioned.ProtocolVersion() == "" {
		return ""
	}
	return session.SessionID()
}

func onStdio(ctx context.Context) bool {
	session := server.ClientSessionFromContext(ctx)
	return session != nil && session.SessionID() == stdioSession
}
