package mcpmw

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"

	"github.com/toolbailiff/bailiff/internal/rawjson"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/budget"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay/httprelay"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay/stdiorelay"
	"github.com/toolbailiff/bailiff/policy"
)

// HTTP puts the guard in front of one MCP server that speaks streamable HTTP or
// the older HTTP+SSE transport, or in front of a reverse proxy to one.
//
// It decides from the body, forwards only what it has judged, and filters tool
// lists in whatever reply or stream they appear. Any other request body is
// refused, so mount it on the MCP endpoints alone. Authentication and CORS
// belong outside it: a refused request never reaches next.
//
// # Sessions
//
// Mcp-Session-Id counts as a session only if this handler saw the server give that
// id to the same grant.
//
//   - A request with no session is counted under its grant. So is one with the
//     version 2026-07-28, which has no sessions; a session that it names earns no
//     more refunds.
//   - An unknown session is one that is made up, forgotten, or begun before a
//     restart or at another replica. Its requests are forwarded and counted under
//     the grant. They earn no refund, and the client is not asked for approval.
//   - While the policy has a result rule, a POST in an unknown session, or in a
//     session with the version 2026-07-28, gets 404 instead, so that the client
//     starts a new one.
//   - A request gets 404 if it has another grant's session, two session headers, or
//     a Connection header that names one of MCP's headers.
//
// # Requests and replies
//
// A body is refused if it is compressed, is not application/json in UTF-8, or comes
// with another method than POST. An Mcp-Method or Mcp-Name header that contradicts
// the body gets 400 and the code -32020. Mcp-Param-* headers are left for the
// server to check. Other refusals have the status 200, or 400, 413, 415 or 429 if
// the request has no usable id.
//
// Upgrade is removed, so WebSocket cannot be negotiated. Accept-Encoding is
// narrowed to gzip, deflate and identity, and event streams and changed replies go
// out uncompressed. Each event is passed on as soon as it is complete, and any
// other reply is buffered whole. Informational (1xx) replies are dropped, and so
// are the lines of an event stream that are neither a field nor a comment.
//
// A client has 30 seconds to take each 256 KiB of a reply, or to send each 256 KiB
// of a body over 8 KiB. A read or a write also ends within a second of the
// request's context. Both need a ResponseWriter on which [http.ResponseController]
// can set deadlines.
//
// # The HTTP+SSE transport
//
// Wrap both endpoints in one handler. Each stream is a session. Refusals, questions
// and list_changed go on the client's stream, if the client posts as the same grant
// to the endpoint that the stream named. Otherwise a refusal is the body of the
// POST's reply. While a stream is open, a call whose result is judged gets 404 if
// it goes to what may be another spelling of that endpoint.
//
// Every outcome is [Unknown], so there are no refunds and no records on success. A
// call that needs a tool's definition is unavailable without [WithDefinitions].
func (g *Guard) HTTP(next http.Handler, opts ...HTTPOption) http.Handler {
	mustBeGiven("Guard.HTTP", next != nil)
	config := g.wireDefaults()
	for _, opt := range opts {
		opt.applyHTTP(&config)
	}
	return httprelay.New(g.newRelay(config), next)
}

// A Peer is the two byte streams of a client or a server.
type Peer struct {
	From io.ReadCloser  // what the peer sends
	To   io.WriteCloser // what the peer receives
}

// Stdio carries the messages of the stdio transport between a client and a
// server, judging calls and filtering lists on the way. A refused message does
// not end the connection.
//
// When the client's input ends, Stdio closes server.To and goes on delivering
// the server's output. It returns nil when that ends too, or after some four seconds
// if the server has stopped reading; or else the cause of ctx's end or a stream's
// error. By then it has closed all four streams and
// settled every call. It does not wait for a Read of client.From that Close
// cannot interrupt, such as one of [os.Stdin].
//
// Messages keep their order, with one exception in each direction. Later messages
// pass a call whose verdict takes over 20 ms (1 ms while another is held up), such
// as one that waits for approval; a cancellation either stops its call or follows
// it. Later replies pass one whose call takes over 20 ms to settle and audit.
//
// The client is read no faster than the server reads. A server that takes nothing
// for two seconds has stalled, and the client's messages then queue up, within
// [WithMaxInFlight] and the [Budget]. When the client's input ends, calls that are
// still being judged get 12 seconds before they are refused, and requests that are
// queued for a stalled server get an error.
//
// A line from the server that is not JSON-RPC is dropped, and reported to
// [WithErrorHandler]. If a request of the server's, or the client's response to it,
// is too large, the server gets a JSON-RPC error.
func (g *Guard) Stdio(ctx context.Context, client, server Peer, opts ...StdioOption) error {
	config := g.wireDefaults()
	for _, opt := range opts {
		opt.applyStdio(&config)
	}
	return stdiorelay.Run(ctx, g.newRelay(config), stdiorelay.Peer(client), stdiorelay.Peer(server))
}

