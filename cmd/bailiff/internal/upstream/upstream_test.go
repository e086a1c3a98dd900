package upstream

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// A script is a transport to a server that gives the nth page of its list as page(n).
type script struct {
	page    func(n int) string
	pages   int
	modern  bool
	pending [][]byte
}

func (s *script) send(_ context.Context, message []byte) error {
	request, err := jsonrpc.Parse(message)
	if !request.IsRequest() {
		return err
	}
	reply := jsonrpc.Response(request.ID, []byte(`{"protocolVersion":"2025-06-18"}`))
	switch {
	case s.modern && !strings.Contains(string(message), wire.FirstModernRevision):
		reply = jsonrpc.ErrorResponse(request.ID, -32022, "unsupported version", nil)
	case request.Method == "tools/list":
		s.pages++
		reply = jsonrpc.Response(request.ID, []byte(s.page(s.pages)))
	}
	s.pending = append(s.pending, jsonrpc.Notification("notifications/message", nil), jsonrpc.Request(request.ID, "ping", nil), reply)
	return nil
}

func (s *script) receive() ([]byte, error) {
	if len(s.pending) == 0 {
		return nil, errors.New("nothing was asked")
	}
	next := s.pending[0]
	s.pending = s.pending[1:]
	return next, nil
}

func converse(t *testing.T, server *script) (Listing, error) {
	s := newSession("")
	s.transport = server
	return s.converse(t.Context())
}

func pages(last int, padding string) func(int) string {
	return func(n int) string {
		cursor := "null"
		if n < last {
			cursor = fmt.Sprintf(`"%d"`, n)
		}
		return fmt.Sprintf(`{"tools":[{"name":"t%d"}%s],"nextCursor":%s}`, n, padding, cursor)
	}
}

func TestDefinitionsStayAsSent(t *testing.T) {
	const tool = `{"name":"a","annotations":{"vendor":1.50},"inputSchema":{"maximum":9007199254740993}}`
	for _, modern := range []bool{false, true} {
		listing, err := converse(t, &script{modern: modern, page: func(int) string { return `{"tools":[` + tool + `]}` }})
		require.NoError(t, err)
		assert.Equal(t, tool, string(listing.Tools[0].JSON()))
	}
}

func TestPageLimit(t *testing.T) {
	listing, err := converse(t, &script{page: pages(maxPages, "")})
	require.NoError(t, err)
	assert.Len(t, listing.Tools, maxPages)
	_, err = converse(t, &script{page: pages(maxPages+1, "")})
	assert.ErrorContains(t, err, "more than 1000 pages")
}

func TestSizeLimit(t *testing.T) {
	list := func(limit int) error {
		s := newSession("")
		s.transport, s.room = &script{page: pages(2, "")}, limit
		var listing Listing
		err := s.list(t.Context(), &listing)
		return err
	}
	size := 2 * len(`[{"name":"t1"}]`)
	require.NoError(t, list(size))
	assert.ErrorIs(t, list(size-1), errTooLarge)
}

func TestFaultyLists(t *testing.T) {
	for page, want := range map[string]string{
		`{"tools":[],"nextCursor":"again"}`:     "same cursor twice",
		`{"tools":[{"name":"a"},{"name":"a"}]}`: `lists "a" twice`,
		`{"tools":[{"name":"a"},{}]}`:           "tool 2: invalid tool definition",
		`{"Tools":[]}`:                          "spelt in another way",
		`{}`:                                    `no list of "tools"`,
		`{"tools":[],"nextCursor":2}`:           "not a string",
	} {
		_, err := converse(t, &script{page: func(int) string { return page }})
		assert.ErrorContains(t, err, want)
	}
}
