package idleconns_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/cmd/bailiff/internal/idleconns"
)

const request = "GET / HTTP/1.1\r\nHost: test\r\n"

// serve starts a server with room for four silent connections, and returns a way to open one.
func serve(t *testing.T, handler http.HandlerFunc) (dial func(text string) net.Conn) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	server := &http.Server{Handler: handler}
	limited := idleconns.Limit(server, listener, 9*idleconns.MinBytes/2)
	go func() { _ = server.Serve(limited) }()
	t.Cleanup(func() { server.Close() })
	return func(text string) net.Conn {
		c, err := net.Dial("tcp", listener.Addr().String())
		require.NoError(t, err)
		t.Cleanup(func() { c.Close() })
		require.NoError(t, c.SetDeadline(time.Now().Add(30*time.Second)))
		_, err = io.WriteString(c, text)
		require.NoError(t, err)
		return c
	}
}

func assertAnswered(t *testing.T, c net.Conn, rest string) {
	t.Helper()
	_, err := io.WriteString(c, rest)
	require.NoError(t, err)
	response, err := http.ReadResponse(bufio.NewReader(c), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}

func assertClosed(t *testing.T, c net.Conn) {
	t.Helper()
	_, err := io.ReadAll(c)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestTheLongestIdleMakeRoomAndARequestInProgressStays(t *testing.T) {
	started, finish := make(chan struct{}), make(chan struct{})
	dial := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Slow") != "" {
			close(started)
			<-finish
		}
	})
	working := dial(request + "Slow: yes\r\n\r\n")
	<-started
	var silent []net.Conn
	for range 10 {
		silent = append(silent, dial(""))
	}
	for _, c := range silent[:6] {
		assertClosed(t, c)
	}
	for _, c := range silent[6:] {
		assertAnswered(t, c, request+"\r\n")
	}
	close(finish)
	assertAnswered(t, working, "")
}

func TestUnfinishedHeadersCountAndFinishedRequestsDoNot(t *testing.T) {
	dial := serve(t, func(http.ResponseWriter, *http.Request) {})
	padded := request + "Padding: " + strings.Repeat("x", 2*idleconns.MinBytes) + "\r\n"
	kept := dial("")
	for range 10 {
		assertAnswered(t, kept, padded+"\r\n")
	}
	_, err := io.WriteString(kept, padded)
	require.NoError(t, err)
	newer := dial(padded)
	assertClosed(t, kept)
	assertAnswered(t, newer, "\r\n")
}

func TestABodyThatIsThrownAwayClosesNoOtherConnection(t *testing.T) {
	handled := make(chan struct{}, 2)
	dial := serve(t, func(http.ResponseWriter, *http.Request) { handled <- struct{}{} })
	bystander, sender := dial(""), dial("")
	const size = 20 * idleconns.MinBytes
	_, err := io.WriteString(sender, request+"Content-Length: "+strconv.Itoa(size)+"\r\n\r\n")
	require.NoError(t, err)
	<-handled
	assertAnswered(t, sender, strings.Repeat("x", size))
	assertAnswered(t, bystander, request+"\r\n")
}
