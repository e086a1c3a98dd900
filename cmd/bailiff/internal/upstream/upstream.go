// Package upstream asks an MCP server for its tools, and keeps each definition
// as it came on the wire. An SDK's client would drop the fields that it does not
// know and round numbers, and so change the pin.
package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/policy"
)

const (
	legacyVersion = "2025-11-25"
	modernVersion = "2026-07-28"

	// Bounds on what a server may send.
	maxPages = 1000
	maxBytes = 64 << 20
)

var errTooLarge = fmt.Errorf("the server sent more than %d MiB", maxBytes>>20)

// A Listing is what a server says of itself and its tools.
type Listing struct {
	Name, Version string
	Tools         []*policy.Definition

	// DemandedAuth says whether it refused a client with no credentials. It is
	// nil unless the server was reached over HTTP.
	DemandedAuth *bool
}

// A wire carries messages to and from a server.
type wire interface {
	Read(context.Context) (jsonrpc.Message, error)
	Write(context.Context, jsonrpc.Message) error
}

type object = map[string]any

// A session is one conversation with a server.
type session struct {
	wire    wire
	client  mcp.Implementation
	lastID  float64
	room    int    // bytes of definitions still accepted
	version string // of the protocol, once known
	method  string // of the request in flight
}

func newSession(clientVersion string) *session {
	return &session{room: maxBytes, client: mcp.Implementation{Name: "bailiff", Version: clientVersion}}
}

// initialize opens a conversation in the way of the revisions before 2026-07-28.
func (s *session) initialize(ctx context.Context) (Listing, error) {
	var result struct {
		ProtocolVersion string
		ServerInfo      struct{ Name, Version string }
	}
	params := object{"protocolVersion": legacyVersion, "capabilities": object{}, "clientInfo": s.client}
	if err := s.call(ctx, "initialize", params, &result); err != nil {
		return Listing{}, err
	}
	s.version = min(result.ProtocolVersion, legacyVersion)
	if err := s.wire.Write(ctx, &jsonrpc.Request{Method: "notifications/initialized"}); err != nil {
		return Listing{}, fmt.Errorf("initialize: %w", err)
	}
	return Listing{Name: result.ServerInfo.Name, Version: result.ServerInfo.Version}, nil
}

// discover opens a conversation with a server that knows no handshake.
func (s *session) discover(ctx context.Context) (Listing, error) {
	var result struct {
		Meta struct {
			Server struct{ Name, Version string } `json:"io.modelcontextprotocol/serverInfo"`
		} `json:"_meta"`
	}
	s.version = modernVersion
	err := s.call(ctx, "server/discover", object{}, &result)
	return Listing{Name: result.Meta.Server.Name, Version: result.Meta.Server.Version}, err
}

// list walks the pages of tools/list.
func (s *session) list(ctx context.Context) ([]*policy.Definition, error) {
	var tools []*policy.Definition
	names, cursors, params := map[string]bool{}, map[string]bool{}, object{}
	for range maxPages {
		// A map, unlike a struct, does not take "Tools" for "tools".
		var result map[string]json.RawMessage
		if err := s.call(ctx, "tools/list", params, &result); err != nil {
			return nil, err
		}
		if s.room -= len(result["tools"]); s.room < 0 {
			return nil, errTooLarge
		}
		page, cursor, err := readPage(result)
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

func readPage(result map[string]json.RawMessage) (tools []*policy.Definition, cursor string, err error) {
	var raws []json.RawMessage
	if json.Unmarshal(result["tools"], &raws) != nil {
		return nil, "", errors.New(`the reply has no list of "tools"`)
	}
	if raw, ok := result["nextCursor"]; ok && json.Unmarshal(raw, &cursor) != nil {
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

// call sends a request and waits for its reply.
func (s *session) call(ctx context.Context, method string, params object, result any) error {
	if s.version == modernVersion {
		params["_meta"] = object{
			mcp.MetaKeyProtocolVersion:    modernVersion,
			mcp.MetaKeyClientInfo:         s.client,
			mcp.MetaKeyClientCapabilities: object{},
		}
	}
	s.method = method
	raw, err := s.exchange(ctx, method, params)
	if ctx.Err() != nil {
		return fmt.Errorf("no answer to %s: %w", method, context.Cause(ctx))
	}
	if err == nil {
		err = json.Unmarshal(raw, result)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return nil
}

func (s *session) exchange(ctx context.Context, method string, params object) (json.RawMessage, error) {
	s.lastID++
	id, err := jsonrpc.MakeID(s.lastID)
	if err != nil {
		return nil, err
	}
	raw, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	if err := s.wire.Write(ctx, &jsonrpc.Request{ID: id, Method: method, Params: raw}); err != nil {
		return nil, err
	}
	for {
		message, err := s.wire.Read(ctx)
		if err != nil {
			return nil, err
		}
		switch m := message.(type) {
		case *jsonrpc.Response:
			if m.ID == id {
				return m.Result, m.Error
			}
		case *jsonrpc.Request:
			if err := s.answer(ctx, m); err != nil {
				return nil, err
			}
		}
	}
}

// answer replies to the server's own request, for which it may be waiting.
func (s *session) answer(ctx context.Context, request *jsonrpc.Request) error {
	switch {
	case !request.IsCall():
		return nil
	case request.Method == "ping":
		return s.wire.Write(ctx, &jsonrpc.Response{ID: request.ID, Result: json.RawMessage("{}")})
	}
	return s.wire.Write(ctx, &jsonrpc.Response{ID: request.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "method not found"}})
}
