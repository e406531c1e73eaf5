package test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/node"
)

func TestAFullDiskIsNamedAndSurvived(t *testing.T) {
	if !isIsolated() {
		isolate(t, "^"+t.Name()+"$")
		return
	}
	needsUp(t)
	require.NoError(t, node.Furnish(os.Getenv(isolatedIn)))
	disk := filepath.Join(os.Getenv(isolatedIn), "disk")
	require.NoError(t, errors.Join(os.Mkdir(disk, 0o700), syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=500m")))
	dir, ballast := filepath.Join(disk, "garden"), must(os.Create(filepath.Join(disk, "ballast")))(t)
	fill := func(leave int64) {
		_, err := io.Copy(ballast, rand.Reader)
		require.ErrorIs(t, err, syscall.ENOSPC)
		require.NoError(t, ballast.Truncate(must(ballast.Seek(-leave, io.SeekCurrent))(t)))
	}
	free := func() { require.NoError(t, ballast.Truncate(must(ballast.Seek(0, io.SeekStart))(t))) }
	const full = "no space left on device"
	g := up(t, dir, "--apply", quickstart)
	demo := g.shoot(t, "garden-dev/demo")
	demo.kubectl(t, "create", "secret", "generic", "mine").succeeds(t)

	t.Log("A new Shoot has no room for its etcd, says so, and gets it later.")
	fill(20 << 20)
	second := minimalShoot("garden-dev", "second")
	require.NoError(t, g.Create(t.Context(), second))
	g.await(t, second, func(c *assert.CollectT) { assert.Contains(c, fmt.Sprint(second.Status.LastOperation), full) })
	free()
	g.awaitHealthy(t, second)

	t.Log("The garden's own etcd runs out, which its terminal says.")
	fill(0)
	var acked []client.Object
	for {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		o := &corev1.ConfigMap{ObjectMeta: in("garden", uniqueName()), Data: map[string]string{"text": strings.Repeat("a", 500_000)}}
		err := g.Create(ctx, o)
		if cancel(); err != nil {
			break
		}
		acked = append(acked, o)
	}
	g.prints(t, "Trouble: etcd: .*"+full)
	free()
	g.prints(t, "Ready again: etcd")
	for _, o := range acked {
		g.await(t, o, func(*assert.CollectT) {})
	}
	demo.await(t, &corev1.Secret{ObjectMeta: in("default", "mine")}, func(*assert.CollectT) {})

	t.Log("A first start fails halfway, and succeeds once there is room.")
	assert.Zero(t, g.signal(t, syscall.SIGTERM))
	for _, room := range []int64{30 << 10, 20 << 20} {
		fill(room)
		assert.Contains(t, start(t, nil, binary(t), "up", "--dir", dir+"2").fails(t), full)
		free()
	}
	require.NoError(t, os.RemoveAll(dir))
	up(t, dir+"2")
}
