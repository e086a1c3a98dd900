// Package relay holds what the HTTP and stdio wrappers share: reading a client's
// messages as any server would, tying responses to requests, and editing both.
// It decides no rule.
package relay

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

// Grace bounds the waits that are a courtesy to a peer that is leaving.
const Grace = 2 * time.Second

// Config is what the host can set.
type Config struct {
	MessageBytes, ReplyBytes int
	InFlight, Sessions       int
	HTTPCaller               func(*http.Request) (policy.Caller, error)
	StdioCaller              policy.Caller
}

// A Relay is what both transports keep for the server that they wrap.
type Relay struct {
	Config
	Guard    Guard
	idPrefix string // of the requests that the relay makes itself
}

// New returns the relay for one server.
func New(guard Guard, config Config) *Relay {
	return &Relay{Config: config, Guard: guard, idPrefix: "bailiff-" + rand.Text()[:8] + "-"}
}

// NewID returns an id that no peer uses or can guess.
func (r *Relay) NewID() jsonrpc.ID { return jsonrpc.StringID(r.idPrefix + rand.Text()) }

// Owns reports whether the relay made id.
func (r *Relay) Owns(id jsonrpc.ID) bool { return strings.HasPrefix(id.Key(), r.idPrefix) }

// NewWaitSlots returns the places of the calls that may wait for an approval.
func (r *Relay) NewWaitSlots() chan struct{} { return make(chan struct{}, r.InFlight-r.InFlight/2) }

// A Client translates between one caller and the server, whatever the transport.
type Client struct {
	*Relay
	Caller       policy.Caller
	Conversation *Conversation
	// Subscribed is told of a subscription to changes of the tool list.
	Subscribed func(jsonrpc.ID)
	WaitSlots  chan struct{}
}

// A SendFunc delivers one message to a peer, or gives up when ctx ends.
type SendFunc func(ctx context.Context, message []byte) error

// A ListFunc sends tools/list to the server and returns the response.
type ListFunc func(ctx context.Context, params []byte) (*jsonrpc.Message, error)

// listPages asks for tools in the way that the client made its call.
func listPages(call *jsonrpc.Message, list ListFunc) func(context.Context, string) ([]json.RawMessage, string, error) {
	return func(ctx context.Context, cursor string) ([]json.RawMessage, string, error) {
		meta := rawjson.Edit(call.Get(jsonrpc.Meta), rawjson.Field{Name: "progressToken"}, rawjson.Field{Name: wire.MetaLogLevel})
		params := []rawjson.Field{jsonrpc.Set(jsonrpc.Meta, meta)}
		if cursor != "" {
			params = append(params, rawjson.Field{Name: "cursor", Value: rawjson.Quote(cursor)})
		}
		m, err := list(ctx, rawjson.Object(params...))
		if err != nil {
			return nil, "", err
		}
		if m.Error != nil {
			return nil, "", fmt.Errorf("the server answered tools/list with the error %.200q", m.Error)
		}
		tools, err := toolsOfPage(m)
		next, _ := rawjson.String(m.Get(jsonrpc.NextCursor))
		return tools, next, err
	}
}

// elicitBy asks the client a question through send.
func (c *Client) elicitBy(send SendFunc) func(context.Context, json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		m, err := c.Conversation.Questions.Send(ctx, send, c.NewID(), wire.Elicit, params)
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
	version, _ := rawjson.String(rawjson.Member(request.Get(jsonrpc.Meta), wire.MetaVersion))
	return version >= wire.FirstModernRevision
}

// ShowsForms reports whether a client's capabilities include form elicitation,
// which an elicitation capability that names no mode also stands for.
func ShowsForms(capabilities []byte) bool {
	modes := rawjson.Member(capabilities, "elicitation")
	return rawjson.IsObject(modes) && (rawjson.IsObject(rawjson.Member(modes, "form")) || rawjson.IsNull(rawjson.Member(modes, "url")))
}

// ListChangedNotice is for a subscription, or for a legacy client if there is none.
func ListChangedNotice(subscription jsonrpc.ID) []byte {
	if !subscription.Valid() {
		return jsonrpc.Notification(wire.ToolsChanged, nil)
	}
	meta := rawjson.Object(rawjson.Field{Name: wire.MetaSubscription, Value: subscription.JSON()})
	return jsonrpc.Notification(wire.ToolsChanged, rawjson.Object(jsonrpc.Set(jsonrpc.Meta, meta)))
}

// AnnounceChanges calls announce after each change of policy, from a goroutine
// that runs until stop is called. Changes that come meanwhile are announced once.
func (r *Relay) AnnounceChanges(announce func()) (stop func()) {
	changed, quit := make(chan struct{}, 1), make(chan struct{})
	unsubscribe := r.Guard.OnPolicyChange(func() {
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
