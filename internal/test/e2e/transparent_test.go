package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
)

const transparentPolicy = `{"version":"1","default":"allow"}`

var (
	transparentTools = []Tool{
		{Name: "echo", Description: "Says <it> again\u2028.", Schema: `{"type":"object","properties":{"n":{"maximum":1e3}}}`},
		{Name: "fail", Handle: func(context.Context, Call) (Result, error) { return Result{Text: "no", IsError: true}, nil }},
		{Name: "break", Handle: func(context.Context, Call) (Result, error) { return Result{}, io.ErrUnexpectedEOF }},
		{Name: "ask", Handle: func(_ context.Context, call Call) (Result, error) {
			if call.State == "" {
				return Result{Ask: "Sure?", State: "the tool's own"}, nil
			}
			return Result{Text: fmt.Sprint(call.State, call.Answers)}, nil
		}},
	}
	transparentScope = regexp.MustCompile(`,?"cacheScope":"\w+"`)
	transparentState = regexp.MustCompile(`"requestState":"[^"]+"`)
)

// transparentTalk returns what the client got, byte for byte, with the two
// things that the guard may change taken out.
func transparentTalk(t *testing.T, s *Server) (transcript []string) {
	raw := s.Raw(policy.Caller{})
	say := func(method, members string) string {
		reply := raw.Do(raw.Request(method, members))
		require.NotEmpty(t, reply.Last())
		reply.Header.Del("Date")
		if method == "tools/list" || transparentState.MatchString(reply.Last()) {
			reply.Header.Del("Content-Length")
		}
		text := transparentState.ReplaceAllString(transparentScope.ReplaceAllString(fmt.Sprint(reply), ""), "STATE")
		transcript = append(transcript, text)
		return reply.Last()
	}
	say("ping", "")
	say("tools/list", "")
	say("tools/list", `"cursor":"!"`)
	say("prompts/list", "")
	say("vendor/reindex", `"name":"x"`)
	say("tools/call", `"name" : "echo", "arguments" : { "n":1.50, "big":9007199254740993, "s":"\u00e9é<" }, "vendor":[]`)
	for _, name := range []string{"echo", "fail", "break", "missing"} {
		say("tools/call", fmt.Sprintf(`"name":%q`, name))
	}
	if s.Era == Modern {
		state := transparentState.FindString(say("tools/call", `"name":"ask"`))
		assert.Contains(t, say("tools/call", `"name":"ask",`+state+`,"inputResponses":{"question":{"action":"accept"}}`), "the tool's own[question]")
	}
	for _, tool := range transparentTools {
		transcript = append(transcript, fmt.Sprintf("%s got %q", tool.Name, s.Calls(tool.Name)))
	}
	return transcript
}

func TestAllowAllChangesNothingForTheClientOrTheTools(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		for _, asJSON := range []bool{false, true} {
			var transcripts [2][]string
			for i, text := range []string{"", transparentPolicy} {
				t.Run("", func(t *testing.T) {
					transcripts[i] = transparentTalk(t, Start(t, stack, Config{Policy: text, Tools: transparentTools, JSONResponse: asJSON}))
				})
			}
			assert.Equal(t, transcripts[0], transcripts[1])
		}
	}, faultOnWire)
}

func TestAllowAllChangesNoRequestThatAServerSees(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s := Start(t, stack, Config{Tools: transparentTools})
		guard, err := mcpmw.New(Parse(t, transparentPolicy))
		require.NoError(t, err)
		type key struct{}
		describe := func(r *http.Request) string {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			r.Body = io.NopCloser(strings.NewReader(string(body)))
			return fmt.Sprint(r.Method, r.Host, r.URL, r.Header, r.ContentLength, string(body))
		}
		server, passed := s.backend.handler(), make(chan struct{}, 100)
		guarded := guard.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, r.Context().Value(key{}), describe(r))
			passed <- struct{}{}
			server.ServeHTTP(w, r)
		}))
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			sent := describe(r)
			guarded.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), key{}, sent)))
		}))
		t.Cleanup(listener.Close)
		s.URL = listener.URL + "/mcp?tenant=a"

		client := s.Connect(As("alice"))
		assert.Len(t, client.List(), len(transparentTools))
		assert.True(t, client.Call("echo", `{"n":1}`).OK())
		assert.GreaterOrEqual(t, len(passed), 3)
	}, faultOnWire, faultOverHTTP)
}

func TestNoGoroutineOutlivesItsConnection(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		asked := make(chan struct{})
		s := Start(t, stack, Config{
			Policy:  `{"version":"1","default":"allow","tools":{"echo":{"validate_args":true},"pay":{"action":"require_approval"}}}`,
			Options: []mcpmw.Option{mcpmw.WithClientApproval()},
			Tools:   Tools("echo", "pay"),
		})
		before := goleak.IgnoreCurrent()
		client := s.Connect(ClientConfig{ListChanged: func() {}, Elicit: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			close(asked)
			return &mcp.ElicitResult{Action: "decline"}, nil
		}})
		assert.True(t, client.Call("echo", `{}`).OK())
		assert.Equal(t, policy.ApprovalDenied, client.Call("pay", `{}`).Code)
		<-asked
		s.Guard.SetPolicy(s.Guard.Policy())
		require.NoError(t, client.Close())
		if s.http != nil {
			s.http.CloseIdleConnections()
		}
		soakNoLeaks(t, before)
	}, faultOnWire)
}
