package contract

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/suite"
)

// seedUser is the part of a user that is about what reaches the Seed.
type seedUser interface {
	SetReferences(object.Key, ...sharing.Reference)
	// sharedSecrets returns the names of the Secrets in a Shoot's namespace, sorted, without the kubeconfigs.
	sharedSecrets(shoot.TechnicalID) []string
	// sharedURL returns the server of the kubeconfigs there.
	sharedURL(shoot.TechnicalID) string
	// describedGeneration returns the Shoot's generation in its Cluster object, or 0 if there is none.
	describedGeneration(shoot.TechnicalID) int64
}

func (f fakeUser) sharedSecrets(id shoot.TechnicalID) (names []string) {
	for ref := range f.site.Copies(id) {
		names = append(names, ref.Key.Name)
	}
	slices.Sort(names)
	return names
}

func (f fakeUser) sharedURL(id shoot.TechnicalID) string { return f.site.SharedAccess(id).URL }

func (f fakeUser) describedGeneration(id shoot.TechnicalID) int64 {
	return f.site.Described(id).Generation
}

func (r realUser) SetReferences(key object.Key, references ...sharing.Reference) {
	var resources []gardenv1beta1.NamedResourceReference
	for _, reference := range references {
		target := autoscalingv1.CrossVersionObjectReference{
			APIVersion: reference.APIVersion, Kind: string(reference.Target.Kind), Name: reference.Target.Key.Name,
		}
		resources = append(resources, gardenv1beta1.NamedResourceReference{Name: reference.Name, ResourceRef: target})
	}
	patch := `{"spec":{"resources":` + string(harness.Must(json.Marshal(resources))(r.t)) + `}}`
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In(key.Namespace, key.Name)}
	require.NoError(r.t, r.api.MergePatch(r.t, s, patch))
}

func (r realUser) sharedSecrets(id shoot.TechnicalID) (names []string) {
	secrets := &corev1.SecretList{}
	require.NoError(r.t, r.api.List(r.ctx(), secrets, client.InNamespace(id)))
	for _, secret := range secrets.Items {
		if secret.Data["kubeconfig"] == nil {
			names = append(names, secret.Name)
		}
	}
	return names
}

func (r realUser) sharedURL(id shoot.TechnicalID) string {
	secret := &corev1.Secret{}
	require.NoError(r.t, r.api.Get(r.ctx(), client.ObjectKey{Namespace: string(id), Name: "gardener"}, secret))
	return harness.Must(clientcmd.RESTConfigFromKubeConfig(secret.Data["kubeconfig"]))(r.t).Host
}

func (r realUser) describedGeneration(id shoot.TechnicalID) int64 {
	return r.described(id).Generation
}

func (r realUser) described(id shoot.TechnicalID) *gardenv1beta1.Shoot {
	cluster, described := &extensionsv1alpha1.Cluster{}, &gardenv1beta1.Shoot{}
	require.NoError(r.t, client.IgnoreNotFound(r.api.Get(r.ctx(), client.ObjectKey{Name: string(id)}, cluster)))
	if cluster.UID != "" {
		require.NoError(r.t, json.Unmarshal(cluster.Spec.Shoot.Raw, described))
	}
	return described
}

func (w world) onSeed() seedUser { return w.user.(seedUser) }

// placedShoot returns a Shoot as it is now, with its technical ID.
func (w world) placedShoot(t *testing.T, name string) shoot.Shoot {
	s := w.shoot(t, name)
	s.Status.TechnicalID = shoot.TechnicalID("shoot--" + w.name + "--" + name)
	return s
}

// shootWithNamespace creates Shoot demo, and its namespace on the Seed.
func (w world) shootWithNamespace(t *testing.T) shoot.Shoot {
	w.newShoot(t, "demo", "")
	s := w.placedShoot(t, "demo")
	require.True(t, harness.Must(w.Cluster.EnsureNamespace(t.Context(), s, extension.Catalog{}))(t))
	return s
}

