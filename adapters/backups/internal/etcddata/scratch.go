package etcddata

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/adapters/internal/childlog"
)

const scratchStartTimeout = 5 * time.Minute

// WithScratch runs an etcd on a data directory while use runs. command, followed by etcd's flags, must run one until
// its standard input ends. It listens only on sockets in a private folder.
func WithScratch(
	ctx context.Context, command []string, dataDir string, use func(context.Context, *clientv3.Client) error,
) error {
	sockets, err := os.MkdirTemp("", "etcd") // A socket's path may have only about 100 bytes.
	if err != nil {
		return err
	}
	defer os.RemoveAll(sockets) //nolint:errcheck // It holds no data.
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	child := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], scratchFlags(dataDir))...)
	output := &childlog.LastLine{To: io.Discard}
	child.Dir, child.Env, child.Stdout, child.Stderr = sockets, []string{}, output, output
	if _, err := child.StdinPipe(); err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		err := child.Wait()
		end(fmt.Errorf("the scratch etcd has exited (%w): %s", cmp.Or(err, errors.New("status 0")), output))
	}()
	err = useOnceReady(ctx, filepath.Join(sockets, "client:0"), use)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	end(nil)
	<-exited
	return err
}

func scratchFlags(dataDir string) []string {
	const client, peer = "unix://client:0", "unix://peer:0" // etcd wants a port even for a socket.
	return []string{
		"--data-dir=" + dataDir,
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--heartbeat-interval=10", "--election-timeout=100", "--log-level=warn",
		"--quota-backend-bytes=8589934592",
	}
}

func useOnceReady(ctx context.Context, socket string, use func(context.Context, *clientv3.Client) error) error {
	starting, cancel := context.WithTimeout(ctx, scratchStartTimeout)
	defer cancel()
	// gRPC logs each attempt to dial that fails.
	err := wait.PollUntilContextCancel(starting, 20*time.Millisecond, true, func(context.Context) (bool, error) {
		_, err := os.Stat(socket)
		return err == nil, nil
	})
	if err != nil {
		return err
	}
	config := clientv3.Config{Context: ctx, Endpoints: []string{"unix://" + socket}, Logger: zap.NewNop()}
	client, err := clientv3.New(config)
	if err != nil {
		return err
	}
	defer client.Close()                                   //nolint:errcheck // It only repeats the context's error.
	if _, err := client.Get(starting, "any"); err != nil { // The client waits for the server.
		return err
	}
	return use(ctx, client)
}
