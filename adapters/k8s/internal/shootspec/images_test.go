package shootspec

import (
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestAPoolIsOfferedTheImageVersionsThatItCanRun(t *testing.T) {
	var profile gardenv1beta1.CloudProfileSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
machineCapabilities: [{name: architecture, values: [amd64, arm64]}, {name: boot, values: [uefi, bios]}]
machineTypes: [{name: modern, capabilities: {boot: [uefi]}}]
machineImages:
- {name: other, versions: [{version: 9.0.0}]}
- name: tux
  versions:
  - {version: 1.0.0, kubeletVersionConstraint: "< 1.36", capabilityFlavors: [{architecture: [amd64]}]}
  - {version: 2.0.0, capabilityFlavors: [{architecture: [amd64], boot: [bios]}, {architecture: [arm64], boot: [bios]}]}
  - {version: 3.0.0, architectures: [arm64]}
  - version: 4.0.0
    cri: [{name: containerd, containerRuntimes: [{type: gvisor}]}]
    inPlaceUpdates: {supported: true, minVersionForUpdate: 2.0.0}`), &profile))
	inPlaceFrom := func(version string) string {
		return `{updateStrategy: AutoInPlaceUpdate, machine: {image: {name: tux, version: ` + version + `}}}`
	}

	for name, c := range map[string]struct{ pool, kubelet, want string }{
		"no demands":              {`{}`, "1.35.0", "1.0.0 2.0.0 4.0.0"},
		"a newer kubelet":         {`{}`, "1.36.0", "2.0.0 4.0.0"},
		"another architecture":    {`machine: {architecture: arm64}`, "1.35.0", "2.0.0 3.0.0 4.0.0"},
		"a machine's capability":  {`machine: {type: modern}`, "1.35.0", "1.0.0 4.0.0"},
		"a container runtime":     {`cri: {name: containerd, containerRuntimes: [{type: gvisor}]}`, "1.35.0", "4.0.0"},
		"another CRI":             {`cri: {name: docker}`, "1.35.0", ""},
		"in place":                {inPlaceFrom("2.0.0"), "1.35.0", "2.0.0 4.0.0"},
		"in place, but too early": {inPlaceFrom("1.0.0"), "1.35.0", "1.0.0"},
	} {
		var pool gardenv1beta1.Worker
		require.NoError(t, yaml.UnmarshalStrict([]byte(c.pool), &pool), name)
		var got []string
		for _, offer := range ImageOffers(profile, "tux", pool, c.kubelet) {
			got = append(got, offer.Version)
		}
		assert.Equal(t, c.want, strings.Join(got, " "), name)
	}
}
