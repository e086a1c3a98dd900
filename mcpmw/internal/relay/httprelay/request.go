package httprelay

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"net/http"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/toolbailiff/bailiff/internal/wire"
	"github.com/toolbailiff/bailiff/internal/wire/jsonrpc"
	"github.com/toolbailiff/bailiff/mcpmw/internal/relay"
)

// maxSkippedBytes is how much beyond the limit is read and thrown away of a body
// that is not kept, so that its id is found and the client gets to read the refusal.
const maxSkippedBytes = 16 << 20

var (
	errMediaType = errors.New("the body must be application/json in UTF-8, without compression")
	errNotPost   = errors.New("only a POST request may carry a message")
)

func statusOf(fault error) int {
	if errors.Is(fault, jsonrpc.ErrNoRoom) {
		return http.StatusTooManyRequests
	}
	if _, ok := errors.AsType[*jsonrpc.SizeError](fault); ok {
		return http.StatusRequestEntityTooLarge
	}
	if errors.Is(fault, errMediaType) {
		return http.StatusUnsupportedMediaType
	}
	return http.StatusBadRequest
}

// readPost reads the request's message. It returns one, however empty, with any error.
func (x *exchange) readPost() (*jsonrpc.Message, error) {
	header := x.request.Header
	if !isPlainJSON(header) {
		return &jsonrpc.Message{}, errMediaType
	}
	body, err := x.readBody()
	if size, ok := errors.AsType[*jsonrpc.SizeError](err); ok {
		return size.Message, err
	}
	if err != nil {
		return &jsonrpc.Message{}, err
	}
	m, calls, err := x.ReadRequest(x.request.Context(), body)
	if x.calls = calls; err != nil {
		return m, err
	}
	return m, x.checkRoutingHeaders(m)
}

func isPlainJSON(header http.Header) bool {
	types := header["Content-Type"]
	if len(types) != 1 || contentCoding(header) != "" {
		return false
	}
	if types[0] == wire.MediaJSON {
		return true
	}
	media, params, err := mime.ParseMediaType(types[0])
	charset, named := params["charset"]
	return err == nil && media == wire.MediaJSON && (!named || strings.EqualFold(charset, "utf-8") || strings.EqualFold(charset, "utf8"))
}

// firstValue is [http.Header.Get] for a name that is known to be canonical.
func firstValue(header http.Header, name string) string {
	if values := header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// contentCoding returns "" for a body that is not encoded.
func contentCoding(header http.Header) string {
	coding := strings.ToLower(strings.TrimSpace(strings.Join(header["Content-Encoding"], ",")))
	if coding == "identity" {
		return ""
	}
	return coding
}

func (x *exchange) readBody() ([]byte, error) {
	if x.request.Body == nil {
		return nil, nil
	}
	var body io.Reader = x.request.Body
	size := x.request.ContentLength
	if size < 0 || size > jsonrpc.SmallBytes { // It may come to hold a part of the budget.
		dog := &watchdog{timer: &x.h.watchdogTimer, ctx: x.request.Context(), w: x.out.w, setDeadline: (*http.ResponseController).SetReadDeadline}
		dog.start()
		defer dog.stop()
		body = &watchedReader{Reader: body, watchdog: dog}
	}

	buffer := jsonrpc.Buffer{Limit: x.MessageBytes, Account: x.hold}
	buffer.Expect(int(min(max(size, 0), math.MaxInt)))
	if err := buffer.Fill(body); err != nil && buffer.Whole() {
		return nil, fmt.Errorf("the body cannot be read: %w", err)
	}
	if !buffer.Whole() {
		return x.skipRest(buffer, body)
	}
	return buffer.Bytes()
}

// skipRest reads on in a body that cannot be kept, and returns the buffer's error.
func (x *exchange) skipRest(buffer jsonrpc.Buffer, body io.Reader) ([]byte, error) {
	_, _ = io.CopyN(yielding{&buffer}, body, min(int64(x.MessageBytes), math.MaxInt32)+maxSkippedBytes) // it is refused however this ends
	return buffer.Bytes()
}

// A yielding writer lets other goroutines run after each write. A thousand bodies
// that are being thrown away would otherwise each use a whole time slice, and keep
// another grant's call from the processor for seconds.
type yielding struct{ io.Writer }

func (y yielding) Write(p []byte) (int, error) {
	defer runtime.Gosched()
	return y.Writer.Write(p)
}

// headerBytes is the memory that a request's target and headers take.
func headerBytes(r *http.Request) int {
	const perValue = 64
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			size += len(name) + len(value) + perValue
		}
	}
	return size
}

