package mcpmw_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/mcpmw"
)

const (
	wireResultRules = `"tools":{"echo":{},
		"env":{"result":{"redact":[{"detect":["secret","email"]}]}},
		"small":{"result":{"max_bytes":80}}}`

	wireAddress  = "ann.lee@example.com"
	wireRedacted = "[REDACTED:email]"
	wireWithheld = `"code":"withheld"`
)

func wireText(text string) string { return `{"content":[{"type":"text","text":"` + text + `"}]}` }

func wireNotice(method, params string) string {
	return `{"jsonrpc":"2.0","method":"notifications/` + method + `","params":` + params + `}`
}

func wireLog(text string) string { return wireNotice("message", `{"level":"info","data":"`+text+`"}`) }

func wireEvents(messages ...string) (stream string) {
	for _, message := range messages {
		stream += "data: " + message + "\n\n"
	}
	return stream
}

// A scriptedServer gives each HTTP request the reply that the test has set.
type scriptedServer struct {
	*wireGuard
	t       *testing.T
	handler http.Handler
	reply   http.Handler
	asked   int
}

func newScriptedServer(t *testing.T, opts ...mcpmw.Option) *scriptedServer {
	s := &scriptedServer{wireGuard: newWireGuard(t, opts...), t: t}
	s.SetPolicy(denyingPolicy(t, wireResultRules))
	s.handler = s.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.asked++
		s.reply.ServeHTTP(w, r)
	}), wireByUser)
	return s
}

func (s *scriptedServer) open() []string {
	s.reply = wireReplying(wireResult(0, "{}"), "Mcp-Session-Id", "s")
	wirePost(s.t.Context(), s.handler, wireRequest(0, "initialize", "{}"))
	return []string{"Mcp-Session-Id", "s"}
}

// streams sends a POST, or a GET if there is no body, and returns what the client gets of the stream.
func (s *scriptedServer) streams(body, stream string, headers ...string) string {
	s.reply = wireReplying(stream, "Content-Type", "text/event-stream")
	w, method := httptest.NewRecorder(), http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	wireSend(s.t.Context(), s.handler, w, method, body, headers...)
	return w.Body.String()
}

func TestHTTPJudgesAResultOnAResumedStream(t *testing.T) {
	s := newScriptedServer(t)
	session := s.open()
	for id, tool := range []string{"env", "echo", "small"} {
		s.streams(wireCall(id+1, tool), "id: 1\ndata:\n\n", session...)
	}
	for id, want := range []string{wireRedacted, wireAddress, `"isError":true`, wireWithheld} {
		replay := wireEvents(wireResult(id+1, wireText(wireAddress+strings.Repeat(" ", 80))))
		assert.Contains(t, s.streams("", replay, session...), want)
		assert.Contains(t, s.streams("", replay, session...), wireWithheld, "a request is tied once")
	}
	assert.Equal(t, wireEvents(wireLog(wireRedacted)), s.streams("", wireEvents(wireLog(wireAddress))))
}

func TestAClientCannotHaveAResultTakenForAnotherRequests(t *testing.T) {
	result := wireResult(1, wireText(wireAddress))
	t.Run("by cancelling", func(t *testing.T) {
		stdioTest(t, func(t *testing.T, r *stdioRig) {
			r.SetPolicy(denyingPolicy(t, wireResultRules))
			r.client.send(wireCall(1, "env"), wireCancel(1), wireCall(`"1"`, "echo"), wireCall(2, "echo"))
			assert.Len(t, r.server.got(), 3)
			assert.Contains(t, r.client.one(), "still in flight")
			time.Sleep(time.Hour)
			r.server.send(wireLog(wireAddress), result)
			got := r.client.got()
			require.Len(t, got, 2)
			assert.Equal(t, wireLog(wireRedacted), got[0])
			assert.Contains(t, got[1], wireWithheld)
		}, nil)
	})
	t.Run("by dropping the connection", func(t *testing.T) {
		s := newScriptedServer(t)
		session := s.open()
		s.streams(wireCall(1, "env"), "", session...)
		assert.Contains(t, s.streams(wireCall(1, "echo"), wireEvents(result), session...), "still in flight")
	})
	t.Run("by a replay", func(t *testing.T) {
		s := newScriptedServer(t)
		session := s.open()
		assert.Contains(t, s.streams(wireCall(1, "env"), wireEvents(result), session...), wireRedacted)
		s.streams(wireCall(1, "echo"), "id: 1\ndata:\n\n", session...)
		assert.Contains(t, s.streams("", wireEvents(result), session...), wireWithheld)
	})
	t.Run("in a session that is not followed", func(t *testing.T) {
		s := newScriptedServer(t)
		for _, headers := range [][]string{{"Mcp-Session-Id", "another replica's"}, append(s.open(), "Mcp-Protocol-Version", "2026-07-28")} {
			assert.Equal(t, http.StatusNotFound, wirePost(t.Context(), s.handler, wireCall(1, "echo"), headers...).Code)
		}
		assert.Equal(t, 1, s.asked)
	})
	t.Run("in the shape of a list", func(t *testing.T) {
		list := wireResult(9, `{"tools":[{"name":"echo"}],"content":["`+wireAddress+`"]}`)
		assert.Contains(t, newScriptedServer(t).streams("", wireEvents(list)), wireWithheld)
	})
}

