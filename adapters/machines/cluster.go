package machines

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"net/rpc/jsonrpc"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

const (
	// dataDir is in a cluster's folder. What is in it belongs to the machines' users.
	dataDir = "data"
	logFile = "network.log"

	// A supervisor that takes longer than this to say how it is doing is ended, and the next pass starts another.
	stateTimeout = 30 * time.Second
)

// cluster is a supervisor that has been started.
type cluster struct {
	shoot   object.UID
	control *rpc.Client
	// busy is full while a call that changes something is under way.
	busy      chan struct{}
	balancers *balancers
	// stdin ends the supervisor when it is closed, which the kernel does if this process is killed.
	stdin io.Closer
	kill  func() error
	// exited is closed once the supervisor and all below it have ended. output then says why.
	exited chan struct{}
	output *childlog.LastLine

	// network and services are as last configured.
	network  machine.Network
	services map[uint16]string
	// booted is guarded by the host's lock.
	booted map[machine.Name]bool
}

// notifier calls a function whenever something is written to it.
type notifier func()

func (n notifier) Write(p []byte) (int, error) {
	n()
	return len(p), nil
}

func startCluster(dir, images string, changed func()) (*cluster, error) {
	needs, err := findRequirements()
	if err != nil {
		return nil, err
	}
	needs.files.Images = images
	command, err := supervisorCommand(needs, filepath.Join(dir, dataDir))
	if err != nil {
		return nil, err
	}
	control, connections, err := connectTo(command)
	if err != nil {
		return nil, err
	}
	log := childlog.Rotated(filepath.Join(dir, logFile), 0o600)
	c := &cluster{
		control:   jsonrpc.NewClient(control),
		busy:      make(chan struct{}, 1),
		balancers: &balancers{supervisor: connections},
		exited:    make(chan struct{}),
		output:    &childlog.LastLine{To: log},
		booted:    map[machine.Name]bool{},
	}
	command.Stdout, command.Stderr = notifier(changed), c.output
	c.stdin, err = launch(command, needs)
	if err != nil {
		return nil, errors.Join(err, c.control.Close(), connections.Close())
	}
	c.kill = command.Process.Kill
	go func() {
		_ = command.Wait() // It ends only by failing or being killed, and its output says more than its status.
		c.balancers.close()
		_, _, _ = c.control.Close(), connections.Close(), log.Close()
		close(c.exited)
		changed()
	}()
	return c, nil
}

func supervisorCommand(needs requirements, data string) (*exec.Cmd, error) {
	// The machines' root must write to one folder and read the other, and this process may not be able to give them away.
	// The folders above them keep every other user out.
	for dir, mode := range map[string]os.FileMode{data: 0o777, needs.files.Images: 0o755} {
		if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, mode)); err != nil {
			return nil, err
		}
	}
	files, err := json.Marshal(needs.files)
	return &exec.Cmd{
		Path: needs.node,
		Args: []string{protocol.Supervisor, protocol.Version, string(files)},
		Dir:  data,
		Env:  []string{},
	}, err
}

// stop returns when all of the cluster's processes have ended.
func (c *cluster) stop() {
	_, _ = c.stdin.Close(), c.kill() // It may have exited.
	<-c.exited
}

func (c *cluster) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *cluster) configure(ctx context.Context, config protocol.Config) error {
	if err := c.call(ctx, "Configure", config); err != nil {
		return err
	}
	c.network, c.services = config.Network, config.Services
	return nil
}

func (c *cluster) state(ctx context.Context) (protocol.State, error) {
	state := &protocol.State{}
	call := c.control.Go("Supervisor.State", protocol.None{}, state, nil)
	select {
	case <-ctx.Done():
		return protocol.State{}, ctx.Err()
	case <-time.After(stateTimeout):
		c.stop()
		return protocol.State{}, fmt.Errorf("the machines' supervisor has not answered for %v", stateTimeout)
	case <-call.Done:
		return *state, c.explain(call.Error)
	}
}

// call lets the supervisor go on when the context ends, as deleting a large disk may take long. The next call waits.
func (c *cluster) call(ctx context.Context, method string, argument any) error {
	select {
	case <-ctx.Done():
		return fmt.Errorf("the machines' supervisor is busy: %w", ctx.Err())
	case c.busy <- struct{}{}:
	}
	outcome := make(chan error, 1)
	go func() {
		outcome <- c.control.Call("Supervisor."+method, argument, &protocol.None{})
		<-c.busy
	}()
	select {
	case <-ctx.Done():
		return fmt.Errorf("the machines' supervisor is busy: %w", ctx.Err())
	case err := <-outcome:
		return c.explain(err)
	}
}

// explain replaces the error of a broken connection with the last line of the supervisor's output.
func (c *cluster) explain(err error) error {
	if _, refused := errors.AsType[rpc.ServerError](err); refused || err == nil {
		return err
	}
	c.stop()
	return fmt.Errorf("the machines' supervisor has exited: %s%s", c.output, hintFor(c.output.String()))
}
