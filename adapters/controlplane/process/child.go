package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	// A child that ignores SIGTERM for this long is killed.
	stopPatience = 5 * time.Second
	// A child that ran this long is restarted without delay from earlier crashes.
	stableAfter = time.Minute

	probeWhileStarting = 100 * time.Millisecond
	probeWhileReady    = 5 * time.Second
)

// child keeps one component running.
type child struct {
	dir       *Directory
	store     store
	component shoot.Component
	flags     []string
	probe     func(context.Context) error
	report    func(shoot.Health)
}

// supervise restarts the child, with backoff, until the context ends.
func (c child) supervise(ctx context.Context) {
	log := rotatedLog(c.logPath())
	defer log.Close() //nolint:errcheck // Nothing is buffered.
	fresh := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Cap: 30 * time.Second, Steps: math.MaxInt}
	backoff := fresh
	for {
		began, output := time.Now(), &lastLine{to: log}
		err := c.run(ctx, output)
		if ctx.Err() != nil {
			return
		}
		c.report(shoot.Health{Problem: strings.TrimSuffix(fmt.Sprintf("it exited (%v): %s", cmp.Or(err, errExited), output), ": ")})
		if time.Since(began) > stableAfter {
			backoff = fresh
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff.Step()):
		}
	}
}

var errExited = errors.New("exit status 0")

func (c child) logPath() string { return c.store.join(logsDir, string(c.component)+".log") }

func (c child) run(ctx context.Context, output io.Writer) error {
	args := slices.Concat(c.dir.command[1:], []string{string(c.component)}, c.flags)
	command := exec.CommandContext(ctx, c.dir.command[0], args...)
	command.Dir = string(c.store)
	// The user's ETCD_* and proxy settings are not meant for it.
	command.Env = []string{}
	command.Stdin, command.Stdout, command.Stderr = c.dir.lifeline, output, output
	// The directory stays locked until the last child is gone.
	command.ExtraFiles = []*os.File{c.dir.lock}
	// Ctrl-C must reach only the parent, which stops its children in order.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopPatience
	if err := command.Start(); err != nil {
		return err
	}
	probing, stopProbing := context.WithCancel(ctx)
	var prober sync.WaitGroup
	prober.Go(func() { c.watch(probing) })
	defer prober.Wait()
	defer stopProbing()
	return command.Wait()
}

// watch reports when the running child becomes ready, and when it stops being so.
func (c child) watch(ctx context.Context) {
	ready := false
	for {
		interval := probeWhileStarting
		if ready {
			interval = probeWhileReady
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		switch err := c.probe(ctx); {
		case ctx.Err() != nil:
		case err == nil && !ready:
			ready = true
			c.report(shoot.Health{Ready: true})
		case err != nil && ready:
			ready = false
			c.report(shoot.Health{Problem: err.Error()})
		}
	}
}
