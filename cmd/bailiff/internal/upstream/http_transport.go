package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
)

// An httpTransport carries one session over streamable HTTP or HTTP+SSE.
type httpTransport struct {
	*session
	endpoint  *url.URL
	header    http.Header
	sessionID string
	status    int  // of the last answer to a POST
	oneStream bool // HTTP+SSE, where all replies come on the stream of a GET

	body     io.ReadCloser // that replies are read from
	splitter *sse.Splitter // nil if the body is a single message
	events   []sse.Fields  // read and not yet received
}

// openEventStream starts HTTP+SSE, whose first event says where to post.
func (t *httpTransport) openEventStream(ctx context.Context) error {
	response, err := t.do(ctx, http.MethodGet, &jsonrpc.Message{})
	if err != nil {
		return err
	}
	t.oneStream = true
	if t.readFrom(response); t.splitter == nil {
		return errors.New("the server sent no event stream")
	}
	address, err := t.nextEvent("endpoint")
	if err != nil {
		return err
	}
	endpoint, err := t.endpoint.Parse(string(address))
	if err != nil {
		return err
	}
	if err = t.checkOrigin(endpoint); err == nil {
		t.endpoint = endpoint
	}
	return err
}

func (t *httpTransport) send(ctx context.Context, message []byte) error {
	m, _ := jsonrpc.Parse(message) // it is our own
	response, err := t.do(ctx, http.MethodPost, m)
	if err != nil {
		return err
	}
	t.sessionID = cmp.Or(t.sessionID, response.Header.Get(wire.HeaderSession))
	if t.oneStream || !m.IsRequest() {
		return response.Body.Close()
	}
	t.readFrom(response)
	return nil
}

func (t *httpTransport) readFrom(response *http.Response) {
	if t.body != nil {
		t.body.Close()
	}
	t.body, t.splitter, t.events = response.Body, nil, nil
	if media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); media == wire.MediaEvents {
		t.splitter = &sse.Splitter{Event: jsonrpc.Buffer{Limit: maxBytes}, Skipped: func(error) error { return errTooLarge }, Emit: func(e sse.Event) error {
			t.events = append(t.events, sse.Event(bytes.Clone(e)).Fields())
			return nil
		}}
	}
}

func (t *httpTransport) receive() ([]byte, error) {
	if t.splitter != nil {
		return t.nextEvent("message")
	}
	data, err := io.ReadAll(t.body)
	if err == nil && len(data) == 0 {
		err = errClosed
	}
	return data, err
}

// nextEvent returns the data of the next event of a type. Clients skip the others.
func (t *httpTransport) nextEvent(eventType string) ([]byte, error) {
	buffer := make([]byte, 32<<10)
	for ended := error(nil); ; {
		for len(t.events) > 0 {
			event := t.events[0]
			if t.events = t.events[1:]; cmp.Or(string(event.Type), "message") == eventType && len(event.Data) > 0 {
				return event.Data, nil
			}
		}
		if ended != nil {
			return nil, ended
		}
		n, err := t.body.Read(buffer)
		if _, err := t.splitter.Write(buffer[:n]); err != nil {
			return nil, err
		}
		if ended = err; errors.Is(err, io.EOF) {
			ended = cmp.Or(t.splitter.Close(), errClosed)
		}
	}
}

func (t *httpTransport) close(ctx context.Context) {
	if t.body != nil {
		t.body.Close()
	}
	if t.sessionID == "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // ending the session is a courtesy
	defer cancel()
	if response, err := t.do(ctx, http.MethodDelete, &jsonrpc.Message{}); err == nil {
		response.Body.Close()
	}
}

// do sends one HTTP request. Any status but a success is an error.
func (t *httpTransport) do(ctx context.Context, verb string, m *jsonrpc.Message) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, verb, t.endpoint.String(), bytes.NewReader(m.Raw))
	if err != nil {
		return nil, err
	}
	set := func(wanted bool, name, value string) {
		if wanted {
			request.Header.Set(name, value)
		}
	}
	set(verb == http.MethodGet, "Accept", wire.MediaEvents)
	set(verb == http.MethodPost, "Accept", wire.MediaJSON+", "+wire.MediaEvents)
	set(verb == http.MethodPost, "Content-Type", wire.MediaJSON)
	set(t.sessionID != "", wire.HeaderSession, t.sessionID)
	maps.Copy(request.Header, t.header)
	set(t.revision != "", wire.HeaderVersion, t.revision)
	set(t.revision == wire.FirstModernRevision, wire.HeaderMethod, m.Method)

	client := http.Client{CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if len(earlier) == 10 {
			return errors.New("the server redirects without end")
		}
		return t.checkOrigin(next.URL)
	}}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	if verb == http.MethodPost {
		t.status = response.StatusCode
	}
	response.Body = http.MaxBytesReader(nil, response.Body, maxBytes)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	data, _ := io.ReadAll(response.Body) // the status is reason enough
	if reply := jsonrpc.Salvage(data); rawjson.IsObject(reply.Error) && !t.unauthorized() {
		return nil, rpcError{reply}
	}
	return nil, errors.New(cmp.Or(http.StatusText(response.StatusCode), "refused"))
}

func (t *httpTransport) unauthorized() bool {
	return t.status == http.StatusUnauthorized || t.status == http.StatusForbidden
}

// checkOrigin keeps the credentials from any other origin.
func (t *httpTransport) checkOrigin(to *url.URL) error {
	if to.Scheme != t.endpoint.Scheme || to.Host != t.endpoint.Host {
		return fmt.Errorf("the server points to %s://%s; scan that address if you trust it", to.Scheme, to.Host)
	}
	return nil
}
