package relay

import (
	"bytes"
	"context"
	"errors"
	"sync"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// OwnRequests holds the relay's own requests to one peer until they are answered.
type OwnRequests struct {
	mu      sync.Mutex
	answers map[string]chan answer
	closed  bool
}

type answer struct {
	response *jsonrpc.Message
	err      error
}

// ErrPeerGone is what a request ends in if its peer has gone.
var ErrPeerGone = errors.New("the peer has gone")

// Send sends a request and waits for its response. If ctx ends first, it tells the peer.
func (a *OwnRequests) Send(ctx context.Context, send SendFunc, id jsonrpc.ID, method string, params []byte) (*jsonrpc.Message, error) {
	sent := false
	response, err := a.Await(ctx, id, func() error {
		err := send(ctx, jsonrpc.Request(id, method, params))
		sent = err == nil
		return err
	})
	if sent && err != nil && errors.Is(err, ctx.Err()) {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), Grace)
		defer cancel()
		// The peer is only being told that it can stop.
		_ = send(brief, jsonrpc.Notification(wire.Cancelled, rawjson.Object(jsonrpc.Set(jsonrpc.RequestID, id.JSON()))))
	}
	return response, err
}

// Await calls ask, and waits for [OwnRequests.Deliver] to bring the response with that id.
func (a *OwnRequests) Await(ctx context.Context, id jsonrpc.ID, ask func() error) (*jsonrpc.Message, error) {
	answered, ok := a.expect(id)
	if !ok {
		return nil, ErrPeerGone
	}
	defer a.take(id)
	if err := ask(); err != nil {
		return nil, err
	}
	select {
	case got := <-answered:
		return got.response, got.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (a *OwnRequests) expect(id jsonrpc.ID) (<-chan answer, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, false
	}
	if a.answers == nil {
		a.answers = map[string]chan answer{}
	}
	answered := make(chan answer, 1)
	a.answers[id.Key()] = answered
	return answered, true
}

func (a *OwnRequests) take(id jsonrpc.ID) chan<- answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	answered := a.answers[id.Key()]
	delete(a.answers, id.Key())
	return answered
}

// Deliver hands a copy of a response to the request that waits for it, if any.
func (a *OwnRequests) Deliver(m *jsonrpc.Message) {
	if answered := a.take(m.ID); answered != nil {
		answered <- answer{response: detachMessage(m)}
	}
}

// Fail ends the request with that id, if it waits.
func (a *OwnRequests) Fail(id jsonrpc.ID, err error) {
	if answered := a.take(id); answered != nil {
		answered <- answer{err: err}
	}
}

// Close fails every request, now and from now on.
func (a *OwnRequests) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, answered := range a.answers {
		answered <- answer{err: ErrPeerGone}
	}
	a.answers, a.closed = nil, true
}

// detachMessage returns a copy of m that outlives the buffer it was read from.
func detachMessage(m *jsonrpc.Message) *jsonrpc.Message {
	m, _ = jsonrpc.Parse(bytes.Clone(m.Raw)) // these bytes have been parsed before
	return m
}
