package release

import (
	"crypto/rand"
	"encoding/json"
	"path/filepath"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/builds"
	"github.com/espalier-project/espalier/test/internal/harness"
)

const (
	namespace = "garden-dev"
	succeeded = `^\w+ Succeeded`
	wakeUp    = `{"spec":{"hibernation":{"enabled":false}}}`
	// edit changes the spec, so the Shoot is validated and reconciled again.
	edit = `{"spec":{"purpose":"development"}}`
)

// story prepares one thing in the garden of a release, and returns the check that today's garden has to pass.
type story func(t *testing.T, old *garden) (check func(t *testing.T, g *garden))

func TestAGardenThatAReleaseMadeOpensWhole(t *testing.T) {
	t.Parallel()
	forEachRelease(t, func(t *testing.T, released, today version) {
		type namedStory struct {
			name    string
			prepare story
		}
		dir := t.TempDir()
		flags := []string{"--apply=testdata/garden.yaml"}
		stories := []namedStory{
			{"the garden keeps its objects, keys and address", gardenItself},
			{"routes, metrics and API resources are still served", servedThings},
			{"an awake Shoot keeps its data, keys and address", awakeShoot},
			{"a sleeping Shoot wakes with its data, keys and address", sleepingShoot},
			{"a Shoot that has never run can be woken", shootThatNeverRan},
			{"a creation that was cut short finishes", interruptedCreation},
			{"a deletion that was cut short finishes", interruptedDeletion},
		}
		if released.commit == builds.Releases[0] {
			flags = append(flags, "--apply=testdata/refused.yaml")
			stories = append(stories,
				namedStory{"a schedule that is now refused can be edited and deleted", refusedSchedule},
				namedStory{"a feature gate that is now refused runs on, and can be edited and deleted", refusedFeatureGate},
				namedStory{"a Project whose name is now refused can be edited and deleted", refusedProjectName},
				namedStory{"what Gardener refuses can be edited and deleted", refusedByGardener},
				namedStory{"a Shoot that is too large for its Cluster object can be deleted", oversizedShoot},
			)
		}

		old := up(t, released, dir, flags...)
		var checks []func(*testing.T, *garden)
		for _, s := range stories {
			checks = append(checks, s.prepare(t, old))
		}
		lasting := deposit(t, old.enter(t, shootNamed(namespace, "awake")))
		old.kill(t)

		// Users start the new binary as they did the old one, so it applies the same files again.
		g := up(t, today, dir, flags...)
		for i, s := range stories {
			t.Run(s.name, func(t *testing.T) { checks[i](t, g) })
		}

		t.Run("what today's binary has written opens again", func(t *testing.T) {
			g.stop(t)
			again := up(t, today, dir)
			lasting.assertIntact(t)
			again.assertFine(t, "awake", "asleep", "never-ran", "creating")
			orphans, err := filepath.Glob(filepath.Join(dir, "orphans", "*"))
			require.NoError(t, err)
			assert.Empty(t, orphans)
		})
	})
}

// keepsake is a Secret in a cluster, along with the credentials that the release had issued for that cluster.
type keepsake struct {
	cluster cluster
	secret  *corev1.Secret
	token   string
}

func deposit(t *testing.T, c cluster) keepsake {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: "keepsake-"}
	secret := &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"key": []byte(rand.Text())}}
	require.NoError(t, c.Create(t.Context(), secret))
	account := &corev1.ServiceAccount{ObjectMeta: meta}
	require.NoError(t, c.Create(t.Context(), account))
	request := &authenticationv1.TokenRequest{}
	require.NoError(t, c.SubResource("token").Create(t.Context(), account, request))
	return keepsake{cluster: c, secret: secret, token: request.Status.Token}
}

// assertIntact needs the same port, server CA, client CA, encryption key and key for tokens as before.
func (k keepsake) assertIntact(t *testing.T) {
	t.Helper()
	stored := &corev1.Secret{}
	harness.Eventually(t, func(c *assert.CollectT) {
		assert.NoError(c, k.cluster.Get(t.Context(), client.ObjectKeyFromObject(k.secret), stored))
	})
	assert.Equal(t, k.secret.UID, stored.UID)
	assert.Equal(t, k.secret.Data, stored.Data)
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: k.token}}
	require.NoError(t, k.cluster.Create(t.Context(), review))
	assert.True(t, review.Status.Authenticated, review.Status.Error)
}

