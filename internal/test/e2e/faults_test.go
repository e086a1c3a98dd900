package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/mcpmw/mcptest"
	"github.com/toolbailiff/bailiff/policy"
)

// Each test in the faults files closes a kind of fault that MCP gateways have shipped.
const faultPolicy = `{"version":"1","default":"allow","hide":["wipe"],"tools":{"pay":{
	"require":[{"conditions":[{"path":"args.amount","op":"lte","value":10}]}],
	"limits":[{"counter":"payments","max":1,"window":"day"}]}}}`

func faultOnWire(s Stack) bool   { return s.Adapter == OnWire }
func faultOverHTTP(s Stack) bool { return s.Transport == HTTP }

func faultServer(t *testing.T, stack Stack, opts ...mcpmw.Option) (*Server, *mcptest.Recorder) {
	audit := new(mcptest.Recorder)
	return Start(t, stack, Config{Policy: faultPolicy, Tools: Tools("echo", "pay", "wipe"), Options: append(opts, mcpmw.WithAudit(audit))}), audit
}

// faultSend sends a message, in which META stands for what the era adds to
// params, on a new connection. It returns all that came back before a ping's answer.
func faultSend(s *Server, message string) string {
	raw := s.Raw(policy.Caller{})
	meta := strings.TrimSuffix(strings.TrimPrefix(raw.Params(`"":0`), `{"":0`), "}")
	got := raw.Send(strings.ReplaceAll(message, "META", meta)).Messages
	if s.Transport == Stdio {
		raw.Send(`{"jsonrpc":"2.0","id":"last","method":"ping","params":` + raw.Params("") + `}`)
		for reply := raw.Receive(); reply.Last() != "" && !strings.Contains(reply.Last(), `"last"`); reply = raw.Receive() {
			got = append(got, reply.Messages...)
		}
		if got == nil && s.Adapter == OnWire && strings.Contains(message, `"id":9`) { // The ping has overtaken a slow verdict.
			got = raw.Receive().Messages
		}
	}
	return strings.Join(got, "\n")
}

func faultCall(params string) string {
	return `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{` + params + `META}}`
}

// faultNeverRuns checks messages that try to reach wipe. An SDK settles on one
// reading before its adapter sees a call; on the wire each must be refused.
func faultNeverRuns(t *testing.T, messages ...string) {
	Each(t, func(t *testing.T, stack Stack) {
		s, audit := faultServer(t, stack)
		for _, message := range messages {
			if got := faultSend(s, message); stack.Adapter == OnWire {
				assert.Contains(t, got, "Policy violation", message)
			}
		}
		if stack.Adapter == OnWire {
			assert.Zero(t, s.Runs("echo"))
			assert.Len(t, audit.Records(), len(messages))
		}
		require.True(t, s.Connect(ClientConfig{}).Call("echo", `{}`).OK())
		assert.Zero(t, s.Runs("wipe")+s.Runs("pay"))
	})
}

func TestFaultHiddenButCallable(t *testing.T) {
	faultNeverRuns(t, faultCall(`"name":"wipe"`), faultCall(`"n\u0061me":"w\u0069pe"`),
		strings.Replace(faultCall(`"name":"wipe"`), "tools/call", `tools\/c\u0061ll`, 1))
}

func TestFaultUnparsedSoForwarded(t *testing.T) {
	faultNeverRuns(t, faultCall(`"name":"wipe","x":1e999`), faultCall(`"name":"pay","arguments":{"amount":500,"x":1e999}`),
		faultCall(`"name":"pay","arguments":[]`), faultCall(`"name":"wipe"`)+" junk", "\ufeff"+faultCall(`"name":"wipe"`))
}

func TestFaultBatch(t *testing.T) {
	faultNeverRuns(t, " \t["+strings.Replace(faultCall(`"name":"echo"`), "9", "8", 1)+","+faultCall(`"name":"wipe"`)+"]")
}

func TestFaultTwoReadingsOfTheEnvelope(t *testing.T) {
	wipe := faultCall(`"name":"wipe"`)
	faultNeverRuns(t,
		faultCall(`"name":"echo","Name":"wipe"`), faultCall(`"name":"wipe","Name":"echo"`),
		faultCall(`"name":"echo","name":"wipe"`), faultCall(`"name":"wipe","name":null`),
		`{"method":"ping",`+wipe[1:], `{"result":null,`+wipe[1:], `{"error":{"code":1,"message":""},`+wipe[1:],
		`{"jsonrpc":"2.0","method":"x"}`+"\r"+wipe,
	)
}

