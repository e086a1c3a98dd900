package e2e

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/policy"
)

const modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"` + string(Modern) + `","io.modelcontextprotocol/clientCapabilities":{}}`

// A Raw is a connection that sends exactly the bytes it is given.
type Raw struct {
	// Header goes with every HTTP request, over the headers that the message implies.
	Header http.Header

	server *Server
	lastID atomic.Int64
	http   *http.Client
	from   io.ReadCloser
	lines  *bufio.Reader
	to     io.WriteCloser
}

// A RawReply is what came back for one message.
type RawReply struct {
	Status   int // Zero on stdio.
	Header   http.Header
	Messages []string // In order, up to the first that has no method. None if the connection ended.
}

// Last returns the last message, which is the response if there was one.
func (r RawReply) Last() string {
	if len(r.Messages) == 0 {
		return ""
	}
	return r.Messages[len(r.Messages)-1]
}

// Raw opens a connection as the caller, with a handshake if the era has one.
func (s *Server) Raw(caller policy.Caller) *Raw {
	s.tb.Helper()
	r := &Raw{Header: http.Header{}, server: s}
	if s.Transport == HTTP {
		r.http = s.HTTPClient(caller)
	} else {
		r.from, r.to = s.Pipes(caller)
		r.lines = bufio.NewReader(r.from)
	}
	if s.Era == Legacy {
		reply := r.Do(r.Request("initialize", `"protocolVersion":"`+string(Legacy)+`","capabilities":{},"clientInfo":{"name":"raw","version":"1"}`))
		require.Contains(s.tb, reply.Last(), `"serverInfo"`)
		if id := reply.Header.Get("Mcp-Session-Id"); id != "" {
			r.Header.Set("Mcp-Session-Id", id)
		}
		r.Send(`{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	}
	return r
}

// Params returns an object of the given members and the _meta that the era needs.
func (r *Raw) Params(members string) string {
	if r.server.Era == Modern {
		members = strings.TrimPrefix(members+","+modernMeta, ",")
	}
	return "{" + members + "}"
}

// Request returns a request with a fresh id, whose params have the given members.
func (r *Raw) Request(method, members string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, r.lastID.Add(1), method, r.Params(members))
}

// Call calls a tool with exactly these arguments.
func (r *Raw) Call(tool, arguments string) RawReply {
	r.server.tb.Helper()
	return r.Do(r.Request("tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments)))
}

// Send sends a message and waits for no answer on stdio, where the reply is empty.
func (r *Raw) Send(message string) RawReply {
	r.server.tb.Helper()
	if r.http != nil {
		return r.post(message)
	}
	_, _ = io.WriteString(r.to, message+"\n") // If the server has hung up, Receive says so.
	return RawReply{}
}

// Do sends a message and waits for a response, or for the connection to end.
func (r *Raw) Do(message string) RawReply {
	r.server.tb.Helper()
	if reply := r.Send(message); r.http != nil {
		return reply
	}
	return r.Receive()
}

// Receive reads from stdio up to the next response, or the end of the connection.
func (r *Raw) Receive() RawReply {
	r.server.tb.Helper()
	timeout := time.AfterFunc(Patience, func() { _ = r.from.Close() })
	var reply RawReply
	for {
		line, err := r.lines.ReadString('\n')
		if err == nil {
			reply.Messages = append(reply.Messages, strings.TrimSpace(line))
		}
		if err != nil || peek(line).Method == "" {
			require.True(r.server.tb, timeout.Stop(), "no response came")
			return reply
		}
	}
}

func (r *Raw) post(message string) RawReply {
	tb := r.server.tb
	tb.Helper()
	ctx, cancel := context.WithTimeout(tb.Context(), Patience)
	defer cancel()
	response, err := r.http.Do(r.NewPost(ctx, message))
	require.NoError(tb, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(tb, err)

	reply := RawReply{Status: response.StatusCode, Header: response.Header}
	if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
		for line := range bytes.Lines(body) {
			if data, ok := bytes.CutPrefix(line, []byte("data:")); ok && len(bytes.TrimSpace(data)) > 0 {
				reply.Messages = append(reply.Messages, string(bytes.TrimSpace(data)))
			}
		}
	} else if body = bytes.TrimSpace(body); len(body) > 0 {
		reply.Messages = []string{string(body)}
	}
	return reply
}

// NewPost returns the HTTP request that Do would send, without the caller's token.
func (r *Raw) NewPost(ctx context.Context, message string) *http.Request {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.server.URL, strings.NewReader(message))
	require.NoError(r.server.tb, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	request.Header.Set("Mcp-Protocol-Version", string(r.server.Era))
	if r.server.Era == Modern {
		head := peek(message)
		request.Header.Set("Mcp-Method", head.Method)
		if name := cmp.Or(head.Params.Name, head.Params.URI); name != "" {
			request.Header.Set("Mcp-Name", name)
		}
	}
	maps.Copy(request.Header, r.Header)
	return request
}

type messageHead struct {
	Method string
	Params struct{ Name, URI string }
}

// peek reads what it can of a message that may be malformed on purpose.
func peek(message string) (head messageHead) {
	_ = json.NewDecoder(strings.NewReader(message)).Decode(&head)
	return head
}