func (x *exchange) checkRoutingHeaders(m *jsonrpc.Message) error {
	header := x.request.Header
	for _, method := range header[wire.HeaderMethod] {
		if method != m.Method {
			return &relay.HeaderMismatch{Header: wire.HeaderMethod}
		}
	}
	if x.calls == nil || !relay.IsCall(m.Method) {
		return nil
	}
	for _, value := range header[wire.HeaderName] {
		if decodeHeaderValue(value) != x.calls[0].Tool {
			return &relay.HeaderMismatch{Header: wire.HeaderName}
		}
	}
	return nil
}

// decodeHeaderValue undoes the wrapping of a value that is not plain ASCII.
func decodeHeaderValue(value string) string {
	encoded, opens := strings.CutPrefix(value, "=?base64?")
	encoded, closes := strings.CutSuffix(encoded, "?=")
	if opens && closes {
		if decoded, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return string(decoded)
		}
	}
	return value
}

func checkBodiless(r *http.Request) error {
	if r.Method == http.MethodConnect {
		return errNotPost
	}
	if r.Body == nil || r.Body == http.NoBody {
		return nil
	}
	if _, err := io.ReadFull(r.Body, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errNotPost
	}
	return nil
}

func acceptsEvents(header http.Header) bool {
	return slices.ContainsFunc(header["Accept"], func(accept string) bool {
		return strings.Contains(accept, wire.MediaEvents) || strings.Contains(accept, "*/*")
	})
}

// requestWith returns r with the given body, and without the offers that would
// take the reply out of sight: an upgrade, or a coding that cannot be undone here.
func requestWith(ctx context.Context, r *http.Request, body []byte) *http.Request {
	out := r.WithContext(ctx)
	out.Body, out.GetBody = http.NoBody, nil
	out.ContentLength, out.TransferEncoding = int64(len(body)), nil
	if len(body) > 0 {
		reader := new(bodyReader)
		reader.Reset(body)
		out.Body = reader
	}

	resized := r.ContentLength != out.ContentLength && r.Header["Content-Length"] != nil
	codings, narrowed := readableCodings(r.Header["Accept-Encoding"])
	if !resized && !narrowed && r.Header["Upgrade"] == nil {
		return out
	}
	out.Header = r.Header.Clone()
	out.Header.Del("Upgrade")
	if resized {
		out.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	if narrowed {
		out.Header.Set("Accept-Encoding", codings)
	}
	return out
}

type bodyReader struct{ bytes.Reader }

func (*bodyReader) Close() error { return nil }

// readableCodings reports whether an Accept-Encoding header offers a coding that
// cannot be undone here, and if so returns what is left without those.
func readableCodings(accept []string) (rest string, narrowed bool) {
	if len(accept) == 0 || len(accept) == 1 && accept[0] == "gzip" { // What most clients send.
		return "", false
	}
	kept := make([]string, 0, 4)
	for offer := range strings.SplitSeq(strings.ToLower(strings.Join(accept, ",")), ",") {
		offer = strings.TrimSpace(offer)
		if coding, _, _ := strings.Cut(offer, ";"); decompressor(coding) != nil || coding == "identity" {
			kept = append(kept, offer)
		} else if offer != "" {
			narrowed = true
		}
	}
	if !narrowed || len(kept) == 0 {
		return "identity", narrowed
	}
	return strings.Join(kept, ", "), true
}
