package redistest

import (
	"context"
	"io"
	"net"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// A LossyClient can lose a reply, as a network does. The server has then run
// the command, and go-redis sends it again by itself.
type LossyClient struct {
	*redis.Client
	armed atomic.Bool
	lost  atomic.Int64
}

// LossyClient returns a new client, already connected, that can lose replies.
func (s *Server) LossyClient() *LossyClient {
	s.tb.Helper()
	c := new(LossyClient)
	c.Client = closing(s.tb, redis.NewClient(&redis.Options{
		Addr: s.Addr,
		Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return lossyConn{conn, c}, nil
		},
	}))
	if err := c.Ping(s.tb.Context()).Err(); err != nil {
		s.tb.Fatal(err)
	}
	return c
}

// LoseNextReply cuts the connection when the next reply that is no error arrives.
func (c *LossyClient) LoseNextReply() { c.armed.Store(true) }

// Lost returns how many replies have been lost.
func (c *LossyClient) Lost() int { return int(c.lost.Load()) }

type lossyConn struct {
	net.Conn
	client *LossyClient
}

func (c lossyConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && p[0] != '-' && c.client.armed.CompareAndSwap(true, false) {
		c.client.lost.Add(1)
		c.Close()
		return 0, io.EOF
	}
	return n, err
}
