package e2e

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// mayMount, in the environment, tells a test process that it has user and mount namespaces of its own.
const mayMount = "ESPALIER_TEST_MAY_MOUNT"

func TestAFullDiskIsNamedAndSurvived(t *testing.T) {
	suite.Need(t, suite.UserNS)
	if dir := os.Getenv(mayMount); dir != "" {
		fillDisk(t, filepath.Join(dir, "disk"))
		return
	}
	t.Parallel()
	command := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), harness.Prebuild(t), mayMount+"="+t.TempDir())
	command.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	harness.RunIsolated(t, command)
}

func fillDisk(t *testing.T, disk string) {
	require.NoError(t, errors.Join(os.Mkdir(disk, 0o700), syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=500m")))
	dir, ballast := filepath.Join(disk, "garden"), harness.Must(os.Create(filepath.Join(disk, "ballast")))(t)
	fill := func(leave int64) {
		_, err := io.Copy(ballast, rand.Reader)
		require.ErrorIs(t, err, syscall.ENOSPC)
		require.NoError(t, ballast.Truncate(harness.Must(ballast.Seek(-leave, io.SeekCurrent))(t)))
	}
	free := func() { require.NoError(t, ballast.Truncate(harness.Must(ballast.Seek(0, io.SeekStart))(t))) }
	const full = "no space left on device"
	g := harness.Up(t, dir, "--apply", harness.Quickstart)
	demo := g.ShootCluster(t, "garden-dev/demo")
	demo.Kubectl(t, "create", "secret", "generic", "mine").Succeeds(t)

	t.Log("A new Shoot has no room for its etcd, says so, and gets it later.")
	fill(20 << 20)
	second := harness.MinimalShoot("garden-dev", "second")
	require.NoError(t, g.Create(t.Context(), second))
	g.Await(t, second, func(c *assert.CollectT) { assert.Contains(c, fmt.Sprint(second.Status.LastOperation), full) })
	free()
	g.AwaitHealthy(t, second)

	t.Log("The garden's own etcd runs out, which its terminal says.")
	fill(0)
	var acked []client.Object
	for {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		o := &corev1.ConfigMap{
			ObjectMeta: harness.In("garden", harness.UniqueName()),
			Data:       map[string]string{"text": strings.Repeat("a", 500_000)},
		}
		err := g.Create(ctx, o)
		cancel()
		if err != nil {
			break
		}
		acked = append(acked, o)
	}
	g.Prints(t, "Trouble: etcd: .*"+full)
	free()
	g.Prints(t, "Ready again: etcd")
	for _, o := range acked {
		g.Await(t, o, func(*assert.CollectT) {})
	}
	demo.Await(t, &corev1.Secret{ObjectMeta: harness.In("default", "mine")}, func(*assert.CollectT) {})

	t.Log("A first start fails halfway, and succeeds once there is room.")
	assert.Zero(t, g.Signal(t, syscall.SIGTERM))
	for _, room := range []int64{30 << 10, 20 << 20} {
		fill(room)
		assert.Contains(t, harness.Start(t, nil, harness.Binary(t), "up", "--dir", dir+"2").Fails(t), full)
		free()
	}
	require.NoError(t, os.RemoveAll(dir))
	harness.Up(t, dir+"2")
}
