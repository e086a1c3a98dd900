package mcpmw

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	methodCall         = "tools/call"
	methodList         = "tools/list"
	methodInitialize   = "initialize"
	methodElicit       = "elicitation/create"
	methodInitialized  = "notifications/initialized"
	methodCancelled    = "notifications/cancelled"
	methodListChanged  = "notifications/tools/list_changed"
	methodAcknowledged = "notifications/subscriptions/acknowledged"

	metaVersion      = "io.modelcontextprotocol/protocolVersion"
	metaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	metaSubscription = "io.modelcontextprotocol/subscriptionId"
	metaLogLevel     = "io.modelcontextprotocol/logLevel"

	// firstModernRevision has no handshake, sessions or requests from the server.
	firstModernRevision = "2026-07-28"

	// wireGrace bounds the waits that are a courtesy to a peer that is leaving.
	wireGrace = 2 * time.Second
)

// A relay is what the HTTP and stdio wrappers keep for the server they wrap.
type relay struct {
	wireConfig
	guard     *Guard
	catalogue Catalogue
	idPrefix  string // of the requests that the relay makes itself
}

func (g *Guard) newRelay(config wireConfig) *relay {
	return &relay{wireConfig: config, guard: g, idPrefix: "bailiff-" + rand.Text()[:8] + "-"}
}

// newID returns an id that no peer uses or can guess.
func (r *relay) newID() jsonrpc.ID { return jsonrpc.StringID(r.idPrefix + rand.Text()) }

func (r *relay) owns(id jsonrpc.ID) bool { return strings.HasPrefix(id.Key(), r.idPrefix) }

func (r *relay) newWaitSlots() chan struct{} { return make(chan struct{}, r.inFlight-r.inFlight/2) }

// A link translates between one caller and the server, whatever the transport.
type link struct {
	*relay
	caller policy.Caller
	conv   *conversation
	// subscribed is told of a subscription to changes of the tool list.
	subscribed func(jsonrpc.ID)
	waitSlots  chan struct{}
}

// A sendFunc delivers one message to a peer, or gives up when ctx ends.
type sendFunc func(ctx context.Context, message []byte) error

// A listFunc sends tools/list to the server and returns the response.
type listFunc func(ctx context.Context, params []byte) (*jsonrpc.Message, error)

// awaited holds the relay's own requests to one peer until they are answered.
type awaited struct {
	mu      sync.Mutex
	answers map[string]chan *jsonrpc.Message
	closed  bool
}

var errPeerGone = errors.New("the peer has gone")

// request sends a request and waits for [awaited.deliver] to bring the response.
func (a *awaited) request(ctx context.Context, send sendFunc, id jsonrpc.ID, method string, params []byte) (*jsonrpc.Message, error) {
	answer, ok := a.expect(id)
	if !ok {
		return nil, errPeerGone
	}
	defer a.take(id)
	if err := send(ctx, jsonrpc.Request(id, method, params)); err != nil {
		return nil, err
	}
	select {
	case m, ok := <-answer:
		if !ok {
			return nil, errPeerGone
		}
		return m, nil
	case <-ctx.Done():
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), wireGrace)
		defer cancel()
		// The peer is only being told that it can stop.
		_ = send(brief, jsonrpc.Notification(methodCancelled, jsonrpc.Object(jsonrpc.Set(jsonrpc.RequestID, id.JSON()))))
		return nil, ctx.Err()
	}
}

func (a *awaited) expect(id jsonrpc.ID) (<-chan *jsonrpc.Message, bool) {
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

func (a *awaited) take(id jsonrpc.ID) chan<- *jsonrpc.Message {
	a.mu.Lock()
	defer a.mu.Unlock()
	answer := a.answers[id.Key()]
	delete(a.answers, id.Key())
	return answer
}

// deliver hands a copy of a response to the request that waits for it, if any.
func (a *awaited) deliver(m *jsonrpc.Message) {
	if answer := a.take(m.ID); answer != nil {
		answer <- detachMessage(m)
	}
}

// close fails every request, now and from now on.
func (a *awaited) close() {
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

// listPages asks for tools in the way that the client made its call.
func listPages(call *jsonrpc.Message, list listFunc) ListFunc {
	return func(ctx context.Context, cursor string) ([]json.RawMessage, string, error) {
		meta := jsonrpc.EditObject(call.Get(jsonrpc.Meta), jsonrpc.Edit{Name: "progressToken"}, jsonrpc.Edit{Name: metaLogLevel})
		params := []jsonrpc.Edit{jsonrpc.Set(jsonrpc.Meta, meta)}
		if cursor != "" {
			params = append(params, jsonrpc.Edit{Name: "cursor", Value: jsonrpc.Quote(cursor)})
		}
		m, err := list(ctx, jsonrpc.Object(params...))
		if err != nil {
			return nil, "", err
		}
		if m.Error != nil {
			return nil, "", fmt.Errorf("the server answered tools/list with the error %.200q", m.Error)
		}
		tools, err := toolsOfPage(m)
		next, _ := jsonrpc.String(m.Get(jsonrpc.NextCursor))
		return tools, next, err
	}
}

// elicitBy asks the client a question through send.
func (l *link) elicitBy(send sendFunc) ElicitFunc {
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		m, err := l.conv.questions.request(ctx, send, l.newID(), methodElicit, params)
		if err != nil {
			return nil, err
		}
		if m.Error != nil {
			return nil, fmt.Errorf("the client answered the question with the error %.200q", m.Error)
		}
		return m.Result, nil
	}
}

func isModern(request *jsonrpc.Message) bool {
	version, _ := jsonrpc.String(jsonrpc.Lookup(request.Get(jsonrpc.Meta), metaVersion))
	return version >= firstModernRevision
}

// showsForms reports whether a client's capabilities include form elicitation,
// which an elicitation capability that names no mode also stands for.
func showsForms(capabilities []byte) bool {
	modes := jsonrpc.Lookup(capabilities, "elicitation")
	return jsonrpc.IsObject(modes) && (jsonrpc.IsObject(jsonrpc.Lookup(modes, "form")) || jsonrpc.IsNull(jsonrpc.Lookup(modes, "url")))
}

// listChangedNotice is for a subscription, or for a legacy client if there is none.
func listChangedNotice(subscription jsonrpc.ID) []byte {
	if !subscription.Valid() {
		return jsonrpc.Notification(methodListChanged, nil)
	}
	meta := jsonrpc.Object(jsonrpc.Edit{Name: metaSubscription, Value: subscription.JSON()})
	return jsonrpc.Notification(methodListChanged, jsonrpc.Object(jsonrpc.Set(jsonrpc.Meta, meta)))
}

// announceChanges calls announce after each change of policy, from a goroutine
// that runs until stop is called. Changes that come meanwhile are announced once.
func (r *relay) announceChanges(announce func()) (stop func()) {
	changed, quit := make(chan struct{}, 1), make(chan struct{})
	unsubscribe := r.guard.OnPolicyChange(func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	})
	var announcer sync.WaitGroup
	announcer.Go(func() {
		for {
			select {
			case <-changed:
				announce()
			case <-quit:
				return
			}
		}
	})
	return func() {
		unsubscribe()
		close(quit)
		announcer.Wait()
	}
}
