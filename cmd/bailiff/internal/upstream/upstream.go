// Package upstream asks an MCP server for its tools, and keeps each definition
// as it came on the wire. An SDK's client would drop the fields that it does not
// know and round numbers, and so change the pin.
package upstream

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	lastLegacyRevision = "2025-11-25"

	// Bounds on what a server may send.
	maxPages = 1000
	maxBytes = 64 << 20
)

var (
	errTooLarge = fmt.Errorf("the server sent more than %d MiB", maxBytes>>20)
	errClosed   = errors.New("the server ended without answering")
)

// A Listing is what a server says of itself and its tools.
type Listing struct {
	Name, Version string
	Instructions  string // for the model, on how to use the server
	Tools         []*policy.Definition

	// Resources and Templates hold descriptions by URI, and Prompts by name.
	// Unlisted says why any of the three could not be listed.
	Resources, Templates, Prompts map[string]string
	Unlisted                      []error

	// DemandedAuth says whether it refused a client with no credentials. It is
	// nil unless the server was reached over HTTP.
	DemandedAuth *bool
}

// A transport carries messages to and from a server.
type transport interface {
	send(ctx context.Context, message []byte) error
	// receive returns the next text that should be a message, valid until the next call.
	receive() ([]byte, error)
}

// An rpcError is a server's error response.
type rpcError struct{ response *jsonrpc.Message }

func (e rpcError) Error() string {
	return cmp.Or(textAt(e.response.Error, "message"), "an error with no message")
}

func textAt(object []byte, path ...string) string {
	text, _ := rawjson.String(rawjson.Member(object, path...))
	return text
}

type object = map[string]any

// A session is one conversation with a server.
type session struct {
	transport transport
	client    object
	lastID    int64
	room      int           // bytes of definitions still accepted
	revision  string        // of the protocol, once known
	noTools   bool          // the server has declared its capabilities, and tools are not among them
	offers    []policy.Kind // which of resources and prompts it has declared
	noise     tail          // what came that is no message, such as a banner
}

func newSession(clientVersion string) *session {
	return &session{room: maxBytes, client: object{"name": "bailiff", "version": clientVersion}}
}

// initialize opens a conversation in the way of the revisions before 2026-07-28.
func (s *session) initialize(ctx context.Context) (Listing, error) {
	reply, err := s.call(ctx, wire.Initialize, object{"protocolVersion": lastLegacyRevision, "capabilities": object{}, "clientInfo": s.client})
	if err != nil {
		return Listing{}, err
	}
	s.revision = min(textAt(reply.Result, "protocolVersion"), lastLegacyRevision)
	if err := s.transport.send(ctx, jsonrpc.Notification(wire.Initialized, nil)); err != nil {
		return Listing{}, fmt.Errorf("initialize: %w", err)
	}
	return s.opened(reply, "serverInfo"), nil
}

// discover opens a conversation with a server that knows no handshake.
func (s *session) discover(ctx context.Context) (Listing, error) {
	s.revision = wire.FirstModernRevision
	reply, err := s.call(ctx, wire.Discover, object{})
	if err != nil {
		return Listing{}, err
	}
	return s.opened(reply, "_meta", "io.modelcontextprotocol/serverInfo"), nil
}

// opened reads what a server says of itself.
func (s *session) opened(reply *jsonrpc.Message, infoPath ...string) Listing {
	capabilities, serverInfo := reply.Get(jsonrpc.Capabilities), rawjson.Member(reply.Result, infoPath...)
	s.noTools = rawjson.IsObject(capabilities) && !rawjson.MayHave(capabilities, "tools")
	for _, kind := range []policy.Kind{policy.KindResource, policy.KindPrompt} {
		if rawjson.MayHave(capabilities, string(kind)+"s") {
			s.offers = append(s.offers, kind)
		}
	}
	return Listing{Name: textAt(serverInfo, "name"), Version: textAt(serverInfo, "version"), Instructions: textAt(reply.Result, "instructions")}
}

// call sends a request and waits for its result.
func (s *session) call(ctx context.Context, method string, params object) (*jsonrpc.Message, error) {
	if s.revision == wire.FirstModernRevision {
		params["_meta"] = object{wire.MetaVersion: s.revision, wire.MetaCapabilities: object{}, "io.modelcontextprotocol/clientInfo": s.client}
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	s.lastID++
	id := jsonrpc.IntegerID(s.lastID)
	reply, err := s.exchange(ctx, id, jsonrpc.Request(id, method, encoded))
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer to %s: %w", method, context.Cause(ctx))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", method, err)
	case reply.Error != nil:
		return nil, fmt.Errorf("%s: %w", method, rpcError{reply})
	}
	return reply, nil
}

func (s *session) exchange(ctx context.Context, id jsonrpc.ID, request []byte) (*jsonrpc.Message, error) {
	if err := s.transport.send(ctx, request); err != nil {
		return nil, err
	}
	isReply := func(m *jsonrpc.Message) bool { return m.IsResponse() && m.ID.Key() == id.Key() }
	for ctx.Err() == nil {
		data, err := s.transport.receive()
		if err != nil {
			return nil, err
		}
		messages, _, fault := jsonrpc.ParseFromServer(bytes.Clone(data))
		if fault != nil {
			if isReply(jsonrpc.Salvage(data)) {
				return nil, fault
			}
			fmt.Fprintf(&s.noise, "%s\n", jsonrpc.TrimLineEnd(data))
		}
		for _, m := range messages {
			if err := s.answer(ctx, m); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(messages, isReply); i >= 0 {
			return messages[i], nil
		}
	}
	return nil, ctx.Err()
}

// answer replies to the server's own request, for which it may be waiting.
func (s *session) answer(ctx context.Context, m *jsonrpc.Message) error {
	switch {
	case !m.IsRequest():
		return nil
	case m.Method == "ping":
		return s.transport.send(ctx, jsonrpc.Response(m.ID, []byte("{}")))
	}
	return s.transport.send(ctx, jsonrpc.ErrorResponse(m.ID, jsonrpc.CodeMethodNotFound, "method not found", nil))
}