// secretReference creates a Secret, and returns an entry of spec.resources for it.
func (w world) secretReference(name string) sharing.Reference {
	w.PutTarget(binding.Target{Kind: object.Secret, Meta: at(w.key(name))})
	return sharing.Reference{Name: name, APIVersion: "v1", Target: object.Ref{Kind: object.Secret, Key: w.key(name)}}
}

func TestShootObjectsPort_ShareSecrets(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		share := func(name string, references ...sharing.Reference) error {
			w.onSeed().SetReferences(w.key(name), references...)
			return w.ShootObjects.ShareSecrets(t.Context(), w.placedShoot(t, name), nil)
		}
		outdated := w.shootWithNamespace(t)
		copies := func() []string { return w.onSeed().sharedSecrets(outdated.Status.TechnicalID) }
		a, b := w.secretReference("a"), w.secretReference("b")
		require.NoError(t, share("demo", a, b))
		assert.Equal(t, []string{"ref-a", "ref-b"}, copies())
		assert.ErrorIs(t, w.ShootObjects.ShareSecrets(t.Context(), outdated, nil), ports.ErrConflict)

		if _, isFake := w.user.(fakeUser); isFake { // Only an earlier release's API would store such an entry.
			bad := b
			bad.APIVersion, bad.Target.Kind = "apps/v1", "Deployment"
			assert.ErrorContains(t, share("demo", bad, a), `spec.resources "b" is a Deployment`)
			assert.Equal(t, []string{"ref-a", "ref-b"}, copies(), "a bad entry deletes nothing")
		}

		w.newShoot(t, "other", "")
		assert.ErrorContains(t, share("other"), "is missing on the Seed")
		assert.Equal(t, []string{"ref-a", "ref-b"}, copies(), "another Shoot without a namespace deletes nothing")

		require.NoError(t, share("demo", a))
		assert.Equal(t, []string{"ref-a"}, copies())

		record := shoot.Order{
			Resource: extension.Resource{Kind: extension.DNSRecord}, Name: "demo-internal",
			Record: shoot.Record{Credentials: b.Target},
		}
		s := w.placedShoot(t, "demo")
		require.NoError(t, w.ShootObjects.ShareSecrets(t.Context(), s, []shoot.Order{record}))
		assert.Equal(t, []string{"dnsrecord-demo-internal", "ref-a"}, copies())

		w.Delete(b.Target)
		assert.ErrorIs(t, w.ShootObjects.ShareSecrets(t.Context(), s, []shoot.Order{record}), sharing.ErrGone)
		s.Terminating = true
		assert.NoError(t, w.ShootObjects.ShareSecrets(t.Context(), s, []shoot.Order{record}))
		assert.Equal(t, []string{"dnsrecord-demo-internal", "ref-a"}, copies())
	})
}

func TestSharingPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		port, s := w.ShootObjects.(ports.Sharing), w.shootWithNamespace(t)
		namespace := string(s.Status.TechnicalID)
		stored := func() []sharing.Stored { return harness.Must(port.SharingFacts(t.Context(), s))(t).Copies }
		to := object.Ref{Kind: object.Secret, Key: object.Key{Namespace: namespace, Name: "ref-a"}}
		change := sharing.Copy{From: w.secretReference("a").Target, To: to, Purpose: sharing.ForReference}
		require.NoError(t, port.Share(t.Context(), change))
		require.NoError(t, port.Share(t.Context(), sharing.EnsureSSHKeys{Namespace: namespace}))
		first := stored()
		require.Len(t, first, 1)
		require.NoError(t, port.Share(t.Context(), change))
		assert.Equal(t, first, stored(), "nothing is written twice")

		for range 2 {
			require.NoError(t, port.Share(t.Context(), sharing.Prune{Copy: first[0]}))
		}
		assert.Equal(t, []string{"ssh-keypair"}, w.onSeed().sharedSecrets(s.Status.TechnicalID))
		require.NoError(t, port.Share(t.Context(), change))
		assert.ErrorIs(t, port.Share(t.Context(), sharing.Prune{Copy: first[0]}), ports.ErrConflict, "this is another")

		change.To.Key.Namespace += "-absent"
		assert.ErrorIs(t, port.Share(t.Context(), change), sharing.ErrGone)
	})
}

