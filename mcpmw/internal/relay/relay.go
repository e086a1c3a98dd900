// Package relay holds what the HTTP and stdio wrappers share: reading a client's
// messages as any server would, tying responses to requests, and editing both.
// It decides no rule.
package relay

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/mcpmw/internal/budget"
	"github.com/toolbailiff/bailiff/policy"
)

// Grace bounds the waits that are a courtesy to a peer that is leaving.
const Grace = 2 * time.Second

// Config is what the host can set.
type Config struct {
	MessageBytes, ReplyBytes int
	InFlight, Sessions       int
	Bytes                    *budget.Pool
	HTTPCaller               func(*http.Request) (policy.Caller, error)
	StdioCaller              policy.Caller
}

// A Relay is what both transports keep for the server that they wrap.
type Relay struct {
	Config
	Guard Guard
	*ownIDs
}

// New returns the relay for one server.
func New(guard Guard, config Config) *Relay {
	return &Relay{Config: config, Guard: guard, ownIDs: newOwnIDs()}
}

// NewWaitSlots returns the places of the calls that may wait for an approval.
func (r *Relay) NewWaitSlots() chan struct{} { return make(chan struct{}, r.InFlight-r.InFlight/2) }

// A Client translates between one caller and the server, whatever the transport.
type Client struct {
	*Relay
	Caller       policy.Caller
	Conversation *Conversation
	WaitSlots    chan struct{}
}

// A SendFunc delivers one message to a peer, or gives up when ctx ends.
type SendFunc func(ctx context.Context, message []byte) error

// elicitBy asks the client a question through send.
func (c *Client) elicitBy(send SendFunc) func(context.Context, json.RawMessage) (json.RawMessage, error) {
	return func(ctx context.Context, params json.RawMessage) (json.RawMessage, error) {
		m, err := c.Conversation.Questions.Send(ctx, send, c.secretID(), wire.Elicit, params)
		if err != nil {
			return nil, err
		}
		if m.Error != nil {
			return nil, fmt.Errorf("the client answered the question with the error %.200q", m.Error)
		}
		return m.Result, nil
	}
}

// ShowsForms reports whether a client's capabilities include form elicitation,
// which an elicitation capability that names no mode also stands for.
func ShowsForms(capabilities []byte) bool {
	modes := rawjson.Member(capabilities, "elicitation")
	return rawjson.IsObject(modes) && (rawjson.IsObject(rawjson.Member(modes, "form")) || rawjson.IsNull(rawjson.Member(modes, "url")))
}
