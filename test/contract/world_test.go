package contract

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// user is what the contract suites do and see from outside the ports. Each Put creates.
type user interface {
	PutProject(project.Project)
	PutNamespace(project.Namespace)
	PutTarget(binding.Target)
	PutBinding(binding.Binding)
	PutBackupEntry(object.Key)
	PutShoot(fake.Shoot)
	PutSeed(seed.Seed)
	PutRegistration(extension.Registration)
	PutInstallation(extension.Installation)
	PutExtensionObject(fake.ExtensionObject)
	Delete(object.Ref)
	PublishedCAs(object.Key) shoot.Access
	Events() []object.Event
}

// world is one implementation of every port.
type world struct {
	user
	ports.Site
	projects      ports.Projects
	bindings      ports.Bindings
	shoots        ports.Shoots
	cas           ports.ShootCAs
	seeds         ports.Seeds
	installations ports.Installations
	catalogs      ports.Catalogs
	hosting       ports.Hosting
	clusters      ports.ShootClusters
	events        ports.Events
	inventory     ports.Inventory
	troubles      ports.Troubles
	maintenance   ports.Maintenance
	lifetimes     ports.Lifetimes

	// name is unique to the test. A Project of that name exists, and has the namespace.
	name, namespace string
}

func (w world) key(name string) object.Key { return object.Key{Namespace: w.namespace, Name: name} }

// onFakeAndReal runs a port's contract on the fake and on the real adapter.
func onFakeAndReal(t *testing.T, contract func(*testing.T, world)) {
	for kind, build := range map[string]func(*testing.T) world{"fake": fakeWorld, "real": realWorld} {
		t.Run(kind, func(t *testing.T) {
			w := build(t)
			w.name = harness.UniqueName()
			w.namespace = "garden-" + w.name
			w.PutProject(project.Project{
				Meta:      object.Meta{Key: object.Key{Name: w.name}},
				Namespace: w.namespace,
				Owner:     project.Subject{Kind: project.User, Name: "owner"},
			})
			w.PutNamespace(project.Namespace{Meta: object.Meta{Key: object.Key{Name: w.namespace}}})
			contract(t, w)
		})
	}
}

type fakeUser struct {
	*fake.Garden
	site *fake.Site
}

func (f fakeUser) PutExtensionObject(o fake.ExtensionObject) { f.site.PutExtensionObject(o) }

func fakeWorld(*testing.T) world {
	g := fake.NewGarden()
	served := g.Serve("local")
	site, _ := g.Site("local")
	return world{
		user:          fakeUser{g, served},
		Site:          site,
		projects:      g.Projects(),
		bindings:      g.Bindings(),
		shoots:        g.Shoots(),
		cas:           g.ShootCAs(),
		seeds:         g.Seeds(),
		installations: g.Installations(),
		catalogs:      g,
		hosting:       g.Hosting(),
		clusters:      served,
		events:        g,
		inventory:     g.Inventory(),
		troubles:      fake.NewTroubles(g),
		maintenance:   g.Maintenance(),
		lifetimes:     g.Lifetimes(),
	}
}

func realWorld(t *testing.T) world { return observedWorld(t, func(*http.Request) {}) }

