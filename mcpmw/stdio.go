package mcpmw

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
)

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
// the server's output. It returns nil when that ends too, or else the cause of
// ctx's end or a stream's error. By then it has closed all four streams and
// settled every call. It does not wait for a Read of client.From that Close
// cannot interrupt, such as one of [os.Stdin].
func (g *Guard) Stdio(ctx context.Context, client, server Peer, opts ...StdioOption) error {
	config := g.wireDefaults()
	for _, opt := range opts {
		opt.applyStdio(&config)
	}
	r := g.newRelay(config)
	p := &pump{
		link:       link{relay: r, caller: r.stdioCaller, conv: &conversation{}, waitSlots: r.newWaitSlots()},
		fromClient: jsonrpc.NewLineReader(client.From, r.messageBytes),
		client:     newLineWriter(client.To),
		server:     newLineWriter(server.To),
	}
	p.subscribed, p.relief.read = p.subscribe, p.readClient
	p.ctx, p.stop = context.WithCancelCause(ctx)

	stopAnnouncing := r.announceChanges(p.announce)
	p.work.Go(func() { p.readServer(server.From) })
	go p.readClient()
	<-p.ctx.Done()

	for _, stream := range []io.Closer{server.To, server.From, client.To, client.From} {
		_ = stream.Close() // it may well be closed already
	}
	stopAnnouncing()
	p.finish()
	if err := context.Cause(p.ctx); !errors.Is(err, errPeerGone) {
		return err
	}
	return nil
}

// A pump is one stdio connection.
type pump struct {
	link
	ctx  context.Context
	stop context.CancelCauseFunc

	fromClient     *jsonrpc.LineReader
	client, server *lineWriter
	initialized    atomic.Bool // a legacy client has finished its handshake

	admissions sync.WaitGroup
	relief     relief

	mu   sync.Mutex // orders additions to work before the wait for it
	work sync.WaitGroup
}

// enter reports whether the pump still runs. If so, p.work.Done must follow.
func (p *pump) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return false
	}
	p.work.Add(1)
	return true
}

// finish waits for the work under way, unless a Write that Close could not
// interrupt holds it up, and settles the calls that got no answer.
func (p *pump) finish() {
	p.conv.fetches.close()
	p.enter() // fails, once any that succeeded is through
	idle := make(chan struct{})
	go func() {
		p.work.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(wireGrace):
	}

	var open []*flight
	p.conv.each(func(f *flight) {
		f.stop()
		open = append(open, f)
	})
	for _, f := range open {
		f.settle(p.ctx, Unknown)
	}
}

// fail ends the pump over the error of a stream.
func (p *pump) fail(doing string, err error) {
	if streamEnded(err) {
		p.stop(errPeerGone)
	} else {
		p.stop(fmt.Errorf("mcpmw: %s: %w", doing, err))
	}
}

func streamEnded(err error) bool {
	for _, end := range []error{io.EOF, io.ErrClosedPipe, os.ErrClosed, net.ErrClosed, syscall.EPIPE} {
		if errors.Is(err, end) {
			return true
		}
	}
	return false
}

func (p *pump) readServer(from io.Reader) {
	lines := jsonrpc.NewLineReader(from, p.replyBytes)
	land := p.conv.land
	for p.ctx.Err() == nil {
		line, err := lines.Next()
		if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
			p.withholdLine(size.Message, size)
			continue
		}
		if err != nil {
			p.fail("reading from the server", err)
			return
		}
		out, err := p.fromServer(p.ctx, line, land)
		if err != nil {
			var tail jsonrpc.Tail
			_, _ = tail.Write(line)
			p.withholdLine(jsonrpc.Salvage(line, &tail), err)
			continue
		}
		p.toClient(out, nil)
	}
}

// withholdLine drops a line of the server, and fails the request that it seems
// to be or to answer, which would otherwise wait for ever.
func (p *pump) withholdLine(m *jsonrpc.Message, fault error) {
	reply := p.withhold(m.ID, fault)
	if _, tooLarge := errors.AsType[*jsonrpc.SizeError](fault); tooLarge && m.IsRequest() {
		p.conv.noteResponse(m.ID)
		// The server may not read until more of its output has been read.
		ctx, cancel := context.WithTimeout(p.ctx, wireGrace)
		defer cancel()
		_ = p.server.send(ctx, undelivered(m.ID, fault)) // readServer learns why the server has gone
	}
	if !m.IsResponse() {
		return
	}
	if p.owns(m.ID) {
		standIn, _ := jsonrpc.Parse(reply) // it was encoded just now
		p.conv.fetches.deliver(standIn)
	} else if f := p.conv.land(m.ID); f != nil {
		f.settle(p.ctx, Unknown)
		p.toClient(reply, nil)
	}
}

// undelivered tells the server why its request will get no response from the client.
func undelivered(id jsonrpc.ID, fault error) []byte {
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "A message could not be delivered: "+fault.Error()+".", nil)
}

// toClient writes a message, if there is one and check, if there is one, agrees.
func (p *pump) toClient(message []byte, check func() bool) {
	if message == nil {
		return
	}
	if err := p.client.write(p.ctx, message, check); err != nil && !errors.Is(err, errNotWritten) {
		p.fail("writing to the client", err)
	}
}

func (p *pump) subscribe(id jsonrpc.ID) {
	p.conv.each(func(f *flight) { f.subscribed = f.subscribed || f.id.Key() == id.Key() })
}

// announce tells the client that the tool list may have changed.
func (p *pump) announce() {
	var listeners []jsonrpc.ID
	if p.initialized.Load() {
		listeners = append(listeners, jsonrpc.ID{})
	}
	p.conv.each(func(f *flight) {
		if f.subscribed {
			listeners = append(listeners, f.id)
		}
	})
	for _, id := range listeners {
		if err := p.client.send(p.ctx, listChangedNotice(id)); err != nil {
			p.fail("writing to the client", err)
		}
	}
}
