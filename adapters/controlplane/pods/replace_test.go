package pods

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/quorum"
	"github.com/espalier-project/espalier/domain/shoot"
)

var errKilled = errors.New("the process has died")

// mortalHost has one hibernated control plane with three volumes. The suite chart restores on a real kubelet.
type mortalHost struct {
	*host
	t    *testing.T
	spec shoot.ControlPlaneSpec
	// untilKill is how many more writes the host may make, or negative for any number.
	untilKill int
	// newPod is the status that each pod has at once, and database what the first member's volume has.
	newPod   corev1.PodStatus
	database string
}

func newMortalHost(t *testing.T) *mortalHost {
	m := &mortalHost{t: t, untilKill: -1, newPod: corev1.PodStatus{Phase: corev1.PodRunning}, database: "old"}
	m.spec = shoot.ControlPlaneSpec{
		ID:                shoot.ControlPlaneID{Name: "shoot--dev--demo", UID: "1"},
		KubernetesVersion: "1.36.1",
		Hibernated:        true,
		Tolerance:         shoot.NodeFailure,
	}
	cluster := fake.NewClientBuilder().WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.CreateOption) error {
			o.SetUID(uuid.NewUUID())
			if pod, is := o.(*corev1.Pod); is {
				pod.Status = m.newPod
			}
			return m.write(func() error { return c.Create(ctx, o) })
		},
		Update: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.UpdateOption) error {
			return m.write(func() error { return c.Update(ctx, o) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.DeleteOption) error {
			return m.write(func() error { return c.Delete(ctx, o) })
		},
	}).Build()
	m.host = &host{cached: client.WithFieldOwner(cluster, "espalier"), live: cluster}
	m.options.RestoreImage = "espalier"
	require.NoError(t, m.ensure(t.Context(), m.spec))
	for i := member(1); i < quorum.Size; i++ {
		require.NoError(t, cluster.Create(t.Context(), m.state().newClaim(i, m.options)))
	}
	require.NoError(t, m.annotateData(t.Context(), m.state(), quorumAnnotation, "true"))
	require.NoError(t, m.annotateData(t.Context(), m.state(), servedAnnotation, "1.36.1"))
	return m
}

func (m *mortalHost) write(apply func() error) error {
	if m.untilKill == 0 {
		return errKilled
	}
	m.untilKill--
	return apply()
}

func (m *mortalHost) state() *state {
	s, err := read(m.t.Context(), m.live, string(m.spec.ID.Name))
	require.NoError(m.t, err)
	return s
}

func (m *mortalHost) restore(data planedata.Replacement) error {
	return m.replace(m.t.Context(), m.spec, data, func(_ context.Context, _ corev1.Pod, database string) error {
		if m.untilKill != 0 { // Otherwise the next write reports the death.
			m.untilKill--
			m.database = database
		}
		return nil
	})
}

func (m *mortalHost) pods() []corev1.Pod {
	pods := &corev1.PodList{}
	require.NoError(m.t, m.live.List(m.t.Context(), pods))
	return pods.Items
}

func restoredData(t *testing.T) planedata.Replacement {
	roots, err := certificates.NewRoots("backup", time.Now())
	require.NoError(t, err)
	return planedata.Replacement{Database: "restored", Description: planedata.Description{
		Identity: roots.Identity(), Encryption: roots[certificates.EncryptionConfig],
		ServedAs: "1.35.1", Copy: backup.Copy{Epoch: 1, Holder: "restore"},
	}}
}

func TestARestoredCopyOutlivesItsConfigMap(t *testing.T) {
	m, data := newMortalHost(t), restoredData(t)
	require.NoError(t, m.restore(data))
	require.NoError(t, m.live.Delete(t.Context(), &m.state().configMap))

	require.NoError(t, m.ensure(t.Context(), m.spec))

	require.True(t, m.state().exists())
	assert.Equal(t, data.Copy, m.state().describe().Copy)
}

