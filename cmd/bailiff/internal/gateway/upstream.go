package gateway

import (
	"fmt"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// Only these headers and MCP's own cross the gateway. So no token or cookie
// does, in either direction, and no connection is upgraded past the guard.
var (
	requestHeaders  = []string{"Accept", "Content-Type", "Last-Event-Id", "Traceparent", "Tracestate", "User-Agent"}
	responseHeaders = []string{"Allow", "Cache-Control", "Content-Encoding", "Content-Length", "Content-Type", "Retry-After", "X-Accel-Buffering"}
)

func keepOnly(header http.Header, names []string) {
	maps.DeleteFunc(header, func(name string, _ []string) bool {
		return !isProtocolHeader(name) && !slices.Contains(names, name)
	})
}

// isProtocolHeader is false for Mcp-Session_Id, which a server behind CGI or
// WSGI would take for a session that no signature has vouched for.
func isProtocolHeader(name string) bool {
	return strings.HasPrefix(name, "Mcp-Param-") || strings.HasPrefix(name, "Mcp-") && !strings.ContainsFunc(name, isPunctuation)
}

func isPunctuation(c rune) bool { return c != '-' && !unicode.IsLetter(c) && !unicode.IsDigit(c) }

func (to *route) newReverseProxy() http.Handler {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns // there is one host
	return &httputil.ReverseProxy{
		Transport:      transport,
		Rewrite:        to.rewrite,
		ModifyResponse: to.checkResponse,
		ErrorHandler:   to.upstreamFailed,
		ErrorLog:       log.New(io.Discard, "", 0), // it logs only streams that break, which the client sees
	}
}

// rewrite drops the client's path and query, which could reach another
// endpoint of the upstream or name another's session.
func (to *route) rewrite(r *httputil.ProxyRequest) {
	target := *to.URL
	r.Out.URL, r.Out.Host, r.Out.Trailer = &target, "", nil

	header := r.Out.Header
	keepOnly(header, requestHeaders)
	if signed := header.Get(sessionHeader); signed != "" {
		header.Set(sessionHeader, upstreamSession(signed))
	} else {
		// Outside a session nothing shows whose events these are.
		header.Del("Last-Event-Id")
		header.Del(sessionHeader)
	}
	maps.Copy(header, to.Header.Clone())
}

func (to *route) checkResponse(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized:
		// Passed on, it would tell the client that its own token is bad.
		return fmt.Errorf(`it answered %s: give it a credential with --upstream-header, or "headers" in --config`, response.Status)
	case status < 200, status >= 300 && status < 400:
		// A client that followed a redirect would leave the guard behind, and take its token along.
		return fmt.Errorf("it answered %s: the gateway needs its final URL%s", response.Status, redirectTarget(response))
	}
	keepOnly(response.Header, responseHeaders)
	if id := response.Header.Get(sessionHeader); id != "" {
		caller, err := callerOf(response.Request)
		if err != nil {
			return err
		}
		response.Header.Set(sessionHeader, to.sessions.sign(caller.Grant, id))
	}
	return nil
}

func redirectTarget(response *http.Response) string {
	to, err := response.Location()
	if err != nil {
		return ""
	}
	return fmt.Sprintf(" (it points to %s)", &url.URL{Scheme: to.Scheme, Host: to.Host, Path: to.Path})
}

func (to *route) upstreamFailed(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		to.Report(fmt.Errorf("%s: the upstream server failed: %w", to.Name, err))
	}
	http.Error(w, "The upstream server failed. The gateway's log says how.", http.StatusBadGateway)
}
