package controlplane_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestUpgradesPassThroughEveryMinor(t *testing.T) {
	for _, c := range []struct{ wanted, proven, next, problem string }{
		{wanted: "1.37.9", next: "1.37.9"},
		{wanted: "1.35.4", proven: "1.34.1", next: "1.35.4"},
		{wanted: "1.37.2", proven: "1.34.1", next: "1.35.0"},
		{wanted: "1.33.0", problem: `Kubernetes "1.33.0" cannot run on this Seed, which runs 1.34 to 1.37`},
		{wanted: "1.38.0", proven: "1.34.0", problem: `Kubernetes "1.38.0" cannot run`},
		{wanted: "1.35.0", proven: "1.31.0", problem: `Kubernetes "1.32.0" cannot run`},
		{wanted: "1.35.0", proven: "1.36.0", problem: "cannot go back"},
	} {
		next, err := controlplane.NextVersion(c.wanted, c.proven)
		assert.Equal(t, c.next, next)
		assertProblem(t, c.problem, err)
	}
}

func TestSettingsAreCheckedAgainstTheVersionAndTheLists(t *testing.T) {
	gate := func(name string, on bool) shoot.Settings {
		return shoot.Settings{ControllerManagerGates: map[string]bool{name: on}}
	}
	api := func(name string, on bool) shoot.Settings {
		return shoot.Settings{RuntimeConfig: map[string]bool{name: on}}
	}
	plugin := func(p shoot.AdmissionPlugin) shoot.Settings {
		return shoot.Settings{AdmissionPlugins: []shoot.AdmissionPlugin{p}}
	}
	namesAFile := shoot.AdmissionPlugin{Name: "ValidatingAdmissionWebhook", Config: `{"kubeConfigFile":"/a"}`}
	for _, c := range []struct {
		settings         shoot.Settings
		version, problem string
	}{
		{gate("AggregatedDiscoveryRemoveBetaType", false), "1.34.0", ""},
		{gate("AggregatedDiscoveryRemoveBetaType", false), "1.35.0", "locked to true"},
		{gate("GenericWorkload", true), "1.35.0", ""},
		{gate("GenericWorkload", true), "1.34.0", "no such feature gate"},
		{gate("MutatingAdmissionPolicy", true), "1.35.0", "only from Kubernetes 1.36"},
		{gate("AllAlpha", true), "1.37.0", "no such feature gate"},
		{api("batch/v1", false), "1.37.0", ""},
		{api("admissionregistration.k8s.io/v1beta1/mutatingadmissionpolicies", true), "1.34.0", ""},
		{api("admissionregistration.k8s.io/v1/mutatingadmissionpolicies", true), "1.34.0", "no such API"},
		{api("extensions/v1beta1", true), "1.37.0", "no such API"},
		{api("v1", false), "1.37.0", "every cluster needs"},
		{api("api/all", false), "1.37.0", "no such API"},
		{api("batch/v1=true,v1", false), "1.37.0", "no such API"},
		{plugin(shoot.AdmissionPlugin{Name: "PodSecurity"}), "1.37.0", ""},
		{plugin(shoot.AdmissionPlugin{Name: "PodSecurity", Disabled: true}), "1.37.0", "every cluster needs"},
		{plugin(shoot.AdmissionPlugin{Name: "ImagePolicyWebhook"}), "1.37.0", "Unsupported value"},
		{plugin(namesAFile), "1.37.0", "only these plugins"},
	} {
		assertProblem(t, c.problem, controlplane.CheckSettings(c.settings, c.version).ToAggregate())
	}
}

func TestTheGatesOfOtherComponentsAreCheckedAgainstTheRealRelease(t *testing.T) {
	type gates = map[string]bool
	for _, c := range []struct {
		chosen, old      gates
		version, problem string
	}{
		{gates{"ContextualLogging": false}, nil, "1.37.0", ""},
		{gates{"Unheard": true}, nil, "1.37.0", "no such feature gate"},
		{gates{"Unheard": true}, nil, "1.33.0", ""},
		{gates{"SidecarContainers": true}, nil, "1.36.0", ""},
		{gates{"SidecarContainers": false}, nil, "1.36.0", "locked to true"},
		{gates{"SidecarContainers": true}, nil, "1.37.0", "no such feature gate"},
		{gates{"SidecarContainers": true}, gates{"SidecarContainers": true}, "1.37.0", ""},
		{gates{"SidecarContainers": false}, gates{"SidecarContainers": true}, "1.36.0", "locked to true"},
	} {
		errs := controlplane.CheckFeatureGates(c.chosen, c.old, c.version, field.NewPath("featureGates"))
		assertProblem(t, c.problem, errs.ToAggregate())
	}
}