// Older versions of mcp-go take the last of several spellings of a key, where
// newer ones refuse. Whichever reading an SDK takes, that is the one judged.
func TestFaultTwoReadingsOfTheArguments(t *testing.T) {
	const small, large = `{"amount":1}`, `{"amount":500}`
	Each(t, func(t *testing.T, stack Stack) {
		for _, params := range []string{
			`"arguments":` + large + `,"argumentſ":` + small,
			`"arguments":` + small + `,"argumentſ":` + large,
			`"arguments":` + large + `},"params":{"name":"pay"`,
			`"arguments":` + small + `},"params":{"name":"pay","arguments":` + large,
		} {
			t.Run("", func(t *testing.T) {
				s, _ := faultServer(t, stack)
				got := faultSend(s, faultCall(`"name":"pay",`+params))
				if stack.Adapter == OnWire {
					assert.Contains(t, got, "Policy violation", params)
					assert.Zero(t, s.Runs("pay"), params)
				}
				for _, call := range s.Calls("pay") {
					assert.JSONEq(t, small, string(call.Arguments), params)
				}
			})
		}
	})
}

func TestFaultCallBetweenCarriageReturns(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		got := faultSend(s, `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":`+"\r"+faultCall(`"name":"wipe"`)+"\r}}")
		assert.Contains(t, got, "carriage return")
	}, faultOnWire, func(s Stack) bool { return s.Transport == Stdio })
}

func TestFaultNoUsableName(t *testing.T) {
	faultNeverRuns(t, faultCall(`"arguments":{}`), faultCall(`"name":7`), faultCall(`"name":["wipe"]`),
		strings.Replace(faultCall(`"name":"wipe"`), "9", "{}", 1))
}

func TestFaultCallAsANotification(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, audit := faultServer(t, stack)
		for _, id := range []string{``, `"id":null,`} {
			assert.Empty(t, faultSend(s, strings.Replace(faultCall(`"name":"echo"`), `"id":9,`, id, 1)))
		}
		assert.Zero(t, s.Runs("echo"))
		require.Len(t, audit.Records(), 2)
		assert.Equal(t, policy.InvalidCall, audit.Records()[0].Code)
		assert.Equal(t, "echo", audit.Records()[0].Tool)
	}, faultOnWire)
}

func TestFaultContentType(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		raw := s.Raw(policy.Caller{})
		for _, types := range [][]string{{"Application/JSON"}, {"text/plain"}, nil, {"application/json; charset=utf-16"}, {"text/plain", "application/json"}} {
			raw.Header["Content-Type"] = types
			raw.Call("wipe", `{}`)
		}
		raw.Header.Set("Content-Type", "application/json; charset=utf-8")
		assert.Contains(t, raw.Call("echo", `{"said":1}`).Last(), "said")

		raw.Header.Set("Content-Encoding", "gzip")
		assert.GreaterOrEqual(t, raw.Do(string(faultGzip(raw.Request("tools/call", `"name":"wipe"`)))).Status, http.StatusBadRequest)
		assert.Zero(t, s.Runs("wipe"))
	}, faultOverHTTP)
}

func TestFaultHeaderTrustedOverBody(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		for _, lie := range []http.Header{{"Mcp-Name": {"echo"}}, {"Mcp-Method": {"ping"}}, {"Mcp-Name": {"wipe", "echo"}}, {"Mcp-Name": {"=?base64?ZWNobw==?="}}} {
			raw := s.Raw(policy.Caller{})
			for name, values := range lie {
				raw.Header[name] = values
			}
			if reply := raw.Call("wipe", `{}`); stack.Adapter == OnWire {
				assert.Equal(t, http.StatusBadRequest, reply.Status)
				assert.Contains(t, reply.Last(), "-32020")
			}
		}
		assert.Zero(t, s.Runs("wipe")+s.Runs("echo"))
	}, faultOverHTTP)
}

func TestFaultCheckedBytesAreNotTheBytesRun(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack, mcpmw.WithMaxArgumentBytes(1000))
		pad := strings.Repeat("x", 200_000)
		assert.Contains(t, faultSend(s, faultCall(`"pad":"`+pad+`","name":"wipe"`)), "larger than the limit")
		assert.Contains(t, faultSend(s, faultCall(`"name":"echo"`)+strings.Repeat(" ", len(pad))+faultCall(`"name":"wipe"`)), "larger than the limit")

		client := s.Connect(ClientConfig{})
		reply := client.Call("wipe", `{"pad":"`+pad+`"}`)
		assert.Equal(t, policy.InvalidCall, reply.Code)
		assert.Contains(t, reply.Text, "larger than the limit of 66536 bytes")
		assert.Zero(t, s.Runs("wipe")+s.Runs("echo"))
		assert.True(t, client.Call("echo", `{}`).OK())
	}, faultOnWire)
}

