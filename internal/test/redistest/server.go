// Package redistest starts real Redis servers on loopback, which end with the
// test. Set BAILIFF_REDIS_SERVER to use another program, such as valkey-server.
package redistest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolbailiff/bailiff/internal/test/testenv"
)

// Durable is the configuration under which a server loses nothing when it is killed.
const Durable = "appendonly yes\nappendfsync always"

// A Server is one Redis process.
type Server struct {
	Addr string

	tb      testing.TB
	program string
	dir     string
	args    []string
	process *exec.Cmd
	admin   *redis.Client
}

// Start starts a server, with the given lines added to its configuration.
func Start(tb testing.TB, config ...string) *Server {
	tb.Helper()
	return start(tb, config)
}

func start(tb testing.TB, config []string, args ...string) *Server {
	tb.Helper()
	port := freePort(tb)
	s := &Server{
		Addr:    "127.0.0.1:" + port,
		tb:      tb,
		program: testenv.Program(tb, cmp.Or(os.Getenv("BAILIFF_REDIS_SERVER"), "redis-server")),
		dir:     tb.TempDir(),
		args:    append([]string{"redis.conf"}, args...),
	}
	config = append([]string{"bind 127.0.0.1", "port " + port, "logfile redis.log", `save ""`}, config...)
	if err := os.WriteFile(filepath.Join(s.dir, "redis.conf"), []byte(strings.Join(config, "\n")+"\n"), 0o600); err != nil {
		tb.Fatal(err)
	}
	s.admin = s.Client()
	tb.Cleanup(s.Stop)
	s.Restart()
	return s
}

// Client returns a new client with go-redis's default options.
func (s *Server) Client() *redis.Client {
	return closing(s.tb, redis.NewClient(&redis.Options{Addr: s.Addr}))
}

// Stop kills the server without warning.
func (s *Server) Stop() {
	if s.process != nil {
		_ = s.process.Process.Kill() // it may have ended already
		_ = s.process.Wait()         // reports the kill
		s.process = nil
	}
}

// Restart stops the server if it runs, and starts it on the same address and files.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Stop()
	process := exec.Command(s.program, s.args...)
	process.Dir = s.dir
	endWithParent(process)
	if err := process.Start(); err != nil {
		s.tb.Fatal(err)
	}
	s.process = process
	s.await("to listen", func() bool {
		conn, err := net.Dial("tcp", s.Addr)
		return err == nil && conn.Close() == nil
	})
	s.awaitReply(fmt.Sprintf("process_id:%d\r", process.Process.Pid), "INFO", "server")
	s.awaitReply("PONG", "PING")
}

// Stall makes the server hold back every write and script until resume is called.
func (s *Server) Stall() (resume func()) {
	s.tb.Helper()
	s.do("CLIENT", "PAUSE", time.Hour.Milliseconds(), "WRITE")
	return func() { s.do("CLIENT", "UNPAUSE") }
}

func (s *Server) do(args ...any) {
	s.tb.Helper()
	if err := s.admin.Do(s.tb.Context(), args...).Err(); err != nil {
		s.tb.Fatalf("%v: %v", args, err)
	}
}

func (s *Server) awaitReply(want string, args ...any) {
	s.tb.Helper()
	s.await(fmt.Sprintf("to answer %v with %q", args, want), func() bool {
		return strings.Contains(fmt.Sprint(s.admin.Do(s.tb.Context(), args...).Val()), want)
	})
}

func (s *Server) await(what string, ready func() bool) {
	s.tb.Helper()
	for began := time.Now(); !ready(); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			log, _ := os.ReadFile(filepath.Join(s.dir, "redis.log"))
			s.tb.Fatalf("waited a minute for Redis at %s %s:\n%s", s.Addr, what, log)
		}
	}
}

func (s *Server) port() string { return s.Addr[strings.LastIndexByte(s.Addr, ':')+1:] }

// freePort picks from below the range that the system hands out, so that no
// connection takes the port before a server starts or while it is stopped.
func freePort(tb testing.TB) string {
	tb.Helper()
	for range 100 {
		port := strconv.Itoa(12_000 + rand.IntN(20_000))
		if listener, err := net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			listener.Close()
			return port
		}
	}
	tb.Fatal("found no free port")
	return ""
}

func closing[C redis.UniversalClient](tb testing.TB, client C) C {
	tb.Cleanup(func() { client.Close() })
	return client
}
