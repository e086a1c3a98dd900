package overload

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

var duration = flag.Duration("overload", 0, "how long each costly input is sent")

const (
	memoryCap   = 1_000_000_000
	connections = 1024 // the default limit on a grant's calls in flight
)

func TestOneGrantCannotTakeTheGatewayDown(t *testing.T) {
	if *duration == 0 {
		t.Skip("give -overload 1m to run it")
	}
	command := filepath.Join(t.TempDir(), "bailiff")
	run(t, "go", "build", "-o", command, filepath.Join(testenv.Root(t), "cmd", "bailiff"))

	for _, store := range []string{"sqlite", "redis"} {
		for _, in := range inputs() {
			t.Run(store+"/"+in.name, func(t *testing.T) {
				t.Chdir(t.TempDir())
				state := "state.db"
				if store == "redis" {
					state = "redis://" + redistest.Start(t).Addr
				}
				overload(t, startGateway(t, command, state), in)
			})
		}
	}
}

func overload(t *testing.T, g *gateway, in input) {
	over := make(chan struct{})
	time.AfterFunc(*duration, func() { close(over) })
	g.upstream.release = over
	running := func() bool {
		select {
		case <-over:
			return false
		default:
			return true
		}
	}

	var noisy sync.WaitGroup
	var sent atomic.Int64
	for range connections {
		noisy.Go(func() {
			for running() {
				sent.Add(1)
				response, err := g.post("noisy", in.body)
				if err != nil {
					continue // The gateway may close a connection whose body it refuses.
				}
				if in.neverReads && response.ContentLength > 1<<20 {
					<-over
				} else {
					_, _ = io.Copy(io.Discard, response.Body)
				}
				_ = response.Body.Close()
			}
		})
	}

	var waits []time.Duration
	for ; running(); time.Sleep(100 * time.Millisecond) {
		started := time.Now()
		response, err := g.post("quiet", call("pay", `{}`))
		if !assert.NoError(t, err) {
			break
		}
		reply, _ := io.ReadAll(response.Body)
		_ = response.Body.Close()
		assert.Contains(t, string(reply), `"text":"done"`)
		waits = append(waits, time.Since(started))
	}
	noisy.Wait()

	assert.EqualValues(t, len(waits), g.charged(t, "pay"))
	assert.Equal(t, g.upstream.multiplexed.Load(), g.charged(t, "inner"), "charges of calls that did not run")
	slices.Sort(waits)
	require.NotEmpty(t, waits)
	t.Logf("%d costly requests; peak %d MB; the other grant made %d calls, median %v, slowest %v", sent.Load(), g.peakBytes(t)/1e6,
		len(waits), waits[len(waits)/2].Round(time.Millisecond), waits[len(waits)-1].Round(time.Millisecond))
}

// An upstream answers at once, but for the requests that it holds until release.
type upstream struct {
	release     <-chan struct{}
	tools, big  string
	multiplexed atomic.Int64
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	head, _ := io.ReadAll(io.LimitReader(r.Body, 200))
	_, _ = io.Copy(io.Discard, r.Body)
	result := `{"content":[{"type":"text","text":"done"}]}`
	switch text := string(head); {
	case strings.Contains(text, `"tools/list"`):
		result = u.tools
	case strings.Contains(text, `"big"`):
		result = u.big
	case strings.Contains(text, `"mux"`):
		u.multiplexed.Add(1)
	case strings.Contains(text, `"hang"`), strings.Contains(text, `"resources/read"`):
		<-u.release
	}
	opening := `{"jsonrpc":"2.0",` + string(regexp.MustCompile(`"id":[^,]+`).Find(head)) + `,"result":`
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(opening)+len(result)+1))
	_, _ = io.Copy(w, io.MultiReader(strings.NewReader(opening), strings.NewReader(result), strings.NewReader("}")))
}

// A gateway is the command in a process of its own, under the memory cap.
type gateway struct {
	command, state, url string
	process             *exec.Cmd
	upstream            *upstream
	tokens              map[string]string
	clients             map[string]*http.Client
}

func startGateway(t *testing.T, command, state string) *gateway {
	g := &gateway{command: command, state: state, tokens: map[string]string{}, clients: map[string]*http.Client{}}
	g.upstream = &upstream{tools: toolList(), big: `{"content":[{"type":"text","text":"` + strings.Repeat("x", 20e6) + `"}]}`}
	server := httptest.NewServer(g.upstream)
	t.Cleanup(server.Close)
	require.NoError(t, os.WriteFile("policy.json", []byte(overloadPolicy), 0o600))
	for _, grant := range []string{"noisy", "quiet"} {
		g.tokens[grant] = strings.TrimSpace(string(run(t, command, "grant", "add", grant)))
		g.clients[grant] = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 2000}, Timeout: *duration + time.Minute}
		t.Cleanup(g.clients[grant].CloseIdleConnections)
	}

	log, err := os.Create("log")
	require.NoError(t, err)
	defer log.Close()
	g.process = exec.Command(testenv.Program(t, "prlimit"), fmt.Sprint("--data=", memoryCap), command, "proxy", "--policy", "policy.json",
		"--name", "overload", "--state", state, "--grants", "grants.json", "--listen", "127.0.0.1:0", "--upstream", server.URL)
	g.process.Stderr = log
	require.NoError(t, g.process.Start())
	t.Cleanup(func() {
		_, _ = g.process.Process.Kill(), g.process.Wait()
		if written, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("%.3000s", written)
		}
	})
	require.Eventually(t, func() bool {
		written, _ := os.ReadFile(log.Name())
		g.url = string(regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`).Find(written))
		return g.url != ""
	}, time.Minute, 10*time.Millisecond)
	return g
}

func (g *gateway) post(grant string, body []byte) (*http.Response, error) {
	request, err := http.NewRequest(http.MethodPost, g.url, yielding{bytes.NewReader(body)})
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(len(body))
	request.Header.Set("Authorization", "Bearer "+g.tokens[grant])
	request.Header.Set("Content-Type", "application/json")
	return g.clients[grant].Do(request)
}

// A yielding body keeps this process's senders from starving its other client and its upstream.
type yielding struct{ io.Reader }

func (y yielding) Read(p []byte) (int, error) {
	runtime.Gosched()
	return y.Reader.Read(p)
}

// charged returns the most that a counter of that name holds.
func (g *gateway) charged(t *testing.T, counter string) (most int64) {
	var usage struct {
		Counters []struct {
			Counter string
			Used    int64
		}
	}
	require.NoError(t, json.Unmarshal(run(t, g.command, "usage", "--json", "--state", g.state), &usage))
	for _, c := range usage.Counters {
		if c.Counter == counter {
			most = max(most, c.Used)
		}
	}
	return most
}

func (g *gateway) peakBytes(t *testing.T) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.process.Process.Pid))
	require.NoError(t, err)
	peak := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)
	require.NotNil(t, peak, "the gateway has died")
	kibibytes, err := strconv.Atoi(string(peak[1]))
	require.NoError(t, err)
	return kibibytes << 10
}

func run(t *testing.T, name string, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Stderr = io.Discard
	output, err := cmd.Output()
	require.NoError(t, err, "%s %q", name, args)
	return output
}