func TestHTTPJudgesResultsOnTheOldTransport(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, stream, events := newWireGuard(t), httptest.NewRecorder(), make(chan string)
		g.SetPolicy(denyingPolicy(t, wireResultRules))
		defer close(events)
		respond := func(id any) { events <- wireEvents(wireResult(id, wireText(wireAddress))) }
		h := g.HTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if data, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
				if id := wireID(string(data)); strings.Contains(id, "early") {
					respond(id)
					synctest.Wait()
				}
				http.Error(w, "Accepted", http.StatusAccepted)
				return
			}
			wireReplying("event: endpoint\ndata: /?session=1\n\n", "Content-Type", "text/event-stream")(w, r)
			for event := range events {
				_, _ = io.WriteString(w, event)
			}
		}))
		go wireSend(t.Context(), h, stream, http.MethodGet, "")
		post := func(target, body string) int {
			synctest.Wait()
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, target, strings.NewReader(body))
			r.Header.Set("Content-Type", "application/json")
			stream.Body.Reset()
			h.ServeHTTP(w, r)
			return w.Code
		}

		for tool, want := range map[string]string{"env": wireRedacted, "echo": wireAddress} {
			for _, id := range []string{`"early ` + tool + `"`, `"late ` + tool + `"`} {
				require.Equal(t, http.StatusAccepted, post("/?session=1", wireCall(id, tool)))
				if strings.Contains(id, "late") {
					respond(id)
				}
				synctest.Wait()
				assert.Equal(t, wireEvents(wireResult(id, wireText(want))), stream.Body.String())
			}
		}
		assert.Equal(t, http.StatusNotFound, post("/?x=1&session=1", wireCall(1, "env")))
	})
}

func TestHTTPWithholdsWhatItCannotReadOfAJudgedCall(t *testing.T) {
	for body, status := range map[string]int{
		"panic: " + wireAddress:                             http.StatusInternalServerError,
		`{"error":"failed","why":"` + wireAddress + `"}`:    http.StatusInternalServerError,
		"no session for " + wireAddress:                     http.StatusTooManyRequests,
		wireResult(1, wireText(wireAddress)) + ",":          http.StatusOK,
		wireResult("1e0", wireText(wireAddress)):            http.StatusOK,
		wireResult(1, `{},"result":`+wireText(wireAddress)): http.StatusOK,
	} {
		for _, shadow := range []bool{false, true} {
			var opts []mcpmw.Option
			if shadow {
				opts = append(opts, mcpmw.WithShadow())
			}
			s := newScriptedServer(t, opts...)
			s.reply = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(status)
				_, _ = io.WriteString(w, body)
			})
			w := wirePost(t.Context(), s.handler, wireCall(1, "env"))
			assert.Equal(t, status, w.Code, body)
			assert.Equal(t, shadow, strings.Contains(w.Body.String(), wireAddress), body)
			if status != http.StatusOK {
				assert.Equal(t, body, wirePost(t.Context(), s.handler, wireCall(2, "echo")).Body.String())
			}
		}
	}
}

