package shootspec

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestANamespacedCloudProfileIsMergedIntoItsParent(t *testing.T) {
	const (
		in2030       = `"2030-01-01T00:00:00Z"`
		in2031       = `"2031-01-01T00:00:00Z"`
		in2032       = `"2032-01-01T00:00:00Z"`
		capabilities = `machineCapabilities: [{name: architecture, values: [amd64, arm64]}], `
	)
	kubernetes := func(version string) string { return `kubernetes: {versions: [{version: 1.35.0, ` + version + `}]}` }
	tux := func(versions string) string { return `machineImages: [{name: tux, versions: [` + versions + `]}]` }

	for _, c := range []struct{ name, parent, own, want string }{{
		name:   "an expiration date replaces the parent's and keeps the classification",
		parent: kubernetes(`classification: deprecated, expirationDate: ` + in2030),
		own:    kubernetes(`expirationDate: ` + in2031),
		want:   kubernetes(`classification: deprecated, expirationDate: ` + in2031),
	}, {
		name:   "an override without a date changes nothing",
		parent: kubernetes(`expirationDate: ` + in2030),
		own:    kubernetes(``),
		want:   kubernetes(`expirationDate: ` + in2030),
	}, {
		name:   "a lifecycle replaces the parent's classification and date",
		parent: kubernetes(`classification: deprecated, expirationDate: ` + in2030),
		own:    kubernetes(`lifecycle: [{classification: supported}]`),
		want:   kubernetes(`lifecycle: [{classification: supported}]`),
	}, {
		name: "an expiration date ends the parent's lifecycle",
		parent: kubernetes(`lifecycle: [{classification: supported}, {classification: deprecated, startTime: ` + in2031 +
			`}, {classification: expired, startTime: ` + in2032 + `}]`),
		own:  kubernetes(`expirationDate: ` + in2030),
		want: kubernetes(`lifecycle: [{classification: supported}, {classification: expired, startTime: ` + in2030 + `}]`),
	}, {
		name: "a Kubernetes version cannot be added",
		own:  kubernetes(`expirationDate: ` + in2030),
	}, {
		name:   "an image's versions are extended and added",
		parent: tux(`{version: 1.0.0, architectures: [arm64]}`),
		own: `machineImages: [{name: tux, updateStrategy: patch,
			versions: [{version: 2.0.0}, {version: 1.0.0, expirationDate: ` + in2030 + `}]}]`,
		want: `machineImages: [{name: tux, updateStrategy: patch, versions: [
			{version: 1.0.0, architectures: [arm64], expirationDate: ` + in2030 + `},
			{version: 2.0.0, architectures: [amd64]}]}]`,
	}, {
		name:   "an image version that is described in full stays as it is",
		parent: tux(`{version: 1.0.0, architectures: [amd64], expirationDate: ` + in2030 + `}`),
		own:    tux(`{version: 1.0.0, architectures: [arm64]}`),
		want:   tux(`{version: 1.0.0, architectures: [arm64]}`),
	}, {
		name:   "machine and volume types are replaced and added",
		parent: `machineTypes: [{name: a, cpu: 1}], volumeTypes: [{name: a, class: standard}]`,
		own:    `machineTypes: [{name: b}, {name: a, cpu: 2}], volumeTypes: [{name: a, class: premium}]`,
		want: `machineTypes: [{name: a, cpu: 2, architecture: amd64}, {name: b, architecture: amd64}],
			volumeTypes: [{name: a, class: premium}]`,
	}, {
		name:   "CA bundles add up, the limit is the Project's, and the providerConfig is the parent's",
		parent: `caBundle: "a\n", limits: {maxNodesTotal: 5}, providerConfig: {of: parent}`,
		own:    `caBundle: "b\n", limits: {maxNodesTotal: 9}, providerConfig: {of: project}`,
		want:   `caBundle: "a\nb\n", limits: {maxNodesTotal: 9}, providerConfig: {of: parent}`,
	}, {
		name:   "architectures become capabilities if the parent has those",
		parent: capabilities,
		own:    `machineTypes: [{name: a, architecture: arm64}], ` + tux(`{version: 1.0.0, architectures: [arm64]}`),
		want: capabilities + `machineTypes: [{name: a, architecture: arm64, capabilities: {architecture: [arm64]}}], ` +
			tux(`{version: 1.0.0, architectures: [arm64], capabilityFlavors: [{architecture: [arm64]}]}`),
	}, {
		name: "capabilities become architectures if the parent has none",
		own: `machineTypes: [{name: a, capabilities: {architecture: [arm64]}}], ` +
			tux(`{version: 1.0.0, capabilityFlavors: [{architecture: [arm64]}, {architecture: [amd64]}]}`),
		want: `machineTypes: [{name: a, architecture: arm64}], ` + tux(`{version: 1.0.0, architectures: [amd64, arm64]}`),
	}} {
		t.Run(c.name, func(t *testing.T) {
			var parent, want gardenv1beta1.CloudProfileSpec
			var own gardenv1beta1.NamespacedCloudProfileSpec
			require.NoError(t, yaml.UnmarshalStrict([]byte("{"+c.parent+"}"), &parent))
			require.NoError(t, yaml.UnmarshalStrict([]byte("{"+c.own+"}"), &own))
			require.NoError(t, yaml.UnmarshalStrict([]byte("{"+c.want+"}"), &want))
			parentBefore, ownBefore := *parent.DeepCopy(), *own.DeepCopy()

			assert.Equal(t, want, Extend(parent, own))
			assert.Equal(t, parentBefore, parent, "the arguments may come from a cache")
			assert.Equal(t, ownBefore, own)
		})
	}
}
