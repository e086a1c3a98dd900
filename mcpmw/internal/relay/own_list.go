package relay

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// An ownList asks for the server's tools in the way that the client made its call.
type ownList struct {
	ids  *ownIDs
	call *jsonrpc.Message
	ways Ways

	pager *wire.Pager
	pages int
	// rejection is the server's error about the call's version or headers. The
	// client gets it in place of "unavailable", so that it can change them.
	rejection []byte
}

// page is an mcpmw.ListFunc. That has no way to say that the server's cursor is
// "", so its cursors only count the pages.
func (l *ownList) page(ctx context.Context, cursor string) (tools []json.RawMessage, next string, err error) {
	if cursor == "" {
		l.pager = wire.NewPager(jsonrpc.Tools)
	}
	meta := rawjson.Edit(l.call.Get(jsonrpc.Meta), rawjson.Field{Name: "progressToken"}, rawjson.Field{Name: wire.MetaLogLevel})
	params := rawjson.Object(jsonrpc.Set(jsonrpc.Meta, meta), rawjson.Field{Name: "cursor", Value: l.pager.Cursor()})
	response, err := l.ways.List(ctx, l.ids.IDLike(l.call.ID), params)
	if err != nil {
		return nil, "", err
	}

	tools, more, err := l.pager.Read(response)
	switch {
	case more:
		l.pages++
		return tools, strconv.Itoa(l.pages), nil
	case err == nil, errors.Is(err, wire.ErrEndlessList):
		return tools, "", nil
	case RejectsForm(response):
		l.rejection = response.Error
	}
	return nil, "", err
}

// RejectsForm reports whether a response is an error about a request's version or headers.
func RejectsForm(response *jsonrpc.Message) bool {
	code, _ := response.ErrorCode()
	return code == jsonrpc.CodeUnsupportedVersion || code == jsonrpc.CodeHeaderMismatch
}
