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
		fromClient: lineReader{LineReader: jsonrpc.NewLineReader(client.From, r.MessageBytes)},
		fromServer: lineReader{LineReader: jsonrpc.NewLineReader(server.From, r.ReplyBytes)},
		client:     lineWriter{w: client.To},
		server:     lineWriter{w: server.To},
	}
	c.ctx, c.stop = context.WithCancelCause(ctx)
	c.fromClient.read, c.fromServer.read = c.readClient, c.readServer

	stopAnnouncing := c.AnnounceChanges(c.ctx, c.announce)
	go c.readServer()
	go c.readClient()
	<-c.ctx.Done()

	c.server.discard()
	c.client.discard()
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

	fromClient, fromServer lineReader
	client, server         lineWriter
	initialized            atomic.Bool // a legacy client has finished its handshake

	admissions sync.WaitGroup // calls that are being judged
	replies    sync.WaitGroup // responses whose calls are being settled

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
// interrupt holds it up, and settles the calls that got no answer.
func (c *connection) finish() {
	c.Conversation.Fetches.Close()
	defer c.Conversation.Close()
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
		if req.Stop(); req.Ticket != nil {
			open = append(open, req)
		}
	})
	for _, req := range open {
		if c.Conversation.End(req, false) {
			req.Settle(c.ctx, relay.Unknown)
		}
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

// toClient writes a message, if there is one and check, if there is one, agrees.
func (c *connection) toClient(message []byte, check func() bool) {
	if message == nil {
		return
	}
	if err := c.client.writeNow(message, check); err != nil && !errors.Is(err, errNotWritten) {
		c.fail("writing to the client", err)
	}
}

// announce tells the client that lists may have changed.
func (c *connection) announce(changed relay.Lists) {
	var notices [][]byte
	if c.initialized.Load() {
		notices = changed.Notices(jsonrpc.ID{})
	}
	c.Conversation.Each(func(req *relay.PendingRequest) {
		notices = append(notices, (changed & req.Subscribed()).Notices(req.ID)...)
	})
	for _, notice := range notices {
		if err := c.client.send(c.ctx, notice); err != nil {
			c.fail("writing to the client", err)
		}
	}
}
