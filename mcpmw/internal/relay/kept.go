package relay

import (
	"context"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// While results are judged, one that cannot be tied to its request is withheld. So a
// conversation keeps the requests whose results are still to come: those that became
// tasks, and those that may be answered on another stream.

const (
	keepFor   = time.Hour // after the last use
	keptBytes = 2 << 10   // what a kept request costs, apart from a judged call's message
)

// A keptKey names a request by its id, or a task by its grant and its id.
type keptKey struct {
	isTask    bool
	grant, id string
}

type keptRequest struct {
	request *PendingRequest
	hold    *Hold
	expiry  *time.Timer
}

// late returns what stands for req when a result comes outside its own exchange.
func (req *PendingRequest) late() *PendingRequest {
	late := &PendingRequest{ID: req.ID, method: req.method, task: req.task, judged: req.judged, sent: true, doubtful: true}
	if req.judged {
		late.Ticket, late.call = req.Ticket, req.call
	}
	return late
}

// holdFor pays for keeping req. It returns nil if nothing needs keeping, or there is no room.
func (c *Client) holdFor(ctx context.Context, req *PendingRequest) *Hold {
	cost := keptBytes
	if req.judged && req.call != nil {
		cost += 2 * len(req.call.Raw) // The ticket has a copy of the arguments.
	}
	if hold := c.NewHold(); (req.judged || c.JudgesResults(ctx)) && hold.Take(cost) {
		return hold
	}
	return nil
}

// KeepForLater is called before req ends, if it may yet be answered on another stream.
func (c *Client) KeepForLater(ctx context.Context, req *PendingRequest) {
	conversation := c.Conversation
	if conversation.Shared || conversation.Pending(req.ID) != req {
		return
	}
	hold := c.holdFor(ctx, req)
	conversation.mu.Lock()
	defer conversation.mu.Unlock()
	if req.Cancelled || req.untieable {
		hold.Release()
	} else {
		conversation.keep(keptKey{id: req.ID.Key()}, req.late(), hold)
	}
}

func (c *Client) keepTask(ctx context.Context, id string, call *PendingRequest) {
	hold, key := c.holdFor(ctx, call), keptKey{true, c.Caller.Grant, id}
	conversation := c.Conversation
	conversation.mu.Lock()
	defer conversation.mu.Unlock()
	conversation.judgedAtLarge = conversation.judgedAtLarge || call.judged
	if earlier := conversation.kept[key]; earlier != nil && earlier.request.judged && !call.judged {
		hold.Release()
	} else {
		conversation.keep(key, call.late(), hold)
	}
}

// callOfTask returns the call that became the caller's task with that id, or nil.
func (c *Client) callOfTask(id string) *PendingRequest {
	c.Conversation.mu.Lock()
	defer c.Conversation.mu.Unlock()
	kept := c.Conversation.kept[keptKey{true, c.Caller.Grant, id}]
	if kept == nil {
		return nil
	}
	kept.expiry.Reset(keepFor)
	return kept.request
}

// answeredLate ties a response from another stream to its request, once. It returns nil if it cannot.
func (c *Conversation) answeredLate(id jsonrpc.ID) *PendingRequest {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := keptKey{id: id.Key()}
	if kept := c.kept[key]; kept != nil {
		c.forget(key)
		return kept.request
	}
	if req := c.sentAs(id); !c.Shared && req != nil && !req.untieable {
		req.untieable = true
		return req.late()
	}
	return nil
}

// keep, like forget, needs the lock. Without a hold it only forgets.
func (c *Conversation) keep(key keptKey, req *PendingRequest, hold *Hold) {
	if c.forget(key); hold == nil || c.closed {
		hold.Release()
		return
	}
	kept := &keptRequest{request: req, hold: hold}
	kept.expiry = time.AfterFunc(keepFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.kept[key] == kept {
			c.forget(key)
		}
	})
	if c.kept == nil {
		c.kept = map[keptKey]*keptRequest{}
	}
	c.kept[key] = kept
}

func (c *Conversation) forget(key keptKey) {
	if kept := c.kept[key]; kept != nil {
		kept.expiry.Stop()
		kept.hold.Release()
		delete(c.kept, key)
	}
}

// Close lets go of what is kept, when no more results can come.
func (c *Conversation) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for key := range c.kept {
		c.forget(key)
	}
}
