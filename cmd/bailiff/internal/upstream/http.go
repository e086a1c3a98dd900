package upstream

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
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
		t := &httpTransport{session: newSession(clientVersion), endpoint: endpoint, header: header}
		listing, opened, err := t.run(ctx, way.modern, way.sse)
		if err == nil {
			return listing, nil
		}
		if t.unauthorized() {
			return Listing{}, fmt.Errorf("%w (HTTP %d)", ErrUnauthorized, t.status)
		}
		if firstErr == nil || opened {
			firstErr = t.reword(err)
		}
		_, refused := errors.AsType[rpcError](err)
		if opened || ctx.Err() != nil || t.status == 0 || t.status < http.StatusBadRequest && !refused {
			break
		}
	}
	return Listing{}, firstErr
}

// reword gives the status, and leaves out the URL, whose query may hold a key.
func (t *httpTransport) reword(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot scan %s: %w", t.endpoint.Host, failed.Err)
	}
	switch {
	case t.status == http.StatusNotFound, t.status == http.StatusMethodNotAllowed:
		return fmt.Errorf("%w (HTTP %d); check the URL's path, which is often /mcp", err, t.status)
	case t.status >= http.StatusBadRequest:
		return fmt.Errorf("%w (HTTP %d)", err, t.status)
	}
	return err
}

func (t *httpTransport) run(ctx context.Context, modern, sse bool) (listing Listing, opened bool, err error) {
	t.transport = t
	defer t.close(ctx)
	if sse {
		if err := t.openEventStream(ctx); err != nil {
			return Listing{}, false, err
		}
	}
	open := t.initialize
	if modern {
		open = t.discover
	}
	if listing, err = open(ctx); err != nil {
		return Listing{}, false, err
	}
	err = t.list(ctx, &listing)
	return listing, true, err
}