func TestStdioRedactsTheNoticesThatMayBeAJudgedCalls(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		r.SetPolicy(denyingPolicy(t, wireResultRules))
		call := func(id int, tool string) string {
			return wireRequest(id, "tools/call", fmt.Sprintf(`{"name":%q,"_meta":{"progressToken":%d}}`, tool, id))
		}
		progress := func(token, text string) string {
			return wireNotice("progress", `{"progressToken":`+token+`,"progress":1,"message":"`+text+`"}`)
		}
		passes := func(message string) bool {
			r.server.send(message)
			got := r.client.one()
			require.Equal(t, message, strings.Replace(got, wireRedacted, wireAddress, 1))
			return got == message
		}

		r.client.send(call(1, "echo"))
		r.server.one()
		assert.True(t, passes(wireLog(wireAddress)))
		r.client.send(call(2, "env"), call(3, "small"))
		r.server.got()
		assert.True(t, passes(progress("1", wireAddress)))
		assert.False(t, passes(progress(`"2"`, wireAddress)))
		assert.False(t, passes(wireLog(wireAddress)))
		assert.False(t, passes(wireRequest(1, "elicitation/create", `{"message":"`+wireAddress+`"}`)))

		r.server.send(wireResult(2, wireSuccess), wireResult(3, wireSuccess))
		r.client.got()
		assert.False(t, passes(wireLog(wireAddress)), "it may have been overtaken by its result")
		time.Sleep(time.Minute)
		assert.True(t, passes(wireLog(wireAddress)))
	}, nil)
}

func TestATasksResultIsJudgedAsItsCalls(t *testing.T) {
	long := wireText(wireAddress + strings.Repeat(" ", 80))
	for name, era := range map[string]struct{ handle, method, result string }{
		"2025-11-25": {`{"task":{"taskId":"%s"}}`, "tasks/result", long + "%.0s"},
		"2026-07-28": {`{"resultType":"task","taskId":"%s"}`, "tasks/get", `{"taskId":"%s","status":"completed","result":` + long + `}`},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newScriptedServer(t)
			fetch := func(task string, headers ...string) string {
				return s.streams(wireRequest(2, era.method, `{"taskId":"`+task+`"}`), wireEvents(wireResult(2, fmt.Sprintf(era.result, task))), headers...)
			}
			for tool, want := range map[string]string{"env": wireRedacted, "echo": wireAddress, "small": wireWithheld} {
				handle := wireEvents(wireResult(1, fmt.Sprintf(era.handle, tool)))
				assert.Equal(t, handle, s.streams(wireCall(1, tool), handle), name)
				for range 2 {
					assert.Contains(t, fetch(tool), want, name)
				}
				pushed := s.streams("", wireEvents(wireNotice("tasks", `{"taskId":"`+tool+`","result":`+long+`}`)))
				assert.Contains(t, pushed, want, name)
				assert.Contains(t, fetch(tool, "User", "another"), wireWithheld, name)
			}

			task := func(id, text string) string { return `{"taskId":"` + id + `","statusMessage":"` + text + `"}` }
			list := func(tasks ...string) string {
				return wireEvents(wireResult(3, `{"tasks":[`+strings.Join(tasks, ",")+`]}`))
			}
			assert.Equal(t, list(task("env", wireRedacted), task("echo", wireAddress)),
				s.streams(wireRequest(3, "tasks/list", "{}"), list(task("env", wireAddress), task("other", wireAddress), task("echo", wireAddress))))
			assert.Empty(t, s.streams("", wireEvents(wireNotice("tasks", `{"taskId":"other","result":`+long+`}`))))
			assert.Contains(t, s.streams(wireRequest(2, "Tasks/Result", `{"taskId":"env"}`), ""), "spelt in another way")

			time.Sleep(time.Hour + time.Second)
			assert.Contains(t, fetch("echo"), wireWithheld, name)
		})
	}
}

func TestACallerWhoLosesItsPolicyGetsNothingReplayed(t *testing.T) {
	s := newScriptedServer(t)
	session := s.open()
	stream := wireEvents(wireLog(wireAddress), wireResult(1, wireText(wireAddress)))
	assert.Contains(t, s.streams(wireCall(1, "env"), stream, session...), wireRedacted)

	s.SetPolicy(nil)
	replayed := s.streams("", stream, session...)
	assert.Contains(t, replayed, wireWithheld)
	assert.NotContains(t, replayed, wireAddress)
}

func TestWhatIsKeptForLaterIsGivenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScriptedServer(t, wireBudget())
		session := s.open()
		leave := func(id int) string {
			return s.streams(wirePad(wireCall(id, "env"), wireMiB/2), "id: 1\ndata:\n\n", session...)
		}
		fits := func() bool {
			return !strings.Contains(s.streams(wirePad(wireCall(1, "echo"), 7*wireMiB/2), ""), wireLimited)
		}
		for id, end := range []func(id int){
			func(id int) { s.streams("", wireEvents(wireResult(id, wireSuccess)), session...) },
			func(id int) { s.streams(wireCancel(id), "", session...) },
			func(int) { time.Sleep(time.Hour + time.Second) },
			func(int) {
				wireSend(context.Background(), s.handler, httptest.NewRecorder(), http.MethodDelete, "", session...)
			},
		} {
			leave(id + 1)
			assert.False(t, fits(), id)
			end(id + 1)
			assert.True(t, fits(), id)
		}
	})
}

func TestResourcesOnTheWire(t *testing.T) {
	stdioTest(t, func(t *testing.T, r *stdioRig) {
		read := func(id int, method string) string { return wireRequest(id, method, `{"uri":"db://secret"}`) }
		const list = `{"resources":[{"uri":"db://secret"},{"uri":"db://open"}]}`
		r.client.send(`{"method":"notifications/initialized"}`, read(1, "Resources/Read"))
		assert.Len(t, r.server.got(), 2)
		r.server.send(wireResult(1, list))
		assert.Equal(t, wireResult(1, list), r.client.one(), "with no section, all passes")

		open := r.Policy()
		r.SetPolicy(denyingPolicy(t, `"resources":{"default":"allow","hide":["db://secret"]}`))
		changed := []string{wireChanged, strings.Replace(wireChanged, "tools", "resources", 1)}
		assert.Equal(t, changed, r.client.got())
		r.client.send(read(2, "Resources/Read"), strings.Replace(read(3, "resources/read"), `"id":3,`, "", 1),
			wireRequest(4, "resources/read", `{"uri":"db://open","URI":"db://secret"}`), wireRequest(5, "resources/read", `{"uri":"db://open"}`))
		assert.Equal(t, "5", wireID(r.server.one()))
		assert.Len(t, r.client.got(), 2)

		updated := func(uri string) string { return wireNotice("resources/updated", `{"uri":"`+uri+`"}`) }
		r.server.send(wireResult(5, `{"contents":[],"cacheScope":"public"}`), wireResult(9, list), updated("db://secret"), updated("db://open"))
		assert.Equal(t, []string{
			wireResult(5, `{"contents":[],"cacheScope":"private"}`), wireResult(9, `{"resources":[{"uri":"db://open"}],"cacheScope":"private"}`), updated("db://open"),
		}, r.client.got())

		r.SetPolicy(open)
		assert.Equal(t, changed, r.client.got())
	}, nil)
}

var wireEscape = regexp.MustCompile(`\\+u00[0-9a-fA-F]{2}`)

// wireDecoded undoes any number of layers of escapes.
func wireDecoded(text string) string {
	return wireEscape.ReplaceAllStringFunc(text, func(escape string) string {
		c, _ := strconv.ParseUint(escape[len(escape)-2:], 16, 8)
		return string(rune(c))
	})
}

