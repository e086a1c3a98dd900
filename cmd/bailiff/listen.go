package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/idleconns"
)

const (
	// pageGrace is how long the approval page's requests get to finish at shutdown.
	pageGrace = time.Second

	// These bound what clients with no token can make a server hold. They are
	// small because a header of many short fields grows tenfold and more when parsed.
	maxIdleBytes    = 4 << 20
	maxHeaderBytes  = 64 << 10
	maxHeaderFields = 200
)

type tlsFlags struct{ cert, key string }

func (f *tlsFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.cert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `file`")
	cmd.Flags().StringVar(&f.key, "tls-key", "", "the certificate's key, a PEM `file`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// httpServer is a server whose address is open.
type httpServer struct {
	*http.Server
	listener net.Listener
	url      string
}

// resolve reads HOST:PORT, :PORT or PORT. With no host it means loopback.
func resolve(address string) (*net.TCPAddr, error) {
	if _, err := strconv.Atoi(address); err == nil {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address such as 127.0.0.1:8080", address)
	}
	return net.ResolveTCPAddr("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
}

// listen opens an address to which clients send tokens.
func listen(address string, https tlsFlags, handler http.Handler, out *logger) (*httpServer, error) {
	s, err := listenInTheClear(address, handler, out)
	if err != nil {
		return nil, err
	}
	if https.cert == "" {
		if addr := s.listener.Addr().(*net.TCPAddr); !addr.IP.IsLoopback() {
			out.printf("warning: tokens reach %s in the clear; give --tls-cert, or put TLS in front", addr)
		}
		return s, nil
	}
	pair, err := tls.LoadX509KeyPair(https.cert, https.key)
	if err != nil {
		return nil, errors.Join(err, s.listener.Close())
	}
	s.url, s.TLSConfig = "https://"+s.listener.Addr().String(), &tls.Config{Certificates: []tls.Certificate{pair}}
	return s, nil
}

func listenInTheClear(address string, handler http.Handler, out *logger) (*httpServer, error) {
	addr, err := resolve(address)
	if err != nil {
		return nil, err
	}
	s := &httpServer{url: "http://", Server: &http.Server{
		Handler:           withFewHeaders(handler),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute, // for the request; the reply may take longer
		WriteTimeout:      time.Minute, // the gateway lifts it for a grant's requests
		HTTP2:             &http.HTTP2Config{WriteByteTimeout: time.Minute},
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          log.New(out, "", 0),
	}}
	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return nil, err
	}
	s.listener = idleconns.Limit(s.Server, listener, maxIdleBytes)
	s.url += listener.Addr().String()
	return s, nil
}

func withFewHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fields := 0
		for _, values := range r.Header {
			fields += len(values)
		}
		if fields > maxHeaderFields {
			http.Error(w, fmt.Sprintf("A request may have %d header fields.", maxHeaderFields), http.StatusRequestHeaderFieldsTooLarge)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// serve serves until ctx ends, and then gives the requests in progress grace to finish.
func (s *httpServer) serve(ctx context.Context, grace time.Duration) error {
	failed := make(chan error, 1)
	go func() {
		if s.TLSConfig != nil {
			failed <- s.ServeTLS(s.listener, "", "")
		} else {
			failed <- s.Serve(s.listener)
		}
	}()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	err := s.Shutdown(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return s.Close()
	}
	return err
}

// untilSignalled returns a context that the first signal ends. The second ends the program.
func untilSignalled(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
