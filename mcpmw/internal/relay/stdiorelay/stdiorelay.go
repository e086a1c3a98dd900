// Package stdiorelay puts a guard between the streams of a client and a server.
package stdiorelay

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
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// A Peer is the two byte streams of a client or a server.
type Peer struct {
	From io.ReadCloser
	To   io.WriteCloser
}

// Run carries messages between a client and a server until either has gone or
// ctx ends.
func Run(ctx context.Context, r *relay.Relay, client, server Peer) error {
	c := &connection{
		Client:     relay.Client{Relay: r, Caller: r.StdioCaller, Conversation: &relay.Conversation{}, WaitSlots: r.NewWaitSlots()},
		fromClient: jsonrpc.NewLineReader(client.From, r.MessageBytes),
		client:     newLineWriter(client.To),
		server:     newLineWriter(server.To),
	}
	c.Subscribed = c.subscribe
	c.ctx, c.stop = context.WithCancelCause(ctx)

	stopAnnouncing := r.AnnounceChanges(c.announce)
	c.work.Go(func() { c.readServer(server.From) })
	go c.readClient()
	<-c.ctx.Done()

	for _, stream := range []io.Closer{server.To, server.From, client.To, client.From} {
		_ = stream.Close() // it may well be closed already
	}
	stopAnnouncing()
	c.finish()
	if err := context.Cause(c.ctx); !errors.Is(err, relay.ErrPeerGone) {
		return err
	}
	return nil
}

// A connection is one stdio connection.
type connection struct {
	relay.Client
	ctx  context.Context
	stop context.CancelCauseFunc

	fromClient     *jsonrpc.LineReader
	client, server *lineWriter
	initialized    atomic.Bool // a legacy client has finished its handshake

	admissions sync.WaitGroup
	judging    atomic.Int32 // calls that wait for a verdict

	mu   sync.Mutex // orders additions to work before the wait for it
	work sync.WaitGroup
}

// enter reports whether the connection still runs. If so, c.work.Done must follow.
func (c *connection) enter() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false
	}
	c.work.Add(1)
	return true
}

// finish waits for the work under way, unless a Write that Close could not
// Interrupt holds it up, and settles the calls that got no answer.
func (c *connection) finish() {
	c.Conversation.Fetches.Close()
	c.enter() // Taking the lock waits for any addition to c.work that is under way.
	idle := make(chan struct{})
	go func() {
		c.work.Wait()
		close(idle)
	}()
	select {
	case <-idle:
	case <-time.After(relay.Grace):
	}

	var open []*relay.PendingRequest
	c.Conversation.Each(func(req *relay.PendingRequest) {
		req.Stop()
		open = append(open, req)
	})
	for _, req := range open {
		req.Settle(c.ctx, relay.Unknown)
	}
}

// fail ends the connection over the error of a stream.
func (c *connection) fail(doing string, err error) {
	if streamEnded(err) {
		c.stop(relay.ErrPeerGone)
	} else {
		c.stop(fmt.Errorf("mcpmw: %s: %w", doing, err))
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

func (c *connection) readServer(from io.Reader) {
	lines := jsonrpc.NewLineReader(from, c.ReplyBytes)
	answered := c.Conversation.Answered
	for c.ctx.Err() == nil {
		line, err := lines.Next()
		if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
			c.withholdLine(size.Message, size)
			continue
		}
		if err != nil {
			c.fail("reading from the server", err)
			return
		}
		out, err := c.FromServer(c.ctx, line, answered)
		if err != nil {
			var tail jsonrpc.Tail
			_, _ = tail.Write(line)
			c.withholdLine(jsonrpc.Salvage(line, &tail), err)
			continue
		}
		c.toClient(out, nil)
	}
}

// withholdLine drops a line of the server, and fails the request that it seems
// to be or to answer, which would otherwise wait for ever.
func (c *connection) withholdLine(m *jsonrpc.Message, fault error) {
	reply := c.Withhold(m.ID, fault)
	if _, tooLarge := errors.AsType[*jsonrpc.SizeError](fault); tooLarge && m.IsRequest() {
		c.Conversation.NoteResponse(m.ID)
		// The server may not read until more of its output has been read.
		ctx, cancel := context.WithTimeout(c.ctx, relay.Grace)
		defer cancel()
		_ = c.server.send(ctx, undelivered(m.ID, fault)) // readServer learns why the server has gone
	}
	if !m.IsResponse() {
		return
	}
	if c.Owns(m.ID) {
		standIn, _ := jsonrpc.Parse(reply) // it was encoded just now
		c.Conversation.Fetches.Deliver(standIn)
	} else if req := c.Conversation.Answered(m.ID); req != nil {
		req.Settle(c.ctx, relay.Unknown)
		c.toClient(reply, nil)
	}
}

// undelivered tells the server why its request will get no response from the client.
func undelivered(id jsonrpc.ID, fault error) []byte {
	return jsonrpc.ErrorResponse(id, jsonrpc.CodeInternal, "A message could not be delivered: "+fault.Error()+".", nil)
}

// toClient writes a message, if there is one and check, if there is one, agrees.
func (c *connection) toClient(message []byte, check func() bool) {
	if message == nil {
		return
	}
	if err := c.client.write(c.ctx, message, check); err != nil && !errors.Is(err, errNotWritten) {
		c.fail("writing to the client", err)
	}
}

func (c *connection) subscribe(id jsonrpc.ID) {
	c.Conversation.Each(func(req *relay.PendingRequest) { req.Subscribed = req.Subscribed || req.ID.Key() == id.Key() })
}

// announce tells the client that the tool list may have changed.
func (c *connection) announce() {
	var listeners []jsonrpc.ID
	if c.initialized.Load() {
		listeners = append(listeners, jsonrpc.ID{})
	}
	c.Conversation.Each(func(req *relay.PendingRequest) {
		if req.Subscribed {
			listeners = append(listeners, req.ID)
		}
	})
	for _, id := range listeners {
		if err := c.client.send(c.ctx, relay.ListChangedNotice(id)); err != nil {
			c.fail("writing to the client", err)
		}
	}
}