func TestARestoreThatDiesAtAnyWriteStartsNothingAndIsFinishedByTheNext(t *testing.T) {
	data := restoredData(t)
	const plenty = 1000
	counted := newMortalHost(t)
	counted.untilKill = plenty
	require.NoError(t, counted.restore(data))
	writes := plenty - counted.untilKill
	require.Greater(t, writes, 5)

	if testing.Short() { // Each case makes several keys.
		writes = 2
	}
	for n := range writes {
		t.Run(fmt.Sprint(n, " writes"), func(t *testing.T) {
			t.Parallel()
			m := newMortalHost(t)
			before := m.state()
			m.untilKill = n
			require.ErrorIs(t, m.restore(data), errKilled)
			m.untilKill = -1
			if n == 0 {
				assert.Equal(t, before, m.state())
			} else {
				assert.ErrorIs(t, m.ensure(t.Context(), m.spec), planedata.ErrHalfRestored)
				assert.ErrorIs(t, m.renew(t.Context(), m.state()), planedata.ErrHalfRestored)
			}

			require.NoError(t, m.restore(data))
			s := m.state()
			require.NoError(t, m.ensure(t.Context(), m.spec))
			assert.Equal(t, "restored", m.database)
			assert.Equal(t, data.Identity, s.record.Describe(s.secret.Data, "").Identity)
			assert.Equal(t, data.Copy, s.record.Copy)
			assert.Equal(t, map[string]string{
				ownerAnnotation: "1", restoredAnnotation: "1.35.1", copyAnnotation: `{"epoch":1,"holder":"restore"}`,
			}, s.dataAnnotations())
			assert.Equal(t, before.claims[0].UID, s.claims[0].UID)
			assert.Empty(t, s.claims[1].UID+s.claims[2].UID, "their old data could outvote the restored member")
			assert.Empty(t, m.pods())
		})
	}
}

func TestAnImageThatDoesNotRunIsFoundWhileTheClusterIsUntouched(t *testing.T) {
	withContainer := func(phase corev1.PodPhase, state corev1.ContainerState) corev1.PodStatus {
		return corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{State: state}}}
	}
	for want, status := range map[string]corev1.PodStatus{
		"": {Phase: corev1.PodSucceeded},
		"ImagePullBackOff: denied": withContainer(corev1.PodPending, corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "denied"},
		}),
		"it exited (1): unknown command": withContainer(corev1.PodFailed, corev1.ContainerState{
			Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Message: "unknown command"},
		}),
	} {
		m := newMortalHost(t)
		m.newPod = status
		before := m.state()

		err := m.checkReplace(t.Context(), m.spec.ID)

		if want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, "cannot run image espalier, which a restore needs: "+want)
		}
		assert.Equal(t, before, m.state())
		assert.Empty(t, m.pods())
	}
}

func TestAFullNodeDoesNotFailARestoreAndTheTrialLeavesNoSecret(t *testing.T) {
	m := newMortalHost(t)
	m.newPod = corev1.PodStatus{Phase: corev1.PodFailed, Reason: "OutOfpods"}
	m.addPullSecret()

	require.NoError(t, m.checkReplace(t.Context(), m.spec.ID))

	copies := &corev1.SecretList{}
	require.NoError(t, m.live.List(t.Context(), copies, client.HasLabels{pullSecretLabel}))
	assert.Empty(t, copies.Items)
}

func (m *mortalHost) addPullSecret() {
	original := &corev1.Secret{ObjectMeta: m.state().meta("new", shoot.Etcd), Type: corev1.SecretTypeDockerConfigJson}
	require.NoError(m.t, m.live.Create(m.t.Context(), original))
	m.options.PullSecrets = []string{"shoot--dev--demo/new"}
}

func TestTheTrialRunsWhereTheReceiverWillWithTheSecretsThatItWillHave(t *testing.T) {
	m := newMortalHost(t)
	etcd := &corev1.Pod{ObjectMeta: m.state().meta("etcd-main-0", shoot.Etcd), Spec: corev1.PodSpec{NodeName: "a"}}
	require.NoError(t, m.live.Create(t.Context(), etcd))
	m.addPullSecret()
	s := m.state()
	s.record.PullSecrets = []string{"espalier/old"}

	_, err := m.copyTrialSecrets(t.Context(), s)
	require.NoError(t, err)
	_, err = m.runTrial(t.Context(), s)

	require.NoError(t, err)
	trial, err := m.findPod(t.Context(), s, trialName)
	require.NoError(t, err)
	assert.Equal(t, "a", trial.Spec.NodeName)
	assert.Equal(t, []corev1.LocalObjectReference{{Name: "image-pull-1"}}, trial.Spec.ImagePullSecrets)
	copied := client.ObjectKey{Namespace: s.namespace, Name: "image-pull-1"}
	assert.NoError(t, m.live.Get(t.Context(), copied, &corev1.Secret{}))
}
