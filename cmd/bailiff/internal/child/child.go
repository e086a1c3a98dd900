// Package child runs a stdio server so that nothing it starts outlives it.
package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Process is a running server. Read and Write are its standard output and input.
type Process struct {
	stdin, stdout *os.File
	tree          *tree
	done          chan struct{}
	status        int // set before done is closed
}

// An Option changes how a server is started.
type Option func(*exec.Cmd)

// In starts the server in a folder, unless that is "", and with more
// environment variables, each as NAME=value.
func In(dir string, env []string) Option {
	return func(cmd *exec.Cmd) {
		cmd.Dir = dir
		cmd.Env = append(cmd.Environ(), env...)
	}
}

// Start runs argv, with its standard error going to stderr. The server gets
// this process's environment without the BAILIFF_ variables, which hold the
// guard's own secrets. When the server exits, whatever it started is killed.
//
// The caller must call [Process.Stop].
func Start(argv []string, stderr io.Writer, options ...Option) (*Process, error) {
	if len(argv) == 0 {
		return nil, errors.New("no command to start")
	}
	serverIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer serverIn.Close()
	stdout, serverOut, err := os.Pipe()
	if err != nil {
		stdin.Close()
		return nil, err
	}
	defer serverOut.Close()

	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = serverIn, serverOut, stderr
	for _, option := range options {
		option(cmd)
	}
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool {
		return strings.HasPrefix(strings.ToUpper(v), "BAILIFF_")
	})
	cmd.WaitDelay = time.Second // a grandchild may hold standard error open
	tree, err := startTree(cmd)
	if err != nil {
		stdin.Close()
		stdout.Close()
		return nil, fmt.Errorf("cannot start the server: %w", err)
	}

	p := &Process{stdin: stdin, stdout: stdout, tree: tree, done: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // ProcessState tells how it ended
		p.status = exitStatus(cmd.ProcessState)
		tree.release()
		close(p.done)
	}()
	return p, nil
}

func (p *Process) Read(b []byte) (int, error)  { return p.stdout.Read(b) }
func (p *Process) Write(b []byte) (int, error) { return p.stdin.Write(b) }

// Close closes the server's input, which asks it to exit. Its remaining output
// can still be read.
func (p *Process) Close() error { return p.stdin.Close() }

// Output returns the server's output as a stream whose Close interrupts a Read.
func (p *Process) Output() io.ReadCloser { return p.stdout }

// Done is closed once the server and everything that it started have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal passes a signal to the server and its process group.
func (p *Process) Signal(sig os.Signal) {
	select {
	case <-p.done: // the ids may be another's by now
	default:
		p.tree.signal(sig)
	}
}

// Relay passes signals on until the server has ended. A server that is still
// running grace after one is killed. SIGHUP is spared that, as it may mean
// "reload", and SIGPIPE is this process's own affair.
func (p *Process) Relay(signals <-chan os.Signal, grace time.Duration) {
	var overdue <-chan time.Time
	for {
		select {
		case <-p.done:
			return
		case <-overdue:
			p.Signal(os.Kill)
		case sig := <-signals:
			if sig == syscall.SIGPIPE {
				continue
			}
			p.Signal(sig)
			if overdue == nil && sig != syscall.SIGHUP {
				overdue = time.After(grace)
			}
		}
	}
}

// End makes the server exit as the MCP specification asks: it closes its
// input, then asks it to terminate, then kills it, waiting up to grace between
// the steps. It returns the exit status; a signal N gives 128+N, as in a shell.
func (p *Process) End(grace time.Duration) int {
	p.stdin.Close()
	for _, sig := range []os.Signal{syscall.SIGTERM, os.Kill} {
		select {
		case <-p.done:
		case <-time.After(grace):
			p.Signal(sig)
		}
	}
	<-p.done
	return p.status
}

// Stop is like [Process.End], and also discards the output not yet read.
func (p *Process) Stop(grace time.Duration) int {
	defer p.stdout.Close()
	return p.End(grace)
}

func exitStatus(state *os.ProcessState) int {
	if state == nil {
		return 1
	}
	if wait, ok := state.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return 128 + int(wait.Signal())
	}
	return state.ExitCode()
}
