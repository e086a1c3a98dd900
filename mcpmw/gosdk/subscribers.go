package gosdk

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"sync"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolbailiff/bailiff/mcpmw/internal/adapt"
)

var errNoSubscriber = errors.New("the guard has not seen its subscription")

// subscribers holds the [adapt.Sender] of each session's latest subscription, since
// an update comes with no request to tell it by. It keeps no session alive.
type subscribers struct{ bySession *sync.Map }

func (s subscribers) add(request mcp.Request, sender adapt.Sender) {
	session, _ := request.GetSession().(*mcp.ServerSession)
	if session == nil {
		return
	}
	key := weak.Make(session)
	if _, known := s.bySession.Swap(key, sender); !known {
		runtime.AddCleanup(session, s.bySession.Delete, any(key))
	}
}

// mayHearOf reports whether a session may be sent an update of a resource.
func (p *protector) mayHearOf(ctx context.Context, update mcp.Request) bool {
	session, _ := update.GetSession().(*mcp.ServerSession)
	sender := adapt.Sender{Guard: p.guard, Err: errNoSubscriber}
	if known, ok := p.subscribers.bySession.Load(weak.Make(session)); ok {
		sender = known.(adapt.Sender)
	}
	params, _ := json.Marshal(update.GetParams()) // Without them it names no resource that is listed.
	return sender.MayHearOf(ctx, params)
}
