package contract

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestShootsAreCheckedWhenCreated(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	g.CreateAll(t, namespace, harness.CloudCredentials+`---
{apiVersion: core.gardener.cloud/v1beta1, kind: NamespacedCloudProfile, metadata: {name: own, namespace: NS},
 spec: {parent: {kind: CloudProfile, name: local},
 kubernetes: {versions: [{version: 1.34.0, expirationDate: "2020-01-01T00:00:00Z"}]}}}`)
	const own = "cloudProfile: {kind: NamespacedCloudProfile, name: own}"

	for _, c := range [][2]string{
		{"spec: {kubernetes: {version: '1.35'}}", harness.Accepted},
		{"spec: {" + own + "}", harness.Accepted},
		{"spec: {" + own + ", kubernetes: {version: 1.34.0}}", "spec.kubernetes.version"},
		{"spec: {kubernetes: {version: 1.35.99}}", "spec.kubernetes.version"},
		{"spec: {kubernetes: {version: '1.2'}}", "spec.kubernetes.version"},
		{"spec: {cloudProfile: {name: absent}}", "spec.cloudProfile.name"},
		{"spec: {region: mars}", "spec.region"},
		{"spec: {provider: {type: aws}}", "spec.provider.type"},
		{"spec: {networking: {type: a}, provider: {workers: [{name: a, machine: {type: local}}]}}", harness.Accepted},
		{
			"spec: {networking: {type: a}, provider: {workers: [{name: a, machine: {type: huge}}]}}",
			"spec.provider.workers[0].machine.type",
		},
		{"spec: {provider: {workers: [{name: a, machine: {type: local}}]}}", "spec.networking.type"},
		{"metadata: {name: fourteen-chars}", "metadata.name"},
		{"metadata: {name: a--b}", "metadata.name"},
		{"metadata: {namespace: default}", "metadata.namespace"},
		{"spec: {networking: {services: 10.0.0.0/16, nodes: 10.0.1.0/24}}", "spec.networking.nodes"},
		{"spec: {networking: {services: '10.0.0.0/16 --profiling'}}", "spec.networking.services"},
		{"spec: {secretBindingName: absent}", "spec.secretBindingName"},
		{"spec: {secretBindingName: cloud}", "spec.secretBindingName"},
		{"spec: {tolerations: [{key: special}]}", "spec.tolerations[0]"},
		{"spec: {maintenance: {timeWindow: {begin: 230000+0100, end: 010000+0100}}}", harness.Accepted},
		{"spec: {maintenance: {timeWindow: {begin: 230000+0100, end: 231000+0100}}}", "spec.maintenance.timeWindow"},
		{
			"spec: {hibernation: {schedules: [{start: '0 20 * * 1-5', end: '0 8 * * 1-5', location: Europe/Berlin}]}}",
			harness.Accepted,
		},
		{"spec: {hibernation: {schedules: [{start: nightly}]}}", "spec.hibernation.schedules[0].start"},
		{
			"spec: {hibernation: {schedules: [{end: '@daily', location: ../../etc/passwd}]}}",
			"spec.hibernation.schedules[0].location",
		},
		{
			"spec: {kubernetes: {kubeAPIServer: {featureGates: {Unheard: true}}}}",
			"spec.kubernetes.kubeAPIServer.featureGates[Unheard]",
		},
		{
			"spec: {kubernetes: {kubeAPIServer: {admissionPlugins: [{name: AlwaysDeny}]}}}",
			"spec.kubernetes.kubeAPIServer.admissionPlugins[0].name",
		},
		{
			"metadata: {annotations: {gardener.cloud/operation: 'reconcile;rotate-ca-start'}}",
			"metadata.annotations[gardener.cloud/operation]",
		},
		{
			"metadata: {annotations: {confirmation.gardener.cloud/force-deletion: 'true'}}",
			"metadata.annotations[confirmation.gardener.cloud/force-deletion]",
		},
	} {
		harness.AssertVerdict(t, func() error {
			return g.Create(t.Context(), harness.ShootWith(t, namespace, c[0]), client.DryRunAll)
		}, c[1], c[0])
	}
}