// assertSameCluster compares a kubeconfig of today's with the release's.
func (k keepsake) assertSameCluster(t *testing.T, fresh cluster) {
	t.Helper()
	assert.Equal(t, k.cluster.config.Host, fresh.config.Host)
	assert.Equal(t, string(k.cluster.config.CAData), string(fresh.config.CAData))
	assert.NoError(t, fresh.Get(t.Context(), client.ObjectKeyFromObject(k.secret), &corev1.Secret{}))
}

// assertFine waits until `espalier status` has no complaint about these Shoots.
func (g *garden) assertFine(t *testing.T, shoots ...string) {
	t.Helper()
	harness.Eventually(t, func(c *assert.CollectT) {
		text, err := builds.Output(t.Context(), ".",
			g.version.binary, "status", "-o=json", "--kubeconfig="+g.ready.Kubeconfig)
		require.NoError(c, err)
		var status struct {
			Objects []struct{ Kind, Name, Level string }
		}
		require.NoError(c, json.Unmarshal([]byte(text), &status))
		var fine []string
		for _, row := range status.Objects {
			if row.Kind == "Shoot" && row.Level == "fine" {
				fine = append(fine, row.Name)
			}
		}
		assert.Subset(c, fine, shoots, text)
	})
}

// inventory names each object that users or `up` have made. One that is replaced gets another name.
func (g *garden) inventory(t *testing.T) []string {
	var items []string
	for _, kind := range []string{"Project", "Seed", "CloudProfile", "SecretBinding", "Shoot"} {
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(gardenv1beta1.SchemeGroupVersion.WithKind(kind + "List"))
		require.NoError(t, g.List(t.Context(), list))
		for _, o := range list.Items {
			items = append(items, kind+" "+o.Name+" "+string(o.UID))
		}
	}
	return items
}

func gardenItself(t *testing.T, old *garden) func(*testing.T, *garden) {
	kept := deposit(t, old.cluster)
	objects := old.inventory(t)
	// Gardener's kinds are encrypted by another server than Kubernetes' own.
	internal := &gardenv1beta1.InternalSecret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "keepsake"},
		Data:       kept.secret.Data,
	}
	require.NoError(t, old.Create(t.Context(), internal))

	return func(t *testing.T, g *garden) {
		kept.assertIntact(t)
		kept.assertSameCluster(t, g.cluster)
		assert.Equal(t, old.ready.Server, g.ready.Server)
		assert.Subset(t, g.inventory(t), objects)
		stored := &gardenv1beta1.InternalSecret{}
		require.NoError(t, g.Get(t.Context(), client.ObjectKeyFromObject(internal), stored))
		assert.Equal(t, kept.secret.Data, stored.Data)
	}
}

func servedThings(t *testing.T, old *garden) func(*testing.T, *garden) {
	routes := routesIn(t, old.version)
	var promised []string
	harness.Eventually(t, func(c *assert.CollectT) {
		promised = old.served(c, routes)
		assert.Subset(c, promised, []string{
			"GET /healthz",
			"GET /readyz",
			"espalier_shoots is a GAUGE",
			"create core.gardener.cloud/v1beta1/shoots/adminkubeconfig",
		})
	})

	return func(t *testing.T, g *garden) {
		harness.Eventually(t, func(c *assert.CollectT) { assertKept(c, promised, g.served(c, routes)) })
	}
}

func awakeShoot(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := shootNamed(namespace, "awake")
	old.awaitOperation(t, s, succeeded)
	kept := deposit(t, old.enter(t, s))

	return func(t *testing.T, g *garden) {
		kept.assertIntact(t)
		g.patch(t, s, edit)
		g.awaitOperation(t, s, "^Reconcile Succeeded")
		kept.assertIntact(t)
		kept.assertSameCluster(t, g.enter(t, s))
	}
}

