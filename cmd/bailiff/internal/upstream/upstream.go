// Package upstream asks an MCP server for its tools, and keeps each definition
// as it came on the wire. An SDK's client would drop the fields that it does not
// know and round numbers, and so change the pin.
package upstream

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/policy"
)

const (
	lastLegacyRevision = "2025-11-25"
	codeMethodNotFound = -32601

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
	Tools         []*policy.Definition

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

// An rpcError is the message of a server's error response.
type rpcError string

func (e rpcError) Error() string { return string(e) }

func errorIn(m *jsonrpc.Message) rpcError { return rpcError(textAt(m.Error, "message")) }

func textAt(object []byte, path ...string) string {
	text, _ := rawjson.String(rawjson.Member(object, path...))
	return text
}

type object = map[string]any

// A session is one conversation with a server.
type session struct {
	transport transport
	client    object
	lastID    int
	room      int    // bytes of definitions still accepted
	revision  string // of the protocol, once known
	noise     tail   // what came that is no message, such as a banner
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
	return listingOf(rawjson.Member(reply.Result, "serverInfo")), nil
}

// discover opens a conversation with a server that knows no handshake.
func (s *session) discover(ctx context.Context) (Listing, error) {
	s.revision = wire.FirstModernRevision
	reply, err := s.call(ctx, wire.Discover, object{})
	if err != nil {
		return Listing{}, err
	}
	return listingOf(rawjson.Member(reply.Result, "_meta", "io.modelcontextprotocol/serverInfo")), nil
}

func listingOf(serverInfo []byte) Listing {
	return Listing{Name: textAt(serverInfo, "name"), Version: textAt(serverInfo, "version")}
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
	id, _ := jsonrpc.ParseID([]byte(strconv.Itoa(s.lastID)))
	reply, err := s.exchange(ctx, id, jsonrpc.Request(id, method, encoded))
	switch {
	case ctx.Err() != nil:
		return nil, fmt.Errorf("no answer to %s: %w", method, context.Cause(ctx))
	case err != nil:
		return nil, fmt.Errorf("%s: %w", method, err)
	case reply.Error != nil:
		return nil, fmt.Errorf("%s: %w", method, errorIn(reply))
	}
	return reply, nil
}

// exchange also answers the server's own requests, for which it may be waiting.
func (s *session) exchange(ctx context.Context, id jsonrpc.ID, request []byte) (*jsonrpc.Message, error) {
	err := s.transport.send(ctx, request)
	for err == nil && ctx.Err() == nil {
		var data []byte
		if data, err = s.transport.receive(); err != nil {
			break
		}
		switch m, fault := jsonrpc.Parse(bytes.Clone(data)); {
		case m.IsResponse() && m.ID.Key() == id.Key():
			return m, fault
		case fault != nil:
			fmt.Fprintf(&s.noise, "%s\n", jsonrpc.TrimLineEnd(data))
		case m.IsRequest() && m.Method == "ping":
			err = s.transport.send(ctx, jsonrpc.Response(m.ID, []byte("{}")))
		case m.IsRequest():
			err = s.transport.send(ctx, jsonrpc.ErrorResponse(m.ID, codeMethodNotFound, "method not found", nil))
		}
	}
	return nil, err
}

// list walks the pages of tools/list.
func (s *session) list(ctx context.Context) ([]*policy.Definition, error) {
	var tools []*policy.Definition
	names, cursors, params := map[string]bool{}, map[string]bool{}, object{}
	for range maxPages {
		reply, err := s.call(ctx, wire.ListTools, params)
		if err != nil {
			return nil, err
		}
		if s.room -= len(reply.Get(jsonrpc.Tools)); s.room < 0 {
			return nil, errTooLarge
		}
		page, cursor, err := readPage(reply)
		if err != nil {
			return nil, fmt.Errorf("tools/list: %w", err)
		}
		if cursors[cursor] {
			return nil, errors.New("tools/list: the server gave the same cursor twice, so its list never ends")
		}
		for _, tool := range page {
			if names[tool.Name()] {
				return nil, fmt.Errorf("tools/list: the server lists %q twice", tool.Name())
			}
			names[tool.Name()] = true
		}
		if tools = append(tools, page...); cursor == "" {
			return tools, nil
		}
		cursors[cursor], params = true, object{"cursor": cursor}
	}
	return nil, fmt.Errorf("tools/list: the list has more than %d pages", maxPages)
}

func readPage(reply *jsonrpc.Message) (tools []*policy.Definition, cursor string, err error) {
	raws, ok := rawjson.Elements(reply.Get(jsonrpc.Tools))
	if !ok && string(reply.Get(jsonrpc.Tools)) != "null" {
		return nil, "", errors.New(`the reply has no list of "tools"`)
	}
	if err := reply.Unambiguous(jsonrpc.Tools, jsonrpc.NextCursor); err != nil {
		return nil, "", err
	}
	if cursor, ok = rawjson.String(reply.Get(jsonrpc.NextCursor)); !ok && !rawjson.IsNull(reply.Get(jsonrpc.NextCursor)) {
		return nil, "", errors.New(`"nextCursor" is not a string`)
	}
	for i, raw := range raws {
		tool, err := policy.ParseDefinition(raw)
		if err != nil {
			return nil, "", fmt.Errorf("tool %d: %w", i+1, err)
		}
		tools = append(tools, tool)
	}
	return tools, cursor, nil
}