func TestShootsAreCheckedWhenChanged(t *testing.T) {
	g := harness.BareGarden(t)
	s := harness.ShootWith(t, g.BareProject(t),
		"{metadata: {finalizers: [gardener]}, spec: {kubernetes: {version: 1.35.0}, networking: {services: 10.0.0.0/16}}}")
	require.NoError(t, g.Create(t.Context(), s))
	try := func(patch, field string) {
		t.Helper()
		harness.AssertVerdict(t, func() error {
			return g.Patch(t.Context(), s.DeepCopy(), harness.YAMLPatch(t, patch), client.DryRunAll)
		}, field, patch)
	}
	raises := func(patch string) bool {
		before := s.Generation
		require.NoError(t, g.Patch(t.Context(), s, harness.YAMLPatch(t, patch)))
		return s.Generation > before
	}
	try("spec: {kubernetes: {version: 1.36.0}}", harness.Accepted)
	try("spec: {kubernetes: {version: 1.34.0}}", "spec.kubernetes.version")
	try("spec: {kubernetes: {version: '1.37'}}", "spec.kubernetes.version")
	try("spec: {region: mars}", "spec.region")
	try("spec: {networking: {services: 10.1.0.0/16}}", "spec.networking.services")
	try("spec: {networking: {type: calico}}", "spec.networking.type")
	try("spec: {provider: {workers: [{name: a}]}}", "spec.provider.workers")

	assert.True(t, raises("spec: {purpose: testing}"))
	assert.False(t, raises("spec: {purpose: production, maintenance: {confineSpecUpdateRollout: true}}"))
	assert.True(t, raises("spec: {hibernation: {enabled: true}}"))

	const (
		force     = "metadata: {annotations: {confirmation.gardener.cloud/force-deletion: 'true'}}"
		forcePath = "metadata.annotations[confirmation.gardener.cloud/force-deletion]"
	)
	g.ConfirmAndDelete(t, s)
	try("spec: {purpose: testing}", "spec")
	try(force, forcePath)
	require.NoError(t, g.Status().Patch(t.Context(), s,
		harness.YAMLPatch(t, "status: {lastErrors: [{description: a, codes: [ERR_INFRA_UNAUTHORIZED]}]}")))
	assert.True(t, raises(force))
	try("metadata: {annotations: {confirmation.gardener.cloud/force-deletion: null}}", forcePath)
}

func TestASeedsDefaultRangeComesWithTheBinding(t *testing.T) {
	g := harness.BareGarden(t)
	s := harness.MinimalShoot(g.BareProject(t), "demo")
	g.CreateAll(t, s.Namespace, `---
{apiVersion: core.gardener.cloud/v1beta1, kind: Seed, metadata: {name: NS},
 spec: {provider: {type: local, region: local},
 networks: {pods: 10.1.0.0/16, services: 10.2.0.0/16, shootDefaults: {services: 10.3.0.0/16}}}}`)
	require.NoError(t, g.Create(t.Context(), s))

	require.NoError(t, g.SubResource("binding").Patch(t.Context(), s,
		harness.YAMLPatch(t, "spec: {seedName: "+s.Namespace+"}")))

	assert.Equal(t, "10.3.0.0/16", *s.Spec.Networking.Services)
	clashing := harness.ShootWith(t, s.Namespace,
		"{metadata: {name: clash}, spec: {seedName: "+s.Namespace+", networking: {services: 10.2.0.0/24}}}")
	assert.ErrorContains(t, g.Create(t.Context(), clashing), "overlaps the Seed's spec.networks.services")
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

func TestASettingWithoutEffectGivesAWarning(t *testing.T) {
	g := harness.BareGarden(t)
	namespace := g.BareProject(t)
	const effective = `
spec:
  purpose: production
  kubernetes: {kubeAPIServer: {eventTTL: 1h, featureGates: {ContextualLogging: true}}}`
	const ineffective = `
spec:
  dns: {domain: a.example}
  kubernetes: {kubeAPIServer: {eventTTL: 2h}, kubeControllerManager: {nodeCIDRMaskSize: 24}}`
	for text, want := range map[string]warnings{
		effective: nil,
		ineffective: {
			"spec.kubernetes.kubeAPIServer.eventTTL has no effect in Espalier",
			"spec.kubernetes.kubeControllerManager.nodeCIDRMaskSize has no effect in Espalier",
		},
	} {
		var got warnings
		config := rest.CopyConfig(g.Config)
		config.WarningHandlerWithContext = &got
		c := harness.Must(client.New(config, client.Options{Scheme: g.Scheme()}))(t)

		require.NoError(t, c.Create(t.Context(), harness.ShootWith(t, namespace, text), client.DryRunAll))

		assert.Equal(t, want, got)
	}
}