// plant returns what a call with the id 1 sends, with a secret somewhere in it.
func plant(random *rand.Rand) (secret string, messages []string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	secret = "gh" + "p_"
	for range 36 {
		secret += pick(strings.Split("abcdefghijkmnpqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789", "")...)
	}
	escaped := func(backslash string) (text string) {
		for _, c := range secret {
			text += pick(string(c), string(c), fmt.Sprintf("%su%04x", backslash, c), fmt.Sprintf("%su%04X", backslash, c))
		}
		return text
	}
	text := `"` + pick(secret, escaped(`\`), `see\n`+escaped(`\`)+` here`, `{\"a\":[\"`+escaped(`\\`)+`\"]}`) + `"`
	data := text
	for range random.IntN(4) {
		data = pick(`{"a":`+data+`}`, `[1,`+data+`]`, `{`+text+`:null}`)
	}
	result := pick(
		`{"content":[{"type":"text","text":`+text+`}]}`, `{"content":[],"isError":true,"structuredContent":{"a":`+data+`}}`,
		`{"content":[],"_meta":{"a":`+data+`}}`, `{"content":[{"type":"resource","resource":{"uri":"a:b","text":`+text+`}}]}`,
		`{"content":[{"type":"resource_link","uri":`+text+`,"name":"a"}]}`, `{"content":[],"vendor":`+data+`}`,
		`{"resultType":"input_required","inputRequests":{"q":{"method":"elicitation/create","params":{"message":`+text+`}}}}`,
		`{"task":{"taskId":"t","statusMessage":`+text+`}}`, `{"resultType":"task","taskId":"t","result":{"content":[{"type":"text","text":`+text+`}]}}`,
	)
	rpcError := pick(`{"code":1,"message":`+text+`}`, `{"code":1,"message":"","data":`+data+`}`)
	if random.IntN(2) == 0 {
		return secret, []string{pick(wireResult(1, result), `{"error":`+rpcError+`,"id":1}`, "["+wireResult(1, result)+"]")}
	}
	return secret, []string{pick(
		wireNotice("message", `{"level":"info","data":`+data+`}`), wireNotice("progress", `{"progressToken":1,"progress":1,"message":`+text+`}`),
		wireNotice("vendor", `{"a":`+data+`}`), wireRequest(1, "elicitation/create", `{"message":`+text+`}`), `{"id":null,"error":`+rpcError+`}`,
	), wireResult(1, wireSuccess)}
}

func TestNoPlantedSecretReachesTheClient(t *testing.T) {
	const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"env","_meta":{"progressToken":1}}}`
	random := rand.New(rand.NewPCG(1, 2))
	chunked := func(messages []string) http.HandlerFunc {
		end := []string{"\n", "\r\n", "\r"}[random.IntN(3)]
		var stream string
		for _, message := range messages {
			stream += "data: " + strings.Replace(message, `{"`, "{"+end+`data:"`, random.IntN(2)) + end + end
		}
		size := 1 + random.IntN(40)
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			for chunk := range slices.Chunk([]byte(stream), size) {
				_, _ = w.Write(chunk)
			}
		}
	}
	ways := map[string]func(messages []string) string{
		"its own stream": func(messages []string) string {
			s := newScriptedServer(t)
			s.reply = chunked(messages)
			return wirePost(t.Context(), s.handler, call).Body.String()
		},
		"a compressed body": func(messages []string) string {
			s := newScriptedServer(t)
			s.reply = wireReplying(wireCompressed(t, "gzip", messages[0]), "Content-Encoding", "gzip")
			w := wirePost(t.Context(), s.handler, call)
			require.Empty(t, w.Header().Get("Content-Encoding"), "it has passed unchanged")
			return w.Body.String()
		},
		"a resumed stream": func(messages []string) string {
			s, w := newScriptedServer(t), httptest.NewRecorder()
			session := s.open()
			s.streams(call, "id: 1\ndata:\n\n", session...)
			s.reply = chunked(messages)
			wireSend(t.Context(), s.handler, w, http.MethodGet, "", session...)
			return w.Body.String()
		},
		"stdio": func(messages []string) (got string) {
			stdioTest(t, func(t *testing.T, r *stdioRig) {
				r.SetPolicy(denyingPolicy(t, wireResultRules))
				r.client.send(call)
				r.server.one()
				r.server.send(messages...)
				got = strings.Join(r.client.got(), "\n")
			}, nil)
			return got
		},
	}
	for range 200 {
		secret, messages := plant(random)
		require.Contains(t, wireDecoded(messages[0]), secret)
		broken := slices.Clone(messages)
		broken[0] = []string{broken[0] + "}", "x" + broken[0], strings.Replace(broken[0], `"id":1`, `"id":2`, 1)}[random.IntN(3)]
		for name, way := range ways {
			got := way(messages)
			require.Contains(t, got, "[REDACTED:secret]", "%s: %s", name, messages)
			require.NotContains(t, wireDecoded(got+way(broken)), secret[4:20], "%s: %s", name, broken)
		}
	}
}
