package harness

import (
	"strings"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// AwaitBackup waits until the Shoot's condition BackupReady has a reason.
func (c Cluster) AwaitBackup(t testing.TB, s *gardenv1beta1.Shoot, reason string) {
	t.Helper()
	c.Await(t, s, func(collect *assert.CollectT) {
		found := Condition(s.Status.Conditions, "BackupReady")
		assert.Equal(collect, reason, found.Reason, found.Message)
	})
}

// Moment returns a time, as --to takes it, at which the Shoot's backup has all writes so far and no later one.
func (c Cluster) Moment(t testing.TB, s *gardenv1beta1.Shoot) string {
	t.Helper()
	c.AwaitBackup(t, s, "Recording")
	c.Espalier(t, "backup", "now", s.Namespace+"/"+s.Name).Succeeds(t)
	return time.Now().Format(time.RFC3339Nano)
}

// Write creates a Secret, which the API server encrypts, in the namespace default.
func (c Cluster) Write(t testing.TB, name string) {
	t.Helper()
	Eventually(t, func(collect *assert.CollectT) {
		secret := &corev1.Secret{ObjectMeta: In("default", name), StringData: map[string]string{"name": name}}
		assert.NoError(collect, client.IgnoreAlreadyExists(c.Create(t.Context(), secret)))
	})
}

// AssertWrites waits until the cluster answers, and checks that it has exactly these of Write's Secrets.
func (c Cluster) AssertWrites(t testing.TB, want string) {
	t.Helper()
	list := &corev1.SecretList{}
	Eventually(t, func(collect *assert.CollectT) {
		assert.NoError(collect, c.List(t.Context(), list, client.InNamespace("default")))
	})
	var found []string
	for _, secret := range list.Items {
		found = append(found, string(secret.Data["name"]))
	}
	require.ElementsMatch(t, strings.Fields(want), found)
}
