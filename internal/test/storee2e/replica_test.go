package storee2e

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/toolbailiff/bailiff/internal/test/redistest"
	"github.com/toolbailiff/bailiff/mcpmw"
	"github.com/toolbailiff/bailiff/policy"
	"github.com/toolbailiff/bailiff/ratelimit"
	"github.com/toolbailiff/bailiff/ratelimit/redisstore"
	"github.com/toolbailiff/bailiff/ratelimit/sqlitestore"
)

const document = `{
	"version": "1", "default": "deny",
	"history": {"private": {"window": "hour"}, "repositories": {"window": "day", "scope": "session"}},
	"tools": {
		"echo": {},
		"get_file": {
			"remembers": [{"history": "repositories", "value": "args.repo"}],
			"require": [{"match": "any", "conditions": [
				{"path": "history.repositories", "op": "eq", "value": 0}, {"path": "args.repo", "op": "seen_in", "value": "repositories"}
			]}]
		},
		"pay": {"limits": [
			{"counter": "spend", "window": "day", "max": 100, "increment_from": "args.amount", "refund": "on_error"},
			{"counter": "payments", "window": "hour", "max": 1000000, "scope": "server"}
		]},
		"read_inbox": {"records": ["private"]},
		"post": {"deny_if": [{"conditions": [{"path": "history.private", "op": "gt", "value": 0}]}]}
	}
}`

// ran is what the tool answers, where a refusal answers with its code.
const ran = "ran"

// A location is where replicas find their store. One of its first three fields is set.
type location struct {
	File, Node string
	Cluster    []string

	FakeClock bool // Redis goes by the guard's clock
}

type store interface {
	ratelimit.ValueStore
	ratelimit.Inspector
}

func (l location) open() (store, io.Closer, error) {
	var client redis.UniversalClient
	switch {
	case l.File != "":
		s, err := sqlitestore.Open(l.File)
		return s, s, err
	case l.Node != "":
		client = redis.NewClient(&redis.Options{Addr: l.Node})
	default:
		client = redis.NewClusterClient(&redis.ClusterOptions{Addrs: l.Cluster})
	}
	var options []redisstore.Option
	if l.FakeClock {
		options = append(options, redisstore.WithCallerClock())
	}
	s, err := redisstore.New(client, options...)
	return s, client, err
}

func (l location) store(t testing.TB) store {
	s, closer, err := l.open()
	require.NoError(t, err)
	t.Cleanup(func() { closer.Close() })
	return s
}

// guard returns a guard in this process, with a connection of its own.
func (l location) guard(t *testing.T, opts ...mcpmw.Option) *mcpmw.Guard {
	guard, err := newGuard(l.store(t), opts...)
	require.NoError(t, err)
	return guard
}

// payments returns how many payments the store has counted.
func (l location) payments(t *testing.T) (n int) {
	usage, err := l.store(t).Usage(t.Context(), time.Now())
	require.NoError(t, err)
	for _, u := range usage {
		if u.Key.Name == "payments" {
			n += int(u.Used / ratelimit.Unit)
		}
	}
	return n
}

func eachStore(t *testing.T, test func(*testing.T, location)) {
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) { test(t, location{File: filepath.Join(t.TempDir(), "state.db")}) })
	t.Run("Redis", func(t *testing.T) { test(t, location{Node: redistest.Start(t).Addr}) })
	t.Run("Cluster", func(t *testing.T) { test(t, location{Cluster: []string{redistest.StartCluster(t).Nodes[0].Addr}}) })
}

func newGuard(s store, opts ...mcpmw.Option) (*mcpmw.Guard, error) {
	p, err := policy.Parse([]byte(document))
	if err != nil {
		return nil, err
	}
	return mcpmw.New(p, append([]mcpmw.Option{
		mcpmw.WithStore(s), mcpmw.WithServerName("shop"), mcpmw.WithStoreTimeout(time.Minute),
		mcpmw.WithErrorHandler(func(error) {}), // the tests read the refusals
	}, opts...)...)
}

// call makes one call, and returns ran or the code of its refusal.
func call(guard *mcpmw.Guard, tool, amount string, outcome mcpmw.Outcome) string {
	return callWith(guard, tool, `{"amount":`+amount+`}`, outcome)
}

func callWith(guard *mcpmw.Guard, tool, arguments string, outcome mcpmw.Outcome) string {
	ctx := context.Background()
	ticket, err := guard.Admit(ctx, policy.Call{Tool: tool, Arguments: []byte(arguments), Caller: policy.Caller{Grant: "ci"}})
	if v, ok := errors.AsType[*mcpmw.Violation](err); ok {
		return string(v.Code)
	}
	ticket.Done(ctx, outcome)
	return ran
}

// A job is the work of a replica: payments of Amount, from several goroutines.
type job struct {
	Location          location
	Amount            string
	Goroutines, Calls int  // each goroutine makes Calls
	OwnRepository     bool // in place of a payment, each call is for a repository of its own
}

const jobVariable = "BAILIFF_TEST_JOB"

// TestMain makes the test binary a replica if it is given a job.
func TestMain(m *testing.M) {
	text := os.Getenv(jobVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	if err := serve(text); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// serve says that it is ready, waits for its input to close, and then prints
// the result of each call.
func serve(text string) error {
	var j job
	if err := json.Unmarshal([]byte(text), &j); err != nil {
		return err
	}
	s, closer, err := j.Location.open()
	if err != nil {
		return err
	}
	defer closer.Close()
	guard, err := newGuard(s)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		return err
	}
	var wg sync.WaitGroup
	for range j.Goroutines {
		wg.Go(func() {
			for range j.Calls {
				if j.OwnRepository {
					fmt.Println(callWith(guard, "get_file", `{"repo":"`+rand.Text()+`"}`, mcpmw.Succeeded))
				} else {
					fmt.Println(call(guard, "pay", j.Amount, mcpmw.Succeeded))
				}
			}
		})
	}
	wg.Wait()
	return nil
}

type replica struct {
	*exec.Cmd
	start   io.Closer
	results *bufio.Scanner
}

// startReplicas starts n processes on a job, and lets them go at the same moment.
func startReplicas(t *testing.T, n int, j job) []replica {
	text, err := json.Marshal(j)
	require.NoError(t, err)
	program, err := os.Executable()
	require.NoError(t, err)

	var replicas []replica
	for range n {
		cmd := exec.CommandContext(t.Context(), program)
		cmd.Env = append(os.Environ(), jobVariable+"="+string(text), "GORACE=atexit_sleep_ms=0")
		cmd.Stderr = os.Stderr
		stdin, err := cmd.StdinPipe()
		require.NoError(t, err)
		stdout, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		replicas = append(replicas, replica{cmd, stdin, bufio.NewScanner(stdout)})
	}
	for _, r := range replicas {
		require.True(t, r.results.Scan(), "a replica did not start")
	}
	for _, r := range replicas {
		require.NoError(t, r.start.Close())
	}
	return replicas
}

// read counts up to limit results by their text.
func (r replica) read(counts map[string]int, limit int) {
	for ; limit > 0 && r.results.Scan(); limit-- {
		counts[r.results.Text()]++
	}
}
