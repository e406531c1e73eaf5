package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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

	// A child that runs but is not ready has its log quoted this often.
	stalledAfter = 20 * time.Second
	stalled      = "it runs but is not ready"

	probeWhileStarting = 100 * time.Millisecond
	probeWhileReady    = 5 * time.Second
)

// child keeps one component running.
type child struct {
	*plane
	component shoot.Component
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
		c.report(c.component, shoot.Readiness{Problem: problem(err, output)})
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

func problem(err error, output *lastLine) string {
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return err.Error()
	}
	return strings.TrimSuffix(fmt.Sprintf("it exited (%v): %s", cmp.Or(err, errors.New("exit status 0")), output), ": ")
}

func (c child) logPath() string { return c.store.join(logsDir, string(c.component)+".log") }

func (c child) run(ctx context.Context, output *lastLine) error {
	if err := c.store.checkData(); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	started, err := c.awaitPlace(ctx)
	if err != nil {
		return err
	}
	defer started()
	args := slices.Concat(c.dir.command[1:], []string{string(c.component)}, c.settings.Flags(c.component))
	command := exec.CommandContext(ctx, c.dir.command[0], args...)
	command.Dir = string(c.store)
	// The user's ETCD_* and proxy settings are not meant for it.
	if command.Env = []string{}; c.starting != nil {
		command.Env = []string{Thrifty + "=true"}
	}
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
	var prober sync.WaitGroup
	prober.Go(func() { end(c.watch(ctx, output, started)) })
	err = command.Wait()
	end(err)
	prober.Wait()
	if cause := context.Cause(ctx); errors.Is(cause, errRenewed) {
		return cause
	}
	return err
}

// awaitPlace lets only a few API servers start at once. Each takes seconds of processor
// time, and many together would starve the garden and run into their own timeouts.
func (c child) awaitPlace(ctx context.Context) (leave func(), err error) {
	if c.starting == nil || c.component != shoot.APIServer {
		return func() {}, nil
	}
	select {
	case c.starting <- struct{}{}:
		leave = sync.OnceFunc(func() { <-c.starting })
		time.AfterFunc(stalledAfter, leave)
		return leave, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

var errRenewed = errors.New("it is restarting with renewed certificates")

// watch reports when the running child becomes ready, and when it stops being
// so. It returns if the child must be restarted.
func (c child) watch(ctx context.Context, output *lastLine, started func()) error {
	files, renewed := c.currentFiles()
	ready, reported := false, time.Now()
	for {
		interval := probeWhileStarting
		if ready {
			interval = probeWhileReady
		}
		select {
		case <-ctx.Done():
			return nil
		case <-renewed:
			return errRenewed
		case <-time.After(interval):
		}
		err := c.settings.Probe(ctx, c.component, files)
		if err == nil && !ready && c.component == shoot.APIServer {
			// From now on it may hold users' data.
			err = c.store.prove(c.settings.KubernetesVersion)
		}
		switch {
		case ctx.Err() != nil:
		case err == nil && !ready:
			ready = true
			started()
			c.report(c.component, shoot.Readiness{Ready: true})
		case err != nil && ready:
			ready, reported = false, time.Now()
			c.report(c.component, shoot.Readiness{Problem: err.Error()})
		case err != nil && time.Since(reported) > stalledAfter:
			reported = time.Now()
			c.report(c.component, shoot.Readiness{Problem: fmt.Sprintf("%s (%v): %s", stalled, err, output)})
		}
	}
}

// Thrifty is in the environment of a Shoot's components. It asks them to give back memory that they do not use.
const Thrifty = "ESPALIER_THRIFTY"
