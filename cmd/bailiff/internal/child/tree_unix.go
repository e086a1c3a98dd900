//go:build unix

package child

import (
	"bytes"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// Signals are the signals that a proxy passes on.
func Signals() []os.Signal {
	return []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM}
}

// tree is a server and its descendants: a process group, and the processes
// that left the group but still have the mark in their environment.
type tree struct {
	group    int
	mark     string
	watchdog *exec.Cmd // nil where there is no shell
}

func startTree(cmd *exec.Cmd) (*tree, error) {
	t := &tree{mark: "BAILIFF_TREE=" + rand.Text()}
	cmd.Env = append(cmd.Env, t.mark)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	t.group = cmd.Process.Pid
	t.watchdog = startWatchdog(t.group)
	return t, nil
}

// startWatchdog adds to the group a shell that kills it when its input closes.
// That happens when this process dies, even of SIGKILL.
func startWatchdog(group int) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", `trap '' HUP INT QUIT TERM; read -r line; kill -s KILL 0`)
	cmd.Env = []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	if _, err := cmd.StdinPipe(); err != nil { // cmd keeps the pipe open until Wait
		return nil
	}
	if cmd.Start() != nil {
		return nil
	}
	return cmd
}

func (t *tree) signal(sig os.Signal) {
	if number, ok := sig.(syscall.Signal); ok {
		_ = syscall.Kill(-t.group, number) // fails only if the group is gone
	}
}

// release kills what is left of the tree.
func (t *tree) release() {
	t.signal(os.Kill)
	// A process may fork between the search and the kill.
	for range 10 {
		if t.killMarked() == 0 {
			break
		}
	}
	if t.watchdog != nil {
		_ = t.watchdog.Wait() // it was killed with the group
	}
}

// killMarked finds nothing on a system without Linux's /proc.
func (t *tree) killMarked() (killed int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range paths {
		environment, err := os.ReadFile(path)
		if err != nil || !bytes.Contains(environment, []byte(t.mark)) {
			continue
		}
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed++
		}
	}
	return killed
}