func (g *Guard) newRelay(config relay.Config) *relay.Relay {
	config.Bytes = g.budget.bytes
	// The default budget grows to suit limits that the host has raised: a grant's
	// half has room for its calls, or for the largest message and a copy of it.
	largest := max(config.MessageBytes, config.ReplyBytes, min(config.InFlight, math.MaxInt/relay.RequestBytes)*relay.RequestBytes)
	if !g.budget.bytesGiven && largest > config.Bytes.Size()/4 {
		config.Bytes = budget.New(4 * min(largest, math.MaxInt/4))
	}
	return relay.New(&relayGuard{Guard: g}, config)
}

// A relayGuard is the guard as the relay of one server sees it.
type relayGuard struct {
	*Guard
	catalogue Catalogue
}

func (g *relayGuard) Admit(ctx context.Context, r relay.Request) (relay.Ticket, *relay.Refusal) {
	ticket := new(Ticket)
	refusal := g.admit(ctx, &r.Call, &adapter{
		requestID: r.ID.Key(), catalogue: &g.catalogue, list: r.List, elicit: r.Elicit, roundTrip: r.RoundTrip,
		waitSlots: r.WaitSlots, progress: r.Progress, requestState: r.State, inputResponses: r.InputResponses, judgesResults: true,
	}, ticket)
	if refusal != nil {
		return nil, refusal.forRelay()
	}
	return relayTicket{ticket}, nil
}

func (g *relayGuard) Refuse(ctx context.Context, call policy.Call, id jsonrpc.ID, code policy.Code, reason string) *relay.Refusal {
	return g.refuse(ctx, &call, id.Key(), code, reason).forRelay()
}

func (g *relayGuard) Violation(code policy.Code, reason string) *relay.Refusal {
	return g.address(&Violation{Code: code, Reason: reason}, policy.KindTool, "").forRelay()
}

func (g *relayGuard) FilterPage(ctx context.Context, caller policy.Caller, method string, items []json.RawMessage, current bool) ([]json.RawMessage, *relay.Refusal) {
	var catalogue *Catalogue
	if current {
		catalogue = &g.catalogue
	}
	shown, err := g.Guard.FilterPage(ctx, caller, method, items, catalogue)
	refusal, _ := errors.AsType[*Violation](err)
	return shown, refusal.forRelay()
}

func (g *relayGuard) JudgesResults(ctx context.Context, caller policy.Caller) bool {
	return !g.shadow && g.policyHolds(ctx, caller, (*policy.Policy).JudgesResults)
}

func (g *relayGuard) RedactUntied(ctx context.Context, caller policy.Caller, params []byte) (redacted []byte, _ *relay.Refusal) {
	redacted, refusal := g.redactUntied(ctx, caller, params)
	return redacted, refusal.forRelay()
}

func (g *relayGuard) redactUntied(ctx context.Context, caller policy.Caller, params []byte) (redacted []byte, refusal *Violation) {
	defer g.refuseOnPanic(&refusal)
	if g.shadow || len(params) == 0 {
		return params, nil
	}
	p, refusal := g.policyOf(ctx, &caller)
	switch {
	case refusal != nil:
		return nil, refusal
	case p == nil: // Its calls were admitted under one that is no longer known.
		return nil, &Violation{Code: policy.Withheld, Reason: "No policy is in force for this caller."}
	case !p.JudgesResults():
		return params, nil
	}
	awaited := &awaitedResult{policy: p, call: policy.Call{Caller: caller}, ofAnyCall: true}
	anyCall := Ticket{guard: g.Guard, grant: caller.Grant, followUp: &followUp{awaited: awaited}}
	return anyCall.redact(ctx, params)
}

func (g *relayGuard) ToolsChanged()    { g.catalogue.Invalidate() }
func (g *relayGuard) Report(err error) { g.report(err) }

type relayTicket struct{ *Ticket }

func (t relayTicket) Done(ctx context.Context, outcome relay.Outcome) {
	t.Ticket.Done(ctx, Outcome(outcome))
}

func (t relayTicket) JudgesResult() bool { return t.Ticket.JudgesResult() && !t.guard.shadow }

func (t relayTicket) Withhold(ctx context.Context, cause error) *relay.Refusal {
	return t.Ticket.Withhold(ctx, cause).forRelay()
}

func (t relayTicket) Finish(ctx context.Context, response *jsonrpc.Message, outcome relay.Outcome) ([]byte, *relay.Refusal) {
	out, refusal := t.finish(ctx, response, Outcome(outcome))
	switch {
	case refusal != nil:
		return nil, refusal.forRelay()
	case response.Error == nil && bytes.Equal(out, response.Result), bytes.Equal(out, response.Error) && (t.awaited == nil || rawjson.IsNull(response.Result)):
		return response.Raw, nil
	case response.Error != nil:
		return rawjson.Edit(response.Raw, rawjson.Field{Name: "error", Value: out}, rawjson.Field{Name: "result"}), nil
	}
	return rawjson.Edit(response.Raw, rawjson.Field{Name: "result", Value: out}), nil
}

func (t relayTicket) Redact(ctx context.Context, params []byte) ([]byte, *relay.Refusal) {
	params, refusal := t.redact(ctx, params)
	return params, refusal.forRelay()
}

func (v *Violation) forRelay() *relay.Refusal {
	if v == nil {
		return nil
	}
	return new(relay.Refusal(v.Reply()))
}
