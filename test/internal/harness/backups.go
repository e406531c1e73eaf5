package harness

import (
	"regexp"
	"slices"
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

// KeepWriting creates ConfigMaps until stop is called, which returns the names of those that were acknowledged.
func (c Cluster) KeepWriting(t testing.TB, pause time.Duration) (stop func() []string) {
	var names []string
	write := func() {
		name := UniqueName()
		if c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: In("default", name)}) == nil {
			names = append(names, name)
		}
	}
	write() // The caller may stop the cluster at once.
	stopWriting := Repeat(pause, write)
	return func() []string { stopWriting(); return names }
}

// AssertKept checks that the cluster has these of KeepWriting's ConfigMaps.
func (c Cluster) AssertKept(t testing.TB, names []string) {
	t.Helper()
	found := c.Kubectl(t, "get", "configmaps", "-o", "jsonpath={.items[*].metadata.name}").Succeeds(t)
	require.NotEmpty(t, names)
	assert.Subset(t, strings.Fields(found), names)
}

var stepWithData = regexp.MustCompile(`Fetching|Saving the [a-z' ]+|Replacing|Backing up|Checking the backup|` +
	`Migrating|Stopping the cluster|Deleting the migrated|Removing the control plane`)

// KillAtEachStepWithData calls kill once for each such step that an operation of a type shows after ask, until one has
// succeeded.
func (c Cluster) KillAtEachStepWithData(
	t testing.TB, s *gardenv1beta1.Shoot, operation gardenv1beta1.LastOperationType, ask func(), kill func(step string),
) {
	watcher := Must(client.NewWithWatch(c.Config, client.Options{Scheme: c.Scheme()}))(t)
	changes := Must(watcher.Watch(t.Context(), &gardenv1beta1.ShootList{},
		client.InNamespace(s.Namespace), client.MatchingFields{"metadata.name": s.Name}))(t)
	defer changes.Stop()
	defer time.AfterFunc(2*Patience, changes.Stop).Stop()
	ask()
	var killedAt []string
	for change := range changes.ResultChan() {
		op := change.Object.(*gardenv1beta1.Shoot).Status.LastOperation
		step := stepWithData.FindString(op.Description)
		switch {
		case op.Type != operation:
		case op.State == "Succeeded" && len(killedAt) > 0:
			Report(t, "%s was killed at: %s", operation, strings.Join(killedAt, ", "))
			return
		case op.State == "Processing" && step != "" && !slices.Contains(killedAt, step):
			killedAt = append(killedAt, step)
			kill(step)
		}
	}
	explanation := c.Espalier(t, "explain", s.Namespace+"/"+s.Name).Succeeds(t)
	require.FailNow(t, "the operation has not succeeded", "%s", explanation)
}
