package service_test

import (
	"context"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// resource creates an object in the Project, and returns an entry of spec.resources for it.
func (s *shootStory) resource(kind object.Kind, name string) sharing.Reference {
	s.PutTarget(binding.Target{Kind: kind, Meta: meta(inDev(name))})
	return sharing.Reference{Name: name, APIVersion: "v1", Target: ref(kind, inDev(name))}
}

// copies returns "Kind name" for each object that has been shared with demo's extensions.
func (s *shootStory) copies() (names []string) {
	for copied := range maps.Keys(s.site.Copies("shoot--dev--demo")) {
		names = append(names, string(copied.Kind)+" "+copied.Key.Name)
	}
	slices.Sort(names)
	return names
}

func TestCopiesFollowSpecResources(t *testing.T) {
	s := runningShoot(t)
	s.SetReferences(demo, s.resource(object.Secret, "a"), s.resource(object.ConfigMap, "b"))
	require.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, []string{"ConfigMap ref-b", "Secret ref-a"}, s.copies())

	s.SetReferences(demo, s.resource(object.Secret, "b"))
	require.Equal(t, "Reconcile Succeeded", s.settle())
	assert.Equal(t, []string{"Secret ref-b"}, s.copies())
}

func TestOneBadEntryInSpecResourcesDeletesNoCopy(t *testing.T) {
	s := runningShoot(t)
	good, mistyped := s.resource(object.Secret, "good"), s.resource(object.Secret, "mistyped")
	s.SetReferences(demo, good, mistyped)
	s.settle()

	mistyped.APIVersion = "v2"
	s.SetReferences(demo, mistyped, good, s.resource(object.Secret, "new"))

	assert.Equal(t, "Reconcile Failed", s.settle())
	assert.Contains(t, s.status().Operation.Description, `spec.resources "mistyped" is a Secret of v2`)
	assert.Equal(t, []string{"Secret ref-good", "Secret ref-mistyped", "Secret ref-new"}, s.copies())
}

func TestAMissingOriginalKeepsItsCopyAndBlocksNoDeletion(t *testing.T) {
	s := runningShoot(t)
	lost := s.resource(object.Secret, "lost")
	s.SetReferences(demo, lost)
	s.settle()

	s.Delete(lost.Target)
	s.Nudge(demo, false)
	assert.Equal(t, "Reconcile Error", s.settle())
	assert.Equal(t, []string{"Secret ref-lost"}, s.copies())

	s.Delete(ref(object.Shoot, demo))
	assert.Equal(t, "gone", s.settle())
}

func TestAShootWithWorkersGetsItsCredentialsAndKeys(t *testing.T) {
	s := cloudStory(t)
	credentials := s.resource(object.Secret, "cloud").Target
	bound := binding.Binding{Kind: object.SecretBinding, Meta: meta(inDev("cloud")), Credentials: credentials}
	withWorkers := cloudShoot(demo)
	withWorkers.Binding = bound.Ref()
	s.PutShoot(withWorkers)
	require.Equal(t, "Create Error", s.settle())
	assert.Contains(t, s.status().Operation.Description, "SecretBinding garden-dev/cloud does not exist")

	s.PutBinding(bound)
	s.Nudge(demo, false)
	s.runExtensions(fake.Succeed)

	require.Equal(t, "Create Succeeded", s.state())
	assert.Equal(t, []string{
		"Secret cloudprovider", "Secret dnsrecord-demo-external", "Secret dnsrecord-demo-internal", "Secret ssh-keypair",
	}, s.copies())
	provider := ref(object.Secret, object.Key{Namespace: "shoot--dev--demo", Name: "cloudprovider"})
	assert.Equal(t, credentials, s.site.Copies("shoot--dev--demo")[provider])
}

// ownSharing is an embedder's wrapper of the port, which knows nothing of ports.Sharing.
type ownSharing struct {
	ports.ShootObjects
	sites ports.Sites
	calls int
}

func (o *ownSharing) Site(name seed.Name) (ports.Site, bool) {
	site, served := o.sites.Site(name)
	o.ShootObjects, site.ShootObjects = site.ShootObjects, o
	return site, served
}

func (o *ownSharing) ShareSecrets(ctx context.Context, of shoot.Shoot, orders []shoot.Order) error {
	o.calls++
	return o.ShootObjects.ShareSecrets(ctx, of, orders)
}

func TestAWrapperOfShareSecretsIsStillCalled(t *testing.T) {
	s := runningShoot(t)
	wrapper := &ownSharing{sites: s.Garden}
	s.shoots.Sites = wrapper
	s.SetReferences(demo, s.resource(object.Secret, "a"))

	require.Equal(t, "Reconcile Succeeded", s.settle())

	assert.Equal(t, 1, wrapper.calls)
	assert.Equal(t, []string{"Secret ref-a"}, s.copies())
}

func TestAShootWhoseNamespaceOnTheSeedIsGoneCanBeDeleted(t *testing.T) {
	s := runningCloudShoot(t)
	site, _ := s.Site("local")
	_, err := site.Cluster.DeleteNamespace(t.Context(), "shoot--dev--demo")
	require.NoError(t, err)

	s.Delete(ref(object.Shoot, demo))
	s.runExtensions(fake.Succeed)

	assert.Equal(t, "gone", s.state())
}

// denyingClusters refuse every write until they have been cleaned, as a user's admission policy may.
type denyingClusters struct {
	ports.ShootClusters
	cleaned bool
}

func (d *denyingClusters) Clean(ctx context.Context, access shoot.Access) (string, error) {
	d.cleaned = true
	return d.ShootClusters.Clean(ctx, access)
}

func (d *denyingClusters) GrantAccess(ctx context.Context, access shoot.Access) error {
	if !d.cleaned {
		return errBroken
	}
	return d.ShootClusters.GrantAccess(ctx, access)
}

func TestAPolicyThatRefusesEveryWriteBlocksNoDeletion(t *testing.T) {
	s := runningCloudShoot(t)
	s.shoots.Clusters = &denyingClusters{ShootClusters: s.site}

	s.Delete(ref(object.Shoot, demo))
	s.runExtensions(fake.Succeed)

	assert.Equal(t, "gone", s.state())
}

// waitingClusters hold a Service that an extension has yet to release.
type waitingClusters struct{ ports.ShootClusters }

func (waitingClusters) Clean(context.Context, shoot.Access) (string, error) {
	return "services default/shop", nil
}

func TestExtensionsGetTheirKubeconfigsWhileADeletionWaitsForThem(t *testing.T) {
	s := runningCloudShoot(t)
	site, _ := s.Site("local")
	require.NoError(t, site.ShootObjects.ShareAccess(t.Context(), "shoot--dev--demo", shoot.Access{URL: "expired"}))
	s.shoots.Clusters = waitingClusters{s.site}

	s.Delete(ref(object.Shoot, demo))

	require.Equal(t, "Delete Processing", s.settle())
	assert.Equal(t, s.demoPlane().Access, s.site.SharedAccess("shoot--dev--demo"))
}
