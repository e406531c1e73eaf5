package servers

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/kubernetes/plugin/pkg/admission/eventratelimit"
	"k8s.io/kubernetes/plugin/pkg/admission/podtolerationrestriction"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

type noInitializer struct{}

func (noInitializer) Initialize(admission.Interface) {}

func TestPluginConfigurationsAreJudgedAsThePluginsJudgeThem(t *testing.T) {
	plugins := admission.NewPlugins()
	eventratelimit.Register(plugins)
	podtolerationrestriction.Register(plugins)
	resourcequota.Register(plugins)
	const (
		events      = "apiVersion: eventratelimit.admission.k8s.io/v1alpha1\nkind: Configuration\n"
		tolerations = "apiVersion: podtolerationrestriction.admission.k8s.io/v1alpha1\nkind: Configuration\n"
		quotas      = "apiVersion: apiserver.config.k8s.io/v1\nkind: ResourceQuotaConfiguration\n"
	)
	for name, configs := range map[string][]string{
		"EventRateLimit": {
			events, tolerations, "limits: [{type: Server, qps: 1, burst: 1}]",
			events + "limits: [{type: Server, qps: 1, burst: 1, cacheSize: -1, unknown: 1}]",
			events + "limits: [{type: User, qps: 1, burst: 1, cacheSize: -1}]",
			events + "limits: [{type: Namespace, qps: 1, burst: 1}, {type: SourceAndObject, qps: 1, burst: 1}]",
			events + "limits: [{type: server, qps: 1, burst: 1}]",
			events + "limits: [{type: Server, QPS: 1, burst: 1}]",
			events + "limits: [{type: Server, qps: 1}]",
			events + "limits: [{type: Server, qps: 0.5, burst: 1}]",
		},
		"PodTolerationRestriction": {
			tolerations, events, "default: []",
			tolerations + "default: [{key: a, value: b, effect: NoExecute, tolerationSeconds: 1}, {operator: Exists}]",
			tolerations + "default: [{value: b}]",
			tolerations + "default: [{key: a b}]",
			tolerations + "default: [{key: a, value: b c}]",
			tolerations + "whitelist: [{key: a, operator: Exists, value: b}]",
			tolerations + "whitelist: [{key: a, operator: Gt, value: '1'}]",
			tolerations + "whitelist: [{key: a, effect: Noschedule}]",
			tolerations + "whitelist: [{key: a, tolerationSeconds: 1}]",
		},
		"ResourceQuota": {
			quotas, events, "limitedResources: []",
			"{apiVersion: resourcequota.admission.k8s.io/v1beta1, kind: Configuration}",
			quotas + "limitedResources: [{resource: pods}]",
			quotas + "limitedResources: [{apiGroup: apps}]",
			quotas + "limitedResource: []",
		},
	} {
		for _, config := range configs {
			text, err := yaml.YAMLToJSON([]byte(config))
			require.NoError(t, err)
			settings := shoot.Settings{AdmissionPlugins: []shoot.AdmissionPlugin{{Name: name, Config: string(text)}}}

			ours := controlplane.CheckSettings(settings, controlplane.KubernetesVersion)

			// A plugin that accepts its configuration fails later, with another error, because it has no clients.
			_, theirs := plugins.InitPlugin(name, strings.NewReader(string(text)), noInitializer{})
			refused := theirs != nil && strings.HasPrefix(theirs.Error(), "couldn't init")
			assert.Equal(t, refused, len(ours) > 0, "%s\nours: %v\ntheirs: %v", config, ours, theirs)
		}
	}
}

func TestAGateIsRefusedForAnotherOnlyIfTheServersRefuseItToo(t *testing.T) {
	var refused int
	for _, release := range controlplane.KubernetesVersions() {
		for name := range feature.DefaultMutableFeatureGate.GetAllVersioned() {
			for _, on := range []bool{false, true} {
				setting := map[string]bool{string(name): on}
				ours := controlplane.CheckSettings(shoot.Settings{APIServerGates: setting}, release).ToAggregate()
				if ours == nil || !strings.Contains(ours.Error(), "needs") {
					continue
				}
				gates := feature.DefaultMutableFeatureGate.DeepCopy()
				require.NoError(t, gates.SetEmulationVersion(version.MustParseMajorMinor(release)))
				assert.Error(t, gates.SetFromMap(setting), "%s on %s: %v", name, release, ours)
				refused++
			}
		}
	}
	assert.Greater(t, refused, 50)
}

func TestARealReleaseHasEveryGateThatItsShootsMaySet(t *testing.T) {
	dir := os.Getenv("ESPALIER_TEST_KUBERNETES_DIR")
	if dir == "" {
		t.Skip("needs a real kube-apiserver in ESPALIER_TEST_KUBERNETES_DIR")
	}
	server := filepath.Join(dir, "kube-apiserver")
	out, err := exec.Command(server, "--version").Output()
	require.NoError(t, err)
	release := version.MustParseGeneric(strings.TrimPrefix(strings.TrimSpace(string(out)), "Kubernetes ")).String()

	var names []string
	for name := range feature.DefaultMutableFeatureGate.GetAllVersioned() {
		settings := shoot.Settings{APIServerGates: map[string]bool{string(name): true}}
		problems := controlplane.CheckSettings(settings, release)
		if len(problems) == 0 || !strings.Contains(problems.ToAggregate().Error(), "no such feature gate") {
			names = append(names, string(name)+"=true")
		}
	}
	// The server exits because a gate is locked, or else because it has no etcd. It reports an unknown gate before both.
	gates := "--feature-gates=" + strings.Join(names, ",")
	out, err = exec.Command(server, "--cert-dir="+t.TempDir(), gates).CombinedOutput()

	require.Error(t, err)
	assert.Greater(t, len(names), 100)
	assert.NotContains(t, string(out), "unrecognized feature gate")
	assert.Regexp(t, "feature is locked|--etcd-servers must be specified", string(out))
}
