// Gateway is a reverse proxy to any MCP server, with a policy for each bearer
// token.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/examples/internal/demo"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

// grants maps each token's hash to its grant. A real gateway stores only hashes.
var grants = map[[sha256.Size]byte]string{
	sha256.Sum256([]byte("Bearer reader-token")): "reader",
	sha256.Sum256([]byte("Bearer editor-token")): "editor",
}

func identify(r *http.Request) (policy.Caller, error) {
	grant, known := grants[sha256.Sum256([]byte(r.Header.Get("Authorization")))]
	if !known {
		return policy.Caller{}, errors.New("unknown token")
	}
	return policy.Caller{Grant: grant}, nil
}

func newGateway(upstream *url.URL) http.Handler {
	policies := map[string]*policy.Policy{
		"reader": parse(`{"version": "1", "default": "deny", "tools": {"get_*": {}}}`),
		"editor": parse(`{"version": "1", "default": "allow"}`),
	}
	guard, err := mcpmw.New(nil, mcpmw.WithPolicyFor(
		func(_ context.Context, caller policy.Caller, _ *policy.Policy) (*policy.Policy, error) {
			return policies[caller.Grant], nil
		}))
	demo.Check(err)

	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(upstream)
		r.Out.Header.Del("Authorization") // the token is for the gateway alone
	}}
	return guard.HTTP(proxy, mcpmw.WithHTTPCaller(identify))
}

func main() {
	wiki := demo.NewServer("get_page", "edit_page")
	upstream := httptest.NewServer(mcp.NewStreamableHTTPHandler(
		func(*http.Request) *mcp.Server { return wiki }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer upstream.Close()
	address, err := url.Parse(upstream.URL)
	demo.Check(err)
	gateway := httptest.NewServer(newGateway(address))
	defer gateway.Close()

	for _, token := range []bearer{"reader-token", "editor-token"} {
		fmt.Println("with", token)
		agent := demo.Dial(&mcp.StreamableClientTransport{Endpoint: gateway.URL, HTTPClient: &http.Client{Transport: token}})
		agent.Call("get_page", `{}`)
		agent.Call("edit_page", `{}`)
		demo.Check(agent.Close())
	}
}

func parse(document string) *policy.Policy {
	p, err := policy.Parse([]byte(document))
	demo.Check(err)
	return p
}

// A bearer sends requests with itself as their token.
type bearer string

func (token bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}
