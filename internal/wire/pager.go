package wire

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// ErrEndlessList comes with the items of a page whose cursor has been followed before.
var ErrEndlessList = errors.New("the server gave the same cursor twice, so its list never ends")

// A Pager follows a list from page to page. Its user bounds their number.
//
// A list ends at a nextCursor that is absent or null. An empty one is a cursor,
// but many servers mean the end by it. So it is followed, and the list ends if
// that brings an error, or no item with a new name.
type Pager struct {
	list    jsonrpc.Key
	cursor  []byte
	onEmpty bool // the cursor is ""

	seed           maphash.Seed
	cursors, names map[uint64]bool
}

// NewPager starts at the first page of a list whose items are in the given member.
func NewPager(list jsonrpc.Key) *Pager {
	return &Pager{list: list, seed: maphash.MakeSeed(), cursors: map[uint64]bool{}, names: map[uint64]bool{}}
}

// Cursor returns, as JSON, the cursor to ask with. It is nil for the first page.
func (p *Pager) Cursor() json.RawMessage { return p.cursor }

// Read takes the response, which may be an error, to a request with that cursor.
// It returns the page's items, which point into it, and whether to ask again.
func (p *Pager) Read(response *jsonrpc.Message) (items []json.RawMessage, more bool, err error) {
	if response.Error != nil {
		if p.onEmpty {
			return nil, false, nil
		}
		return nil, false, fmt.Errorf("the server answered with the error %.200q", response.Error)
	}
	if items, err = Items(response, p.list); err != nil {
		return nil, false, err
	}
	if err := response.Unambiguous(jsonrpc.NextCursor); err != nil {
		return nil, false, err
	}
	next := response.Get(jsonrpc.NextCursor)
	cursor, ok := rawjson.String(next)
	if !ok && !rawjson.IsNull(next) {
		return nil, false, errors.New(`"nextCursor" is not a string`)
	}

	anyNew := p.noteNames(items)
	key := maphash.String(p.seed, cursor)
	switch {
	case p.onEmpty && !anyNew && (len(items) > 0 || cursor == ""): // The server has started again.
		return nil, false, nil
	case !ok:
		return items, false, nil
	case cursor != "" && p.cursors[key]:
		return items, false, ErrEndlessList
	}
	p.cursor, p.onEmpty, p.cursors[key] = rawjson.Quote(cursor), cursor == "", true
	return items, true, nil
}

func (p *Pager) noteNames(items []json.RawMessage) (anyNew bool) {
	before := len(p.names)
	for _, item := range items {
		name := fmt.Appendf(nil, "%s %s", rawjson.Member(item, "name"), rawjson.Member(item, "uri"))
		p.names[maphash.Bytes(p.seed, name)] = true
	}
	return len(p.names) > before
}

// Items returns the items of one page. A server written in Go may send null for none.
func Items(response *jsonrpc.Message, list jsonrpc.Key) ([]json.RawMessage, error) {
	if err := response.Unambiguous(list); err != nil {
		return nil, err
	}
	if rawjson.IsObject(response.Result) && rawjson.IsNull(response.Get(list)) {
		return nil, nil
	}
	items, ok := rawjson.Elements(response.Get(list))
	if !ok {
		return nil, fmt.Errorf("the reply has no list of %q", list)
	}
	return items, nil
}
