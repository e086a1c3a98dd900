package relay

import (
	"sync"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/budget"
)

// RequestBytes is what an open request is charged apart from its buffers. It stands
// for its goroutine and connection, and for messages too small to be charged.
const RequestBytes = 4 * jsonrpc.SmallBytes

// A Hold is the [jsonrpc.Account] of one request or message: the part of the
// budget's bytes that its grant has taken for it. A nil Hold has no room.
type Hold struct {
	pool  *budget.Pool
	grant string

	mu    sync.Mutex
	bytes int
}

// NewHold returns an empty hold for the caller. It must be released.
func (c *Client) NewHold() *Hold { return &Hold{pool: c.Bytes, grant: c.Caller.Grant} }

// Take reports whether there was room for n more bytes. It never waits.
func (h *Hold) Take(n int) bool {
	if h == nil || !h.pool.TryTake(h.grant, n) {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.bytes += n
	return true
}

// Give returns up to n bytes.
func (h *Hold) Give(n int) {
	if h == nil {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if n = min(n, h.bytes); n > 0 {
		h.bytes -= n
		h.pool.Give(h.grant, n)
	}
}

// Release returns all that is held.
func (h *Hold) Release() {
	if h != nil {
		h.Give(h.pool.Size())
	}
}

// Cost returns what a client's message takes on its way to the server, beyond
// the buffer that it was read into. A call that is edited is held twice.
func Cost(m *jsonrpc.Message) int {
	if IsCall(m.Method) && (m.Get(jsonrpc.RequestState) != nil || string(m.Get(jsonrpc.Arguments)) == "null") {
		return RequestBytes + len(m.Raw)
	}
	return RequestBytes
}
