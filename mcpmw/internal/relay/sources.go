package relay

import (
	"time"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

// lateNotices is how long after a call's response its notifications are still
// expected: some servers send them from another goroutine.
const lateNotices = 10 * time.Second

// markJudged notes that a rule reads the response to req. It needs the lock.
func (c *Conversation) markJudged(req *PendingRequest) {
	if req.judged = true; !c.Shared {
		c.judgedOpen++
		c.judgedIDs.Add(req.ID)
	}
}

// endJudged notes the end of a judged request. It needs the lock.
func (c *Conversation) endJudged(req *PendingRequest, answered bool) {
	if c.Shared {
		return
	}
	c.judgedOpen--
	c.judgedUntil = time.Now().Add(lateNotices)
	if req.sent && (!answered || req.doubtful || req.Cancelled) {
		c.judgedAtLarge = true
		c.judgedUnanswered.Add(req.ID)
	}
}

// sources says whose a notification or a request of the server may be, given its
// params and the request on whose stream it came. It returns the tickets of the
// judged calls that it can name, and whether there may be others.
func (c *Conversation) sources(params []byte, own *PendingRequest) (tickets []Ticket, others bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	add := func(req *PendingRequest) {
		if req != nil && req.judged && req.Ticket != nil {
			tickets = append(tickets, req.Ticket)
		}
	}
	ended := c.judgedAtLarge || !c.judgedUntil.IsZero() && time.Now().Before(c.judgedUntil)
	if c.judgedOpen == 0 && !ended {
		add(own)
		return tickets, false
	}

	token, hasToken := jsonrpc.ParseID(rawjson.Member(params, "progressToken"))
	var tied bool
	var judged *PendingRequest
	for req := range c.open {
		if hasToken && req.mayHaveToken(token) {
			tied = true
			add(req)
		}
		if req.judged {
			judged = req
		}
	}
	if tied {
		return tickets, c.judgedAtLarge
	}
	if own == nil && c.judgedOpen == 1 {
		own = judged
	}
	add(own)
	return tickets, ended || c.judgedOpen > len(tickets)
}

// mayHaveToken reports whether a server might report a call's progress under token.
// Like ids, tokens come back in other spellings, and an odd one may come back as any.
func (req *PendingRequest) mayHaveToken(token jsonrpc.ID) bool {
	if req.call == nil || !rawjson.MayHave(req.call.Get(jsonrpc.Meta), "progressToken") {
		return false
	}
	own, ok := jsonrpc.ParseID(rawjson.Member(req.call.Get(jsonrpc.Meta), "progressToken"))
	return ok && own.Key() == token.Key() || !ok && req.judged
}