func TestShootObjectsPort_ShareAccess(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		s := w.shootWithNamespace(t)
		id := s.Status.TechnicalID
		asleep := shoot.ControlPlaneSpec{
			ID:                s.ControlPlaneID(),
			KubernetesVersion: controlplane.KubernetesVersion,
			Hibernated:        true,
		}
		require.NoError(t, w.ControlPlanes.Ensure(t.Context(), asleep))
		access := harness.Must(w.ControlPlanes.Observe(t.Context(), asleep.ID))(t).Access
		for _, url := range []string{"https://first.invalid", "https://second.invalid"} {
			access.URL = url
			require.NoError(t, w.ShootObjects.ShareAccess(t.Context(), id, access))
			assert.Equal(t, url, w.onSeed().sharedURL(id))
		}
		assert.ErrorIs(t, w.ShootObjects.ShareAccess(t.Context(), id+"-absent", access), sharing.ErrGone)
	})
}

func TestShootObjectsPort_RefreshCluster(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		first := w.shootWithNamespace(t)
		id := first.Status.TechnicalID
		require.NoError(t, w.ShootObjects.RefreshCluster(t.Context(), first))
		assert.Equal(t, first.Generation, w.onSeed().describedGeneration(id))

		w.onSeed().SetReferences(first.Key, w.secretReference("a"))
		edited := w.placedShoot(t, "demo")
		assert.ErrorIs(t, w.ShootObjects.RefreshCluster(t.Context(), first), ports.ErrConflict)
		require.NoError(t, w.ShootObjects.RefreshCluster(t.Context(), edited))
		assert.Equal(t, first.Generation+1, w.onSeed().describedGeneration(id))

		require.NoError(t, w.ShootObjects.RemoveCluster(t.Context(), id))
		assert.Zero(t, w.onSeed().describedGeneration(id))
	})
}

// onReal returns a world for a test of what only the real adapter does.
func onReal(t *testing.T) (world, realUser) {
	w := realWorld(t)
	user := w.user.(realUser)
	w.namespace = user.api.BareProject(t)
	w.name = strings.TrimPrefix(w.namespace, "garden-")
	return w, user
}

func TestAnSSHKeyIsNeverReplaced(t *testing.T) {
	w, user := onReal(t)
	keys := &corev1.Secret{ObjectMeta: harness.In(w.namespace, "ssh-keypair")}
	ensure := func() error {
		err := w.ShootObjects.(ports.Sharing).Share(t.Context(), sharing.EnsureSSHKeys{Namespace: w.namespace})
		require.NoError(t, user.api.Get(t.Context(), client.ObjectKeyFromObject(keys), keys))
		return err
	}
	require.NoError(t, ensure())
	first := keys.DeepCopy()

	require.NoError(t, user.api.MergePatch(t, keys, `{"data":{"id_rsa.pub":null}}`))
	require.NoError(t, ensure())
	assert.Equal(t, first.Data, keys.Data)

	require.NoError(t, user.api.MergePatch(t, keys, `{"data":{"id_rsa.pub":null},"stringData":{"id_rsa":"damaged"}}`))
	assert.ErrorContains(t, ensure(), "restore it, or delete it to get new keys")
	assert.Equal(t, "damaged", string(keys.Data["id_rsa"]))
}

func TestTheSSHKeysComeBackFromTheSavedState(t *testing.T) {
	w, user := onReal(t)
	w.shootOnOwnSeed(t, user.api)
	moving := w.placedShoot(t, "demo")
	moving.Status.TechnicalID = shoot.TechnicalID(w.namespace)
	ensure := func(savedFor object.Meta) map[string][]byte {
		change := sharing.EnsureSSHKeys{Namespace: w.namespace, SavedFor: savedFor}
		require.NoError(t, w.ShootObjects.(ports.Sharing).Share(t.Context(), change))
		keys := &corev1.Secret{ObjectMeta: harness.In(w.namespace, "ssh-keypair")}
		require.NoError(t, user.api.Get(t.Context(), client.ObjectKeyFromObject(keys), keys))
		require.NoError(t, w.ShootObjects.(ports.ShootStates).SaveState(t.Context(), moving, false))
		require.NoError(t, user.api.Delete(t.Context(), keys))
		return keys.Data
	}

	first := ensure(object.Meta{})
	assert.Equal(t, first, ensure(moving.Meta))
	assert.NotEqual(t, first, ensure(object.Meta{}))
}

