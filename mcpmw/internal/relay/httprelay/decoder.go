package httprelay

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/internal/wire/sse"
)

// A replySink receives the server's reply, decoded: as one body, or as a stream.
type replySink interface {
	// body gets a reply that is not a stream, as it was sent and decompressed.
	body(status int, sent, plain []byte)
	// failed gets the reason why a reply cannot be read, instead of body.
	failed(fault error)

	openStream(status int)
	event(sse.Event) error
	skippedEvent(fault error) error
	flush() error
	closeStream()
}

// A replyDecoder is the ResponseWriter that the server writes to. It has no
// Unwrap method, which would let the server hijack the connection.
type replyDecoder struct {
	sink      replySink
	header    http.Header
	held      jsonrpc.Buffer      // a body that is no stream; it has the limit and the account
	deadlines http.ResponseWriter // nil if the reply is not for a client

	mu     sync.Mutex
	status int
	fault  error     // once set, writes fail with it
	stream io.Writer // nil unless the reply is a stream
	events *sse.Splitter
	drain  func() // waits for the decompression of a stream
}

var errReplyOver = errors.New("mcpmw: the reply is over")

func (d *replyDecoder) Header() http.Header { return d.header }

func (d *replyDecoder) WriteHeader(status int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.start(status)
}

func (d *replyDecoder) start(status int) {
	if d.status != 0 || d.fault != nil || status < http.StatusOK {
		return
	}
	d.status = status
	coding := contentCoding(d.header)
	open := decompressor(coding)
	if coding != "" && open == nil {
		d.fault = fmt.Errorf("the content coding %.40q cannot be read", coding)
		return
	}
	if media, _, _ := strings.Cut(firstValue(d.header, "Content-Type"), ";"); !strings.EqualFold(strings.TrimSpace(media), wire.MediaEvents) {
		return
	}

	d.events = &sse.Splitter{Event: d.held, Emit: d.sink.event, Skipped: d.sink.skippedEvent}
	d.stream, d.drain = d.events, func() {}
	d.header.Del("Content-Length")
	d.header.Del("Content-Encoding")
	d.sink.openStream(status)
	if open != nil {
		d.decompressStream(open)
	}
}

// decompressStream needs a goroutine because decompressors pull their input.
func (d *replyDecoder) decompressStream(open func(io.Reader) (io.Reader, error)) {
	d.events.Emit = func(e sse.Event) error {
		err := d.sink.event(e)
		_ = d.sink.flush() // the server's own flush came too early, and its next one reports a failure
		return err
	}
	compressed, pipe := io.Pipe()
	var worker sync.WaitGroup
	worker.Go(func() {
		plain, err := open(compressed)
		if err == nil {
			_, err = io.Copy(d.events, plain)
		}
		compressed.CloseWithError(err)
	})
	d.stream, d.drain = pipe, func() {
		pipe.Close()
		worker.Wait()
	}
}

func decompressor(coding string) func(io.Reader) (io.Reader, error) {
	switch coding {
	case "gzip", "x-gzip":
		return func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case "deflate":
		return func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	}
	return nil
}

func (d *replyDecoder) Write(p []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.start(http.StatusOK)
	switch {
	case d.fault != nil:
		return 0, d.fault
	case d.stream != nil:
		return d.stream.Write(p)
	}
	if held, _ := d.held.Bytes(); len(held) == 0 && d.header["Content-Length"] != nil {
		size, _ := strconv.Atoi(firstValue(d.header, "Content-Length")) // none, if it is not a number
		d.held.Expect(size)
	}
	_, _ = d.held.Write(p)
	if _, d.fault = d.held.Bytes(); d.fault != nil {
		return 0, d.fault
	}
	return len(p), nil
}

func (d *replyDecoder) Flush() { _ = d.FlushError() }

// FlushError, like the deadline methods, serves [http.ResponseController].
func (d *replyDecoder) FlushError() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.start(http.StatusOK)
	if d.fault != nil || d.stream == nil {
		return d.fault
	}
	return d.sink.flush()
}

func (d *replyDecoder) SetReadDeadline(t time.Time) error {
	return http.NewResponseController(d.deadlines).SetReadDeadline(t)
}

func (d *replyDecoder) SetWriteDeadline(t time.Time) error {
	return http.NewResponseController(d.deadlines).SetWriteDeadline(t)
}

// serve runs the server's handler and hands the sink all of its reply.
func (d *replyDecoder) serve(server http.Handler, r *http.Request) {
	defer d.close()
	aborted := serveOrAbort(server, d, r)

	d.mu.Lock()
	defer d.mu.Unlock()
	// A reverse proxy also aborts when a write fails here. The client is then told why.
	if aborted && d.fault == nil {
		panic(http.ErrAbortHandler)
	}
	d.start(http.StatusOK)
	if d.stream != nil {
		d.drain()
		_ = d.events.Close() // an error means that the client has gone
		d.sink.closeStream()
	} else if sent, plain, err := d.wholeBody(); err != nil {
		d.sink.failed(err)
	} else {
		d.sink.body(d.status, sent, plain)
	}
}

func serveOrAbort(server http.Handler, w http.ResponseWriter, r *http.Request) (aborted bool) {
	defer func() {
		cause := recover()
		if aborted = isAbort(cause); cause != nil && !aborted {
			panic(cause)
		}
	}()
	server.ServeHTTP(w, r)
	return false
}

func isAbort(panicked any) bool {
	err, _ := panicked.(error)
	return errors.Is(err, http.ErrAbortHandler)
}

// close keeps a goroutine that the handler left behind from writing.
func (d *replyDecoder) close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stream != nil {
		d.drain()
	}
	d.fault = errReplyOver
}

// wholeBody returns a reply that is not a stream, as it was sent and decompressed.
func (d *replyDecoder) wholeBody() (sent, plain []byte, err error) {
	sent, _ = d.held.Bytes() // its error is the fault
	open := decompressor(contentCoding(d.header))
	if d.fault != nil || open == nil || len(sent) == 0 {
		return sent, sent, d.fault
	}
	r, err := open(bytes.NewReader(sent))
	if err != nil {
		return nil, nil, err
	}
	buffer := jsonrpc.Buffer{Limit: d.held.Limit, Account: d.held.Account}
	if err := buffer.Fill(r); err != nil {
		return nil, nil, err
	}
	plain, err = buffer.Bytes()
	return sent, plain, err
}
