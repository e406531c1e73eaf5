// Package programs runs the children of a process that is the first in its PID namespace, and so inherits orphans.
package programs

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/adapters/machines/internal/rootfs"
)

// A program that has run for this long has got over whatever ended it before.
const stableAfter = 10 * time.Second

// Set is all of the process's children. There must be only one, and nothing else may wait for a child.
type Set struct {
	// changed is called, without the lock, when Problem would answer differently.
	changed func()

	mu       sync.Mutex
	exits    map[int]chan<- syscall.WaitStatus
	problems map[string]string
}

// NewSet starts to collect the children that end.
func NewSet(changed func()) *Set {
	s := &Set{changed: changed, exits: map[int]chan<- syscall.WaitStatus{}, problems: map[string]string{}}
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, syscall.SIGCHLD)
	go func() {
		for range ended {
			s.reap()
		}
	}()
	return s
}

func (s *Set) reap() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		var status syscall.WaitStatus
		pid, _ := syscall.Wait4(-1, &status, syscall.WNOHANG, nil) // An error means that there is no child.
		if pid <= 0 {
			return
		}
		if exit, known := s.exits[pid]; known {
			exit <- status
			delete(s.exits, pid)
		}
	}
}

// Command returns one that runs a program of espalier-node.
func Command(name string, args ...string) *exec.Cmd {
	return &exec.Cmd{
		Path: rootfs.Self,
		Args: append([]string{name}, args...),
		Env:  []string{"PATH=" + rootfs.BinDir + ":/usr/sbin:/usr/bin:/sbin:/bin"},
	}
}

// Start starts a command whose streams are files or nil. exited gets the outcome, after which the caller releases the
// command's process.
func (s *Set) Start(command *exec.Cmd) (exited <-chan syscall.WaitStatus, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := command.Start(); err != nil {
		return nil, err
	}
	exit := make(chan syscall.WaitStatus, 1)
	s.exits[command.Process.Pid] = exit
	return exit, nil
}

// Run runs a command until it ends, or kills it when the context does. A failure quotes the end of its output.
func (s *Set) Run(ctx context.Context, command *exec.Cmd, log io.Writer) error {
	output, input, err := os.Pipe()
	if err != nil {
		return err
	}
	defer output.Close() //nolint:errcheck // It was only read.
	command.Stdout, command.Stderr = input, input
	exited, err := s.Start(command)
	_ = input.Close() // The child has its own copy.
	if err != nil {
		return err
	}
	defer command.Process.Release() //nolint:errcheck // It cannot fail on Linux.
	defer context.AfterFunc(ctx, func() { _ = command.Process.Kill() })()
	last := &childlog.LastLine{To: log}
	var copying sync.WaitGroup
	copying.Go(func() { _, _ = io.Copy(last, output) })
	status := <-exited
	// A child of the program may still hold the pipe.
	_ = output.SetReadDeadline(time.Now().Add(time.Second))
	copying.Wait()
	switch {
	case status.Signaled():
		return fmt.Errorf("it was ended by a signal (%v)", status.Signal())
	case status.ExitStatus() != 0:
		return fmt.Errorf("exit status %d: %s", status.ExitStatus(), last)
	}
	return nil
}

// Keep runs a program of espalier-node, and restarts it with backoff, until the context ends.
func (s *Set) Keep(ctx context.Context, log io.Writer, name string, args ...string) {
	initial := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Cap: stableAfter, Steps: math.MaxInt}
	backoff := initial
	for ctx.Err() == nil {
		recovered := time.AfterFunc(stableAfter, func() { s.Report(name, nil) })
		err := s.Run(ctx, Command(name, args...), log)
		if !recovered.Stop() {
			backoff = initial
		}
		if ctx.Err() == nil {
			s.Report(name, err)
			time.Sleep(backoff.Step())
		}
	}
}

// Report records that something fails or, with nil, that it works.
func (s *Set) Report(what string, failure error) {
	s.mu.Lock()
	before := s.problems[what]
	delete(s.problems, what)
	if failure != nil {
		s.problems[what] = fmt.Sprintf("%s fails: %v", what, failure)
	}
	after := s.problems[what]
	s.mu.Unlock()
	if after != before {
		s.changed()
	}
}

// Problem describes all that fails, or is empty.
func (s *Set) Problem() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Values(s.problems)), "; ")
}
