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
	answers map[string]chan *jsonrpc.Message
	closed  bool
}

// ErrPeerGone is what a request ends in if its peer has gone.
var ErrPeerGone = errors.New("the peer has gone")

// Send sends a request and waits for [OwnRequests.Deliver] to bring the response.
func (a *OwnRequests) Send(ctx context.Context, send SendFunc, id jsonrpc.ID, method string, params []byte) (*jsonrpc.Message, error) {
	answer, ok := a.expect(id)
	if !ok {
		return nil, ErrPeerGone
	}
	defer a.take(id)
	if err := send(ctx, jsonrpc.Request(id, method, params)); err != nil {
		return nil, err
	}
	select {
	case m, ok := <-answer:
		if !ok {
			return nil, ErrPeerGone
		}
		return m, nil
	case <-ctx.Done():
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), Grace)
		defer cancel()
		// The peer is only being told that it can stop.
		_ = send(brief, jsonrpc.Notification(wire.Cancelled, rawjson.Object(jsonrpc.Set(jsonrpc.RequestID, id.JSON()))))
		return nil, ctx.Err()
	}
}

func (a *OwnRequests) expect(id jsonrpc.ID) (<-chan *jsonrpc.Message, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, false
	}
	if a.answers == nil {
		a.answers = map[string]chan *jsonrpc.Message{}
	}
	answer := make(chan *jsonrpc.Message, 1)
	a.answers[id.Key()] = answer
	return answer, true
}

func (a *OwnRequests) take(id jsonrpc.ID) chan<- *jsonrpc.Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := a.answers[id.Key()]
	delete(a.answers, id.Key())
	return answer
}

// Deliver hands a copy of a response to the request that waits for it, if any.
func (a *OwnRequests) Deliver(m *jsonrpc.Message) {
	if answer := a.take(m.ID); answer != nil {
		answer <- detachMessage(m)
	}
}

// Close fails every request, now and from now on.
func (a *OwnRequests) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, answer := range a.answers {
		close(answer)
	}
	a.answers, a.closed = nil, true
}

// detachMessage returns a copy of m that outlives the buffer it was read from.
func detachMessage(m *jsonrpc.Message) *jsonrpc.Message {
	m, _ = jsonrpc.Parse(bytes.Clone(m.Raw)) // these bytes have been parsed before
	return m
}