func sleepingShoot(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := shootNamed(namespace, "asleep")
	old.awaitOperation(t, s, succeeded)
	kept := deposit(t, old.enter(t, s))
	// The first release refuses to hibernate a Shoot before its first health check.
	harness.Eventually(t, func(c *assert.CollectT) {
		hibernate := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"hibernation":{"enabled":true}}}`))
		assert.NoError(c, old.Patch(t.Context(), s, hibernate))
	})
	old.awaitOperation(t, s, succeeded)
	require.True(t, s.Status.IsHibernated)

	return func(t *testing.T, g *garden) {
		g.awaitOperation(t, s, succeeded)
		assert.True(t, s.Status.IsHibernated)
		g.assertFine(t, s.Name)
		g.patch(t, s, wakeUp)
		g.awaitOperation(t, s, succeeded)
		kept.assertIntact(t)
		kept.assertSameCluster(t, g.enter(t, s))
	}
}

func newShoot(namespace, name string) *gardenv1beta1.Shoot {
	s := shootNamed(namespace, name)
	s.Spec = gardenv1beta1.ShootSpec{
		CloudProfile: &gardenv1beta1.CloudProfileReference{Name: "local"},
		Region:       "local",
		Provider:     gardenv1beta1.Provider{Type: "local"},
	}
	return s
}

// Such a Shoot has keys and no etcd data, which must not be taken for a loss.
func shootThatNeverRan(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := newShoot(namespace, "never-ran")
	s.Spec.Hibernation = &gardenv1beta1.Hibernation{Enabled: new(true)}
	require.NoError(t, old.Create(t.Context(), s))
	old.awaitOperation(t, s, succeeded)

	return func(t *testing.T, g *garden) {
		g.assertFine(t, s.Name)
		g.patch(t, s, wakeUp)
		g.awaitOperation(t, s, succeeded)
		deposit(t, g.enter(t, s)).assertIntact(t)
	}
}

// createWithExtension returns a Shoot's one Extension, through which the test holds up its operations.
func (g *garden) createWithExtension(t *testing.T, s *gardenv1beta1.Shoot) *extensionsv1alpha1.Extension {
	t.Helper()
	s.Spec.Extensions = []gardenv1beta1.Extension{{Type: "slow"}}
	require.NoError(t, g.Create(t.Context(), s))
	extension := &extensionsv1alpha1.Extension{}
	key := client.ObjectKey{Namespace: "shoot--dev--" + s.Name, Name: "slow"}
	harness.Eventually(t, func(c *assert.CollectT) { assert.NoError(c, g.Get(t.Context(), key, extension)) })
	return extension
}

const (
	silenceExtension = `{"metadata":{"annotations":{"espalier.dev/simulate":"silence"}}}`
	answerExtension  = `{"metadata":{"annotations":{"espalier.dev/simulate":"delay:0s"}}}`
)

func interruptedCreation(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := newShoot(namespace, "creating")
	s.Annotations = map[string]string{"espalier.dev/simulate": "Extension=silence"}
	extension := old.createWithExtension(t, s)
	old.awaitOperation(t, s, "^Create Processing.*Extension")
	kept := deposit(t, old.enter(t, s))

	return func(t *testing.T, g *garden) {
		g.patch(t, extension, answerExtension)
		g.awaitOperation(t, s, "^Create Succeeded")
		kept.assertIntact(t)
	}
}

func interruptedDeletion(t *testing.T, old *garden) func(*testing.T, *garden) {
	s := newShoot(namespace, "deleting")
	extension := old.createWithExtension(t, s)
	old.awaitOperation(t, s, succeeded)
	old.patch(t, extension, silenceExtension)
	old.confirmAndDelete(t, s)
	old.awaitOperation(t, s, "^Delete Processing.*Extension")

	return func(t *testing.T, g *garden) {
		g.patch(t, extension, answerExtension)
		g.awaitGone(t, s)
		assert.NoDirExists(t, filepath.Join(g.ready.Dir, "shoots", s.Status.TechnicalID))
	}
}