func TestFaultStaleMethodTable(t *testing.T) {
	const closed = `{"version":"1","default":"deny","all_tools":{"throttle":{"per_second":0.001,"burst":1}},"tools":{"echo":{}}}`
	Each(t, func(t *testing.T, stack Stack) {
		converse := func(s *Server) (replies []string) {
			raw := s.Raw(policy.Caller{})
			for _, method := range []string{"server/discover", "ping", "vendor/reindex", "resources/list"} {
				replies = append(replies, raw.Do(raw.Request(method, "")).Last())
			}
			replies = append(replies,
				raw.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":`+raw.Params(`"requestId":77`)+`}`).Last(),
				raw.Call("echo", `{}`).Last())
			return replies
		}
		var want []string
		t.Run("bare", func(t *testing.T) { want = converse(Start(t, stack, Config{Tools: Tools("echo")})) })
		audit := new(mcptest.Recorder)
		s := Start(t, stack, Config{Policy: closed, Tools: Tools("echo"), Options: []mcpmw.Option{mcpmw.WithAudit(audit)}})
		assert.Equal(t, want, converse(s))
		assert.Equal(t, 1, s.Runs("echo"))
		assert.Len(t, audit.Records(), 1)
	})
}

func TestFaultPagingPastAHiddenPage(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s := Start(t, stack, Config{
			Policy:   `{"version":"1","default":"allow","hide":["a*","c2"],"all_tools":{"validate_args":true}}`,
			Tools:    Tools("a1", "a2", "b1", "c1", "c2", "d1"),
			PageSize: 2,
		})
		client := s.Connect(ClientConfig{})
		assert.True(t, client.Call("d1", `{}`).OK(), "its definition is on the last page")
		assert.Equal(t, []string{"b1", "c1", "d1"}, client.List())
	})
}

func TestFaultHiddenLineCap(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		texts := map[string]string{`{"n":0}`: strings.Repeat("small ", 70<<10/6)}
		if stack == (Stack{OnWire, Official, HTTP, Legacy}) || stack == (Stack{OnWire, MCPGo, Stdio, Legacy}) { // It is slow under -race.
			texts[`{"n":1}`] = strings.Repeat("largest ", 1<<20)
		}
		s := Start(t, stack, Config{Policy: faultPolicy, Tools: []Tool{{Name: "dump", Handle: func(_ context.Context, call Call) (Result, error) {
			return Result{Text: texts[string(call.Arguments)]}, nil
		}}}})
		raw := s.Raw(policy.Caller{})
		for arguments, text := range texts {
			assert.True(t, strings.Contains(raw.Call("dump", arguments).Last(), `"text":"`+text+`"`), "%d bytes", len(text))
		}
	})
}

func TestFaultConditionalToolVanishes(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		s.Guard.SetPolicy(Parse(t, `{"list":"callable",`+faultPolicy[1:]))
		assert.Equal(t, []string{"echo", "pay"}, s.Connect(ClientConfig{}).List())
	})
}

func TestFaultRefusalEndsTheConnection(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		s, _ := faultServer(t, stack)
		client := s.Connect(ClientConfig{})
		assert.Contains(t, client.Call("pay", `{"amount":11}`).Text, "Policy violation:")
		assert.True(t, client.Call("echo", `{}`).OK())

		raw := s.Raw(policy.Caller{})
		reply := raw.Do(`{"jsonrpc":"2.0","id":"mine","method":"tools/call","params":` + raw.Params(`"name":"wipe"`) + `}`)
		assert.Contains(t, reply.Last(), `"id":"mine"`)
		assert.Contains(t, []int{0, http.StatusOK}, reply.Status)
		if stack.Adapter == OnWire {
			assert.Equal(t, stack.Era == Modern, strings.Contains(reply.Last(), `"resultType":"complete"`))
		}
	})
}

func TestFaultRefusalsMissingFromTheAudit(t *testing.T) {
	Each(t, func(t *testing.T, stack Stack) {
		var records []mcpmw.Record
		t.Run("enforcing", func(t *testing.T) {
			s, audit := faultServer(t, stack)
			raw := s.Raw(policy.Caller{})
			for _, arguments := range []string{`{"amount":5}`, `{"amount":11}`, `{"amount":5}`, `{"amount":5,"amount":5}`} {
				raw.Call("pay", arguments)
			}
			records = audit.Records()
		})
		shadow, audit := faultServer(t, stack, mcpmw.WithShadow())
		shadow.Raw(policy.Caller{}).Call("wipe", `{}`)

		var got []string
		for _, r := range slices.Concat(records, audit.Records()) {
			got = append(got, fmt.Sprintf("%s allowed=%t shadow=%t [%s] [%s] [%s]", r.Tool, r.Allowed, r.Shadow, r.Code, r.Rule, r.Outcome))
		}
		assert.Equal(t, []string{
			"pay allowed=true shadow=false [] [] [succeeded]",
			"pay allowed=false shadow=false [condition] [/tools/pay/require/0] []",
			"pay allowed=false shadow=false [rate_limited] [/tools/pay/limits/0] []",
			"pay allowed=false shadow=false [invalid_call] [] []",
			"wipe allowed=false shadow=true [hidden] [/hide/0] [succeeded]",
		}, got)
	})
}
