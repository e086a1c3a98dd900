package mcpmw

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

const (
	resultComplete      = "complete"
	resultInputRequired = "input_required"
)

// A landFunc ends and returns the flight that a response answers, or returns nil.
type landFunc func(jsonrpc.ID) *flight

// fromServer returns what the client is to get of data from the server: data
// itself, something in its place, or nil. An error means that data is unreadable.
func (l *link) fromServer(ctx context.Context, data []byte, land landFunc) ([]byte, error) {
	m, err := jsonrpc.Parse(data)
	if errors.Is(err, jsonrpc.ErrBatch) {
		return l.batchFromServer(ctx, data, land)
	}
	if !readableReply(err) {
		return nil, err
	}
	return l.translate(ctx, m, land), nil
}

// readableReply allows for an odd id, which only makes a response match no request.
func readableReply(parseErr error) bool { return parseErr == nil || errors.Is(parseErr, jsonrpc.ErrID) }

// batchFromServer serves revision 2025-03-26, in which a server may batch.
func (l *link) batchFromServer(ctx context.Context, data []byte, land landFunc) ([]byte, error) {
	elements, ok := jsonrpc.Elements(data)
	if !ok {
		return nil, jsonrpc.ErrSyntax
	}
	messages := make([]*jsonrpc.Message, len(elements))
	for i, element := range elements {
		var err error
		if messages[i], err = jsonrpc.Parse(element); !readableReply(err) {
			return nil, err
		}
	}
	var kept []json.RawMessage
	changed := false
	for _, m := range messages {
		out := l.translate(ctx, m, land)
		changed = changed || !bytes.Equal(out, m.Raw)
		if out != nil {
			kept = append(kept, out)
		}
	}
	switch {
	case !changed:
		return data, nil
	case kept == nil:
		return nil, nil
	}
	return jsonrpc.Array(kept), nil
}

func (l *link) translate(ctx context.Context, m *jsonrpc.Message, land landFunc) []byte {
	if m.Method != "" {
		l.observe(m)
		return m.Raw
	}
	if l.owns(m.ID) {
		l.conv.fetches.deliver(m)
		return nil
	}
	var f *flight
	if m.ID.Valid() {
		if m.Error != nil {
			l.conv.noteError(m.ID)
		}
		f = land(m.ID)
	}
	if m.Result != nil && mayBeList(m, f) {
		f.settle(ctx, outcomeOfReply(m))
		return l.filterPage(ctx, m, f)
	}
	if f == nil || f.ticket == nil {
		return m.Raw
	}
	if kind, _ := jsonrpc.String(m.Get(jsonrpc.ResultType)); kind == resultInputRequired && !f.doubtful {
		toolState, _ := jsonrpc.String(m.Get(jsonrpc.RequestState))
		return m.With(jsonrpc.Set(jsonrpc.RequestState, jsonrpc.Quote(f.ticket.Continue(ctx, toolState))))
	}
	f.settle(ctx, outcomeOfReply(m))
	return m.Raw
}

// observe takes note of a notification from the server.
func (l *link) observe(m *jsonrpc.Message) {
	switch m.Method {
	case methodListChanged:
		l.catalogue.Invalidate()
	case methodAcknowledged:
		id, ok := jsonrpc.ParseID(jsonrpc.Lookup(m.Get(jsonrpc.Meta), metaSubscription))
		if ok && l.subscribed != nil && string(jsonrpc.Lookup(m.Get(jsonrpc.Notifications), "toolsListChanged")) == "true" {
			l.subscribed(id)
		}
	}
}

func outcomeOfReply(m *jsonrpc.Message) Outcome {
	if m.Error != nil {
		code, err := strconv.Atoi(string(jsonrpc.Lookup(m.Error, "code")))
		if err != nil || m.Result != nil || code == jsonrpc.CodeTimeout || code == jsonrpc.CodeCancelled {
			return Unknown
		}
		return Failed
	}
	kind, _ := jsonrpc.String(m.Get(jsonrpc.ResultType))
	isError := m.Get(jsonrpc.IsError)
	switch {
	case !jsonrpc.IsObject(m.Result), m.Unambiguous(jsonrpc.IsError, jsonrpc.ResultType) != nil,
		kind != "" && kind != resultComplete, !jsonrpc.IsNull(m.Get(jsonrpc.Task)):
		return Unknown
	case string(isError) == "true":
		return Failed
	case string(isError) == "false" || jsonrpc.IsNull(isError):
		return Succeeded
	}
	return Unknown
}

// mayBeList goes by the shape of a result as well as by the request, since a
// server may replay a list on another stream, or under an id that the client
// has meanwhile given to something else.
func mayBeList(m *jsonrpc.Message, f *flight) bool {
	if f.is(methodList) || f == nil && m.Unambiguous(jsonrpc.Tools) != nil {
		return true
	}
	if m.Get(jsonrpc.Tools) == nil {
		return false
	}
	tools, _ := jsonrpc.Elements(m.Get(jsonrpc.Tools))
	return m.Unambiguous(jsonrpc.Tools) != nil ||
		slices.ContainsFunc(tools, func(tool json.RawMessage) bool { return jsonrpc.MayHave(tool, jsonrpc.Name) })
}

// toolsOfPage returns a copy of the tools in a tools/list result.
func toolsOfPage(m *jsonrpc.Message) ([]json.RawMessage, error) {
	if err := m.Unambiguous(jsonrpc.Tools, jsonrpc.CacheScope); err != nil {
		return nil, err
	}
	if jsonrpc.IsObject(m.Result) && jsonrpc.IsNull(m.Get(jsonrpc.Tools)) {
		return nil, nil
	}
	tools, ok := jsonrpc.Elements(bytes.Clone(m.Get(jsonrpc.Tools)))
	if !ok {
		return nil, errors.New("the result holds no array of tools")
	}
	return tools, nil
}

func (l *link) filterPage(ctx context.Context, m *jsonrpc.Message, f *flight) []byte {
	tools, err := toolsOfPage(m)
	if err != nil {
		return l.withhold(m.ID, err)
	}
	var catalogue *Catalogue
	if f.is(methodList) && !f.doubtful {
		catalogue = &l.catalogue
	}
	keep, err := l.guard.FilterList(ctx, l.caller, tools, catalogue)
	if err != nil {
		refusal := violationIn(err)
		return errorReply(m.ID, cmp.Or(refusal.Reply().RPCCode, jsonrpc.CodeInternal), refusal)
	}

	private := jsonrpc.Set(jsonrpc.CacheScope, jsonrpc.Quote("private"))
	if !slices.Contains(keep, false) {
		if f != nil && !f.is(methodList) {
			return m.Raw
		}
		return m.With(private)
	}
	visible := tools[:0]
	for i, tool := range tools {
		if keep[i] {
			visible = append(visible, tool)
		}
	}
	return m.With(jsonrpc.Set(jsonrpc.Tools, jsonrpc.Array(visible)), private)
}

// withhold reports a message from the server that cannot be passed on, and
// returns the response that stands in for it.
func (r *relay) withhold(id jsonrpc.ID, fault error) []byte {
	r.guard.report(fmt.Errorf("withholding a message from the server: %w", fault))
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "The server's reply was withheld: "+fault.Error()+".", nil)
}
