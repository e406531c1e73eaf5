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

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/adapters/internal/planelogs"
	"github.com/espalier-project/espalier/domain/shoot"
)

const (
	// A child that ignores SIGTERM for this long is killed.
	stopTimeout = 5 * time.Second
	// A child that ran this long is restarted without delay from earlier crashes.
	stableAfter = time.Minute
	// A child that was stopped on purpose, or whose files are damaged, is tried again this often.
	retryInterval = time.Second
)

// Thrifty is the name of an environment variable that is set for a Shoot's components. It asks them to return unused
// memory to the operating system.
const Thrifty = "ESPALIER_THRIFTY"

// child keeps one component running with one set of flags.
type child struct {
	*plane
	component components.Component
	config    components.Plane
	cancel    context.CancelFunc
	stopped   chan struct{}
}

// supervise restarts the child, with backoff, until the context ends.
func (c *child) supervise(ctx context.Context) {
	log := childlog.Rotated(c.logPath(), privateFile)
	defer log.Close() //nolint:errcheck // Nothing is buffered.
	initial := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Cap: 30 * time.Second, Steps: math.MaxInt}
	backoff := initial
	for c.awaitDependencies(ctx, c.component) {
		began := time.Now()
		output := &childlog.LastLine{To: log}
		err := c.run(ctx, output)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) > stableAfter {
			backoff = initial
		}
		pause := retryInterval
		if _, interrupted := errors.AsType[interruption](err); interrupted {
			c.report(shoot.Readiness{Problem: err.Error()})
		} else {
			c.reportFailure(describeExit(err, output))
			pause = backoff.Step()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// errExited stands for an exit with status 0. That is a failure too, because a server is meant to keep running.
var errExited = errors.New("exit status 0")

func describeExit(err error, output *childlog.LastLine) string {
	_, failed := errors.AsType[*exec.ExitError](err)
	if !failed && !errors.Is(err, errExited) {
		return err.Error()
	}
	return strings.TrimSuffix(fmt.Sprintf("it exited (%v): %s", err, output), ": ")
}

func (c *child) logPath() string { return c.store.join(logsDir, planelogs.FileOf(c.component.Name)) }

// run returns when the process has ended.
func (c *child) run(ctx context.Context, output *childlog.LastLine) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	releaseSlot, err := c.acquireStartSlot(ctx)
	if err != nil {
		return err
	}
	defer releaseSlot()
	if err := c.store.prepareStart(c.component); err != nil {
		return interruption{err}
	}
	if c.component.StoresData {
		defer c.store.withEtcd((*etcdData).stopped)
	}
	files := c.store.current().files
	running := process{files: files, restartsFor: c.component.RestartsFor(c.config), end: end}
	unregister := c.register(c.component.Name, running)
	defer unregister()
	command := c.command(ctx, output)
	if c.component.WritesAuditLog(c.config) {
		audit := c.audit
		if audit == nil {
			audit = childlog.Rotated(c.store.join(logsDir, planelogs.FileOf(planelogs.Audit)), privateFile)
			defer audit.Close() //nolint:errcheck // Nothing is buffered.
		}
		command.Stdout = &childlog.WholeLines{To: audit}
	}
	if err := c.startCommand(command); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	var watching sync.WaitGroup
	watching.Go(func() { end(c.watch(ctx, files, output, releaseSlot)) })
	end(cmp.Or(command.Wait(), errExited))
	watching.Wait()
	return context.Cause(ctx)
}

func (c *child) startCommand(command *exec.Cmd) error {
	if c.isForShoot() && c.component.ServesAPI {
		command.Env = append(command.Env, LastUseEnv+"="+lastUseFile)
		defer c.store.inheritSocket(command)()
	}
	return command.Start()
}

func (c *child) command(ctx context.Context, output *childlog.LastLine) *exec.Cmd {
	args := slices.Concat(c.dir.command[1:], []string{string(c.component.Name)}, c.component.Args(c.config))
	command := exec.CommandContext(ctx, c.dir.command[0], args...)
	command.Dir = c.store.path
	// The child must not inherit the user's ETCD_* and proxy variables.
	command.Env = []string{}
	if c.isForShoot() {
		command.Env = []string{Thrifty + "=true"}
	}
	command.Stdin = c.dir.childStdin
	command.Stdout, command.Stderr = output, output
	// The directory stays locked until the last child is gone.
	command.ExtraFiles = c.dir.locks
	// Ctrl-C must reach only the parent, which stops its children in order.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
	command.WaitDelay = stopTimeout
	return command
}

// acquireStartSlot lets only a few of the Shoots' costly components start at once. Many together would starve the
// garden and run into their own timeouts. A component that stalls loses its slot.
func (c *child) acquireStartSlot(ctx context.Context) (release func(), err error) {
	if !c.isForShoot() || !c.component.CostlyStart {
		return func() {}, nil
	}
	select {
	case c.startSlots <- struct{}{}:
		release = sync.OnceFunc(func() { <-c.startSlots })
		time.AfterFunc(stalledAfter, release)
		return release, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
