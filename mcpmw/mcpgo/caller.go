package mcpgo

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"

	"github.com/mark3labs/mcp-go/server"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	// stdioSession is what mcp-go calls its stdio connection, which is no MCP session.
	stdioSession = "stdio"
	// maxSessionBytes bounds what a made-up session id costs in a counter's key.
	maxSessionBytes = 128
)

// WithCaller gives the way to tell who sent a request. What HTTP middleware put
// in the request's context is in ctx; header is empty on stdio.
//
// Take the caller only from what the host has verified. A Session left empty is
// filled in. An error refuses the request, and its text is shown to the agent.
func WithCaller(identify func(ctx context.Context, header http.Header) (policy.Caller, error)) Option {
	return func(p *protector) { p.identify = identify }
}

func (p *protector) caller(ctx context.Context, header http.Header) (policy.Caller, error) {
	var caller policy.Caller
	if p.identify != nil {
		var err error
		if caller, err = p.identify(ctx, header); err != nil {
			return policy.Caller{}, err
		}
	}
	if caller.Session != "" {
		return caller, nil
	}
	// mcp-go accepts an id that it never gave out, so one only ever subdivides a grant.
	switch id := sessionID(ctx); {
	case len(id) > maxSessionBytes:
		caller.Session = fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(id)))
	case id != stdioSession:
		caller.Session = id
	}
	return caller, nil
}

func sessionID(ctx context.Context) string {
	if session := server.ClientSessionFromContext(ctx); session != nil {
		return session.SessionID()
	}
	return ""
}
