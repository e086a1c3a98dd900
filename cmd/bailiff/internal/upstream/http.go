package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ErrUnauthorized says that the server answered with status 401 or 403.
var ErrUnauthorized = errors.New("the server demands authentication")

// FromURL lists the tools of an HTTP server, sending header with each request.
// If there is a header it also asks without, to learn whether one is needed.
func FromURL(ctx context.Context, address string, header http.Header, clientVersion string) (Listing, error) {
	endpoint, err := url.Parse(address)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return Listing{}, errors.New("the URL must start with http:// or https:// and name a host")
	}
	header = header.Clone()
	if user := endpoint.User; user != nil {
		request := http.Request{Header: http.Header{}}
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
		maps.Copy(request.Header, header)
		header, endpoint.User = request.Header, nil
	}

	listing, err := fetch(ctx, endpoint, header, clientVersion)
	if err != nil {
		return Listing{}, err
	}
	if len(header) > 0 {
		_, err = fetch(ctx, endpoint, nil, clientVersion)
	}
	if errors.Is(context.Cause(ctx), context.Canceled) {
		return Listing{}, context.Canceled
	}
	if demanded := errors.Is(err, ErrUnauthorized); demanded || err == nil {
		listing.DemandedAuth = &demanded
	}
	return listing, nil
}

// fetch tries streamable HTTP with a handshake, then without, then HTTP+SSE.
func fetch(ctx context.Context, endpoint *url.URL, header http.Header, clientVersion string) (Listing, error) {
	var firstErr error
	for _, way := range []struct{ modern, sse bool }{{}, {modern: true}, {sse: true}} {
		a := &attempt{session: newSession(clientVersion), endpoint: endpoint, header: header}
		listing, opened, err := a.run(ctx, way.modern, way.sse)
		if err == nil {
			return listing, nil
		}
		if a.status == http.StatusUnauthorized || a.status == http.StatusForbidden {
			return Listing{}, fmt.Errorf("%w (HTTP %d)", ErrUnauthorized, a.status)
		}
		if firstErr == nil || opened {
			firstErr = a.reword(err)
		}
		_, refused := errors.AsType[*jsonrpc.Error](err)
		if opened || ctx.Err() != nil || a.status == 0 || a.status < http.StatusBadRequest && !refused {
			break
		}
	}
	return Listing{}, firstErr
}

// An attempt is one conversation over HTTP, and the http.RoundTripper for it.
type attempt struct {
	*session
	endpoint *url.URL
	header   http.Header
	status   int // of the last answer to a POST
}

// reword gives the status, and leaves out the URL, whose query may hold a key.
func (a *attempt) reword(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot scan %s: %w", a.endpoint.Host, failed.Err)
	}
	switch {
	case a.status == http.StatusNotFound, a.status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w (HTTP %d); check the URL's path, which is often /mcp", err, a.status)
	case a.status >= http.StatusBadRequest:
		return fmt.Errorf("%w (HTTP %d)", err, a.status)
	}
	return err
}

func (a *attempt) run(ctx context.Context, modern, sse bool) (listing Listing, opened bool, err error) {
	client := &http.Client{Transport: a}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: a.endpoint.String(), HTTPClient: client, MaxRetries: -1}
	if sse {
		transport = &mcp.SSEClientTransport{Endpoint: a.endpoint.String(), HTTPClient: client}
	}
	connection, err := transport.Connect(ctx)
	if err != nil {
		return Listing{}, false, err
	}
	defer connection.Close()
	a.wire = connection

	open := a.initialize
	if modern {
		open = a.discover
	}
	if listing, err = open(ctx); err != nil {
		return Listing{}, false, err
	}
	listing.Tools, err = a.list(ctx)
	return listing, true, err
}

// RoundTrip adds the headers, and keeps them from any other origin.
func (a *attempt) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != a.endpoint.Scheme || request.URL.Host != a.endpoint.Host {
		return nil, fmt.Errorf("the server points to %s://%s; scan that address if you trust it", request.URL.Scheme, request.URL.Host)
	}
	ctx := request.Context()
	if request.Method == http.MethodDelete { // ending the session is a courtesy
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Second)
		defer cancel()
	}
	request = request.Clone(ctx)
	maps.Copy(request.Header, a.header)
	if a.version != "" {
		request.Header.Set("Mcp-Protocol-Version", a.version)
	}
	if a.version == modernVersion {
		request.Header.Set("Mcp-Method", a.method)
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if request.Method == http.MethodPost {
		a.status = response.StatusCode
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
	return response, nil
}
