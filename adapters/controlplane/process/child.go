package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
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
	// A child that must not start is considered again this often.
	readmitInterval = time.Second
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
	for c.awaitTurn(ctx, c.component) {
		began, output := time.Now(), &lastLine{to: log}
		err := c.run(ctx, output)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > stableAfter {
			backoff = fresh
		}
		pause := readmitInterval
		if _, interrupted := errors.AsType[interruption](err); interrupted {
			c.report(c.component, shoot.Readiness{Problem: err.Error()})
		} else {
			c.reportFailure(c.component, problem(err, output))
			pause = backoff.Step()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// errExited stands for an exit without an error, which a server has no reason for either.
var errExited = errors.New("exit status 0")

func problem(err error, output *lastLine) string {
	if _, failed := errors.AsType[*exec.ExitError](err); !failed && !errors.Is(err, errExited) {
		return err.Error()
	}
	return strings.TrimSuffix(fmt.Sprintf("it exited (%v): %s", err, output), ": ")
}

func (c child) logPath() string { return c.store.join(logsDir, string(c.component)+".log") }

// run returns when the process has ended.
func (c child) run(ctx context.Context, output *lastLine) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	started, err := c.awaitPlace(ctx)
	if err != nil {
		return err
	}
	defer started()
	if err := c.store.admit(c.component); err != nil {
		return interruption{err}
	}
	if c.component == shoot.Etcd {
		defer c.store.withEtcd((*etcdData).stopped)
	}
	files := c.store.current().files
	defer c.register(c.component, process{files: files, end: end})()
	command := c.command(ctx, output)
	if err := command.Start(); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var prober sync.WaitGroup
	prober.Go(func() { end(c.watch(ctx, files, output, started)) })
	end(cmp.Or(command.Wait(), errExited))
	prober.Wait()
	return context.Cause(ctx)
}

func (c child) command(ctx context.Context, output *lastLine) *exec.Cmd {
	args := slices.Concat(c.dir.command[1:], []string{string(c.component)}, c.settings.Flags(c.component))
	command := exec.CommandContext(ctx, c.dir.command[0], args...)
	command.Dir = c.store.path
	// The user's ETCD_* and proxy settings are not meant for it.
	if command.Env = []string{}; c.starting != nil {
		command.Env = []string{Thrifty + "=true"}
	}
	command.Stdin, command.Stdout, command.Stderr = c.dir.lifeline, output, output
	// The directory stays locked until the last child is gone.
	command.ExtraFiles = c.dir.locks
	// Ctrl-C must reach only the parent, which stops its children in order.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopPatience
	return command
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

// Thrifty is in the environment of a Shoot's components. It asks them to give back memory that they do not use.
const Thrifty = "ESPALIER_THRIFTY"
