package bench

import (
	"path/filepath"
	"regexp"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/nodetest"
)

var nodeProcessName = regexp.MustCompile(`\b(espalier-network|espalier-machine|kubelet|containerd|kube-proxy) `)

// TestSoakOfUp has `up` do everything, with nodes, backups, rotation and sleeping.
func TestSoakOfUp(t *testing.T) {
	s := newSoak(t)
	s.install(nodetest.Need(t))
	images, store, key := t.TempDir(), t.TempDir(), filepath.Join(t.TempDir(), "backup.key")
	nodetest.Save(t, images, idleImage, nodetest.Image(t))
	s.startUp("--node-images", images, "--backup", store, "--backup-key", key)
	var hasHitANode bool
	s.otherFault = func() string {
		fault := killOne(harness.Descendants(t, s.services[0].Command.Process.Pid), nodeProcessName)
		hasHitANode = hasHitANode || fault != noVictim
		return fault
	}

	episodes := []episode{(*soakShoot).hibernate, (*soakShoot).sleep, (*soakShoot).rotate, (*soakShoot).restore}
	workerless := func(namespace string) *gardenv1beta1.Shoot { return harness.MinimalShoot(namespace, "demo") }
	withNode := func(namespace string) *gardenv1beta1.Shoot { return shootWithNode(t, namespace) }
	s.endure(func() { s.live(workerless, episodes...) }, func() { s.live(withNode, episodes...) })

	assert.True(t, hasHitANode)
	t.Log(s.Espalier(t, "backup", "verify", "--backup", store, "--backup-key", key).Succeeds(t))
}