func observedWorld(t *testing.T, observe func(*http.Request)) world {
	g := harness.BareGarden(t)
	m, err := manager.New(harness.Observed(g.Config, observe), manager.Options{
		Scheme:  k8s.NewScheme(),
		Cache:   k8s.CacheOptions(),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	require.NoError(t, err)
	garden, err := k8s.NewCluster(m)
	require.NoError(t, err)
	stopped := make(chan error)
	go func() { stopped <- m.Start(t.Context()) }()
	t.Cleanup(func() { assert.NoError(t, <-stopped) })
	require.True(t, m.GetCache().WaitForCacheSync(t.Context()))
	return world{
		user:          realUser{g, t},
		Site:          k8s.NewSite(garden, garden, harness.NewHost(t, t.TempDir()), time.Minute),
		projects:      k8s.NewProjects(garden),
		bindings:      k8s.NewBindings(garden),
		shoots:        k8s.NewShoots(garden),
		cas:           k8s.NewShootCAs(garden),
		seeds:         k8s.NewSeeds(garden),
		installations: k8s.NewInstallations(garden),
		catalogs:      k8s.NewCatalogs(garden),
		hosting:       k8s.NewHosting(garden),
		clusters:      k8s.NewShootClusters("test"),
		events:        k8s.NewEvents(garden),
		inventory:     k8s.NewInventory(garden),
		troubles:      k8s.NewTroubles(garden),
		maintenance:   k8s.NewMaintenance(garden),
		lifetimes:     k8s.NewLifetimes(garden),
	}
}

type realUser struct {
	api harness.Cluster
	t   *testing.T
}

func (r realUser) ctx() context.Context { return r.t.Context() }

func (r realUser) create(key object.Key, o client.Object) {
	o.SetNamespace(key.Namespace)
	o.SetName(key.Name)
	require.NoError(r.t, r.api.Create(r.ctx(), o))
}

func (r realUser) PutProject(p project.Project) {
	r.create(p.Key, &gardenv1beta1.Project{Spec: gardenv1beta1.ProjectSpec{
		Namespace: optional(p.Namespace), Owner: &rbacv1.Subject{Kind: string(p.Owner.Kind), Name: p.Owner.Name},
	}})
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (r realUser) PutNamespace(n project.Namespace) { r.create(n.Key, &corev1.Namespace{}) }

func blankOf(kind object.Kind) client.Object {
	return map[object.Kind]client.Object{
		object.Project:            &gardenv1beta1.Project{},
		object.Shoot:              &gardenv1beta1.Shoot{},
		object.Secret:             &corev1.Secret{},
		object.SecretBinding:      &gardenv1beta1.SecretBinding{},
		object.CredentialsBinding: &securityv1alpha1.CredentialsBinding{},
		object.Quota: &gardenv1beta1.Quota{
			Spec: gardenv1beta1.QuotaSpec{Scope: corev1.ObjectReference{APIVersion: "v1", Kind: "Secret"}},
		},
	}[kind]
}

func (r realUser) PutTarget(t binding.Target) {
	o := blankOf(t.Kind)
	o.SetLabels(t.Labels)
	o.SetFinalizers(t.Finalizers)
	r.create(t.Key, o)
}

func (r realUser) PutBinding(b binding.Binding) {
	var quotas []corev1.ObjectReference
	for _, quota := range b.Quotas {
		quotas = append(quotas, corev1.ObjectReference{Namespace: quota.Namespace, Name: quota.Name})
	}
	target, provider := b.Credentials.Key, strings.Join(b.Providers, ",")
	if b.Kind == object.SecretBinding {
		r.create(b.Key, &gardenv1beta1.SecretBinding{
			Quotas:    quotas,
			Provider:  &gardenv1beta1.SecretBindingProvider{Type: provider},
			SecretRef: corev1.SecretReference{Namespace: target.Namespace, Name: target.Name},
		})
		return
	}
	r.create(b.Key, &securityv1alpha1.CredentialsBinding{
		Quotas:   quotas,
		Provider: securityv1alpha1.CredentialsBindingProvider{Type: provider},
		CredentialsRef: corev1.ObjectReference{
			APIVersion: "v1",
			Kind:       "Secret",
			Namespace:  target.Namespace,
			Name:       target.Name,
		},
	})
}

func (r realUser) PutBackupEntry(key object.Key) { r.create(key, &gardenv1beta1.BackupEntry{}) }

func (r realUser) PutShoot(s fake.Shoot) {
	o := harness.MinimalShoot("", "")
	o.Spec.SeedName, o.Spec.SecretBindingName = optional(string(s.Seed)), optional(s.Binding.Key.Name)
	o.Spec.Kubernetes.Version = s.KubernetesVersion
	r.create(s.Key, o)
}

func (r realUser) PutSeed(s seed.Seed) {
	r.create(s.Key, &gardenv1beta1.Seed{
		Spec: gardenv1beta1.SeedSpec{Provider: gardenv1beta1.SeedProvider{Type: s.Provider, Region: "local"}},
	})
}

func (r realUser) PutRegistration(registration extension.Registration) {
	o := &gardenv1beta1.ControllerRegistration{}
	for _, resource := range registration.Resources {
		o.Spec.Resources = append(o.Spec.Resources, gardenv1beta1.ControllerResource{
			Kind: string(resource.Kind),
			Type: resource.Type,
		})
	}
	r.create(registration.Key, o)
}

func (r realUser) PutInstallation(i extension.Installation) {
	r.create(i.Key, &gardenv1beta1.ControllerInstallation{Spec: gardenv1beta1.ControllerInstallationSpec{
		RegistrationRef: corev1.ObjectReference{Name: i.Registration}, SeedRef: &corev1.ObjectReference{Name: string(i.Seed)},
	}})
}

func (r realUser) PutExtensionObject(o fake.ExtensionObject) {
	require.EqualValues(r.t, "Extension", o.Resource.Kind)
	r.create(o.Key, &extensionsv1alpha1.Extension{
		Spec: extensionsv1alpha1.ExtensionSpec{DefaultSpec: extensionsv1alpha1.DefaultSpec{
			Type: o.Resource.Type, Class: (*extensionsv1alpha1.ExtensionClass)(optional(o.Class)),
		}},
	})
}

func (r realUser) Delete(ref object.Ref) {
	o := blankOf(ref.Kind)
	o.SetNamespace(ref.Key.Namespace)
	o.SetName(ref.Key.Name)
	if ref.Kind == object.Project || ref.Kind == object.Shoot {
		r.api.ConfirmAndDelete(r.t, o)
		return
	}
	require.NoError(r.t, r.api.Delete(r.ctx(), o))
}

func (r realUser) PublishedCAs(key object.Key) shoot.Access {
	clientCA, clusterCA := &gardenv1beta1.InternalSecret{}, &corev1.ConfigMap{}
	for name, o := range map[string]client.Object{".ca-client": clientCA, ".ca-cluster": clusterCA} {
		objectKey := client.ObjectKey{Namespace: key.Namespace, Name: key.Name + name}
		require.NoError(r.t, client.IgnoreNotFound(r.api.Get(r.ctx(), objectKey, o)))
	}
	return shoot.Access{
		ClusterCA:   clusterCA.Data["ca.crt"],
		ClientCA:    string(clientCA.Data["ca.crt"]),
		ClientCAKey: string(clientCA.Data["ca.key"]),
	}
}

func (r realUser) Events() []object.Event {
	list := &eventsv1.EventList{}
	require.NoError(r.t, r.api.List(r.ctx(), list))
	var events []object.Event
	for _, e := range list.Items {
		about := e.Regarding
		events = append(events, object.Event{
			About: object.Ref{Kind: object.Kind(about.Kind), Key: object.Key{Namespace: about.Namespace, Name: about.Name}},
			UID:   object.UID(about.UID), Revision: object.Revision(about.ResourceVersion),
			Warning: e.Type == corev1.EventTypeWarning, Reason: object.Reason(e.Reason), Message: e.Note,
		})
	}
	return events
}
