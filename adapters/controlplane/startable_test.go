package controlplane_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

type switches = map[string]bool

func withGates(gates switches) shoot.Settings { return shoot.Settings{APIServerGates: gates} }

func withPlugins(plugins ...shoot.AdmissionPlugin) shoot.Settings {
	return shoot.Settings{AdmissionPlugins: plugins}
}

func podSecurity(level string) shoot.AdmissionPlugin {
	return shoot.AdmissionPlugin{
		Name: "PodSecurity",
		Config: `{"kind":"PodSecurityConfiguration","apiVersion":"pod-security.admission.config.k8s.io/v1",` +
			`"defaults":{"enforce":"` + level + `"}}`,
	}
}

func assertProblem(t *testing.T, want string, got error) {
	t.Helper()
	if want == "" {
		assert.NoError(t, got)
	} else {
		assert.ErrorContains(t, got, want)
	}
}

func TestSettingsThatCannotStartAreRefused(t *testing.T) {
	type plugin = shoot.AdmissionPlugin
	nodeSelectors := func(selectors string) shoot.Settings {
		return withPlugins(plugin{Name: "PodNodeSelector", Config: `{"podNodeSelectorPluginConfig":` + selectors + `}`})
	}
	withBitmap := func(cidr string) shoot.Settings {
		return shoot.Settings{ServiceRange: cidr, APIServerGates: switches{"DisableAllocatorDualWrite": false}}
	}
	for _, c := range []struct {
		settings         shoot.Settings
		version, problem string
	}{
		{withPlugins(podSecurity("baseline")), "1.37.0", ""},
		{
			withPlugins(podSecurity("baselin")), "1.37.0",
			`admissionPlugins[0].config: Invalid value: defaults.enforce: Invalid value: "baselin"`,
		},
		{withPlugins(plugin{Name: "PodSecurity", Config: "{}"}), "1.37.0", "and kind PodSecurityConfiguration"},
		{withPlugins(plugin{Name: "EventRateLimit"}), "1.37.0", "cannot start without limits"},
		{withPlugins(plugin{Name: "EventRateLimit", Config: "{}", Disabled: true}), "1.37.0", ""},
		{nodeSelectors(`{"a":"disk=ssd"}`), "1.37.0", ""},
		{nodeSelectors(`{"a":"ssd"}`), "1.37.0", "Config[a]: invalid selector"},
		{nodeSelectors(`["a"]`), "1.37.0", "must map names"},

		{
			shoot.Settings{ServiceRange: "10.0.0.1/32"}, "1.37.0",
			`spec.networking.services: Invalid value: "10.0.0.1/32": must hold at least 8`,
		},
		{shoot.Settings{ServiceRange: "10.0.0.0/30"}, "1.37.0", "at least 8 addresses"},
		{shoot.Settings{ServiceRange: "10.0.0.0/29"}, "1.37.0", ""},
		{shoot.Settings{ServiceRange: "10.0.0.0/8"}, "1.34.0", ""},
		{withBitmap("10.0.0.0/12"), "1.34.0", ""},
		{withBitmap("10.0.0.0/11"), "1.34.0", "no larger than /12"},

		{
			withGates(switches{"ClusterTrustBundle": false}), "1.37.0",
			"[ClusterTrustBundle]: Invalid value: false: ClusterTrustBundleProjection is on",
		},
		{withGates(switches{"ClusterTrustBundle": false}), "1.36.0", ""},
		{withGates(switches{"ClusterTrustBundle": false, "ClusterTrustBundleProjection": false}), "1.37.0", ""},
		{withGates(switches{"ClusterTrustBundleProjection": true}), "1.36.0", "it needs ClusterTrustBundle, which is off"},
		{
			shoot.Settings{ControllerManagerGates: switches{"ClusterTrustBundle": false}}, "1.37.0",
			"kubeControllerManager.featureGates",
		},
		{withGates(switches{"AllowServiceExternalIPs": true}), "1.34.0", "Kubernetes 1.34 has no such feature gate"},
		{withGates(switches{"AllowServiceExternalIPs": true}), "1.36.0", ""},
		{withGates(switches{"CustomCPUCFSQuotaPeriod": true}), "1.34.0", ""},
	} {
		assertProblem(t, c.problem, controlplane.CheckSettings(c.settings, c.version).ToAggregate())
	}
}

func TestOnlyWhatChangesIsJudged(t *testing.T) {
	typo := podSecurity("baselin")
	reordered := shoot.AdmissionPlugin{
		Name: "PodSecurity",
		Config: `{"apiVersion":"pod-security.admission.config.k8s.io/v1","defaults":{"enforce":"baselin"},` +
			`"kind":"PodSecurityConfiguration"}`,
	}
	backdated := withGates(switches{"AllowServiceExternalIPs": true})
	backdatedOff := withGates(switches{"AllowServiceExternalIPs": false})
	limitRanger := shoot.AdmissionPlugin{Name: "LimitRanger"}
	lockedLater := withGates(switches{"AggregatedDiscoveryRemoveBetaType": false})
	for name, c := range map[string]struct {
		old, new         shoot.Settings
		version, problem string
	}{
		"a plugin moves":      {withPlugins(typo), withPlugins(limitRanger, typo), "1.34.0", ""},
		"its keys are sorted": {withPlugins(typo), withPlugins(reordered), "1.34.0", ""},
		"another typo":        {withPlugins(typo), withPlugins(podSecurity("baselines")), "1.34.0", "baselines"},
		"an upgrade":          {backdated, backdated, "1.35.0", ""},
		"another value":       {backdated, backdatedOff, "1.34.0", "no such feature gate"},
		"an upgrade locks it": {lockedLater, lockedLater, "1.35.0", "locked to true"},
	} {
		t.Run(name, func(t *testing.T) {
			assertProblem(t, c.problem, controlplane.CheckSettingsChange(c.new, c.version, c.old, "1.34.0").ToAggregate())
		})
	}
}