// shootOnOwnSeed returns a Shoot with a finalizer, on a Seed that nothing serves.
func (w world) shootOnOwnSeed(t *testing.T, api harness.Cluster) (*gardenv1beta1.Shoot, *gardenv1beta1.Seed) {
	host := &gardenv1beta1.Seed{ObjectMeta: harness.Named(w.name)}
	s := &gardenv1beta1.Shoot{ObjectMeta: harness.In(w.namespace, "demo")}
	w.PutSeed(seed.Seed{Meta: at(object.Key{Name: w.name}), Provider: "local"})
	w.newShoot(t, "demo", seed.Name(w.name))
	require.NoError(t, api.MergePatch(t, s, `{"metadata":{"finalizers":["example.test/hold"]}}`))
	return s, host
}

func TestExtensionsLearnOfTheDeletionOfAShootThatIsTooLargeToDescribe(t *testing.T) {
	suite.Need(t, suite.Long)
	w, user := onReal(t)
	s, host := w.shootOnOwnSeed(t, user.api)
	id := w.placedShoot(t, "demo").Status.TechnicalID
	refresh := func() error { return w.ShootObjects.RefreshCluster(t.Context(), w.placedShoot(t, "demo")) }
	padded := func(bytes int) string {
		return `{"apiVersion":"x/v1","kind":"X","pad":"` + strings.Repeat("x", bytes) + `"}`
	}
	require.NoError(t, user.api.MergePatch(t, host, `{"spec":{"provider":{"providerConfig":`+padded(1_500_000)+`}}}`))
	defer func() {
		assert.NoError(t, user.api.MergePatch(t, host, `{"spec":{"provider":{"providerConfig":null}}}`))
	}()
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, host.Generation, harness.Must(w.seeds.Seed(t.Context(), seed.Name(w.name)))(c).Generation)
	})
	require.NoError(t, refresh())

	large := `{"spec":{"extensions":[{"type":"large","providerConfig":` + padded(100_000) + `}]}}`
	require.NoError(t, user.api.MergePatch(t, s, large))
	assert.ErrorContains(t, refresh(), "too large for one Cluster object")

	user.api.ConfirmAndDelete(t, s)
	require.NoError(t, refresh())
	assert.NotNil(t, user.described(id).DeletionTimestamp)
	assert.NotNil(t, user.described(id).Spec.Maintenance, "it has the last spec that fitted")

	require.NoError(t, user.api.MergePatch(t, s,
		`{"metadata":{"annotations":{"pad":"`+strings.Repeat("x", 100_000)+`"}}}`))
	require.NoError(t, refresh())
	assert.NotNil(t, user.described(id).DeletionTimestamp)
	assert.Nil(t, user.described(id).Spec.Maintenance, "it has an outline")

	require.NoError(t, w.ShootObjects.RemoveCluster(t.Context(), id))
	require.NoError(t, user.api.MergePatch(t, s, `{"metadata":{"labels":{"any":"change"}}}`))
	assert.NoError(t, refresh(), "there is nobody to tell")
}

func TestNoDeletionBeginsInTheWrongCluster(t *testing.T) {
	w, user := onReal(t)
	s, host := w.shootOnOwnSeed(t, user.api)
	require.NoError(t, user.api.Status().Patch(t.Context(), host,
		harness.YAMLPatch(t, `{status: {clusterIdentity: elsewhere}}`)))
	user.api.ConfirmAndDelete(t, s)

	harness.Eventually(t, func(c *assert.CollectT) {
		err := w.ShootObjects.RefreshCluster(t.Context(), w.placedShoot(t, "demo"))
		assert.ErrorContains(c, err, `its cluster is "elsewhere"`)
	})
}
