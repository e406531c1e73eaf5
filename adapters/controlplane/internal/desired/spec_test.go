package desired

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
)

func specWith(version string, settings shoot.Settings) shoot.ControlPlaneSpec {
	return shoot.ControlPlaneSpec{KubernetesVersion: version, Settings: settings}
}

func TestASettingThatAnEarlierReleaseAcceptedIsKeptButRefusedForANewCluster(t *testing.T) {
	backdated := shoot.Settings{APIServerGates: map[string]bool{"AllowServiceExternalIPs": true}}
	running := Spec{KubernetesVersion: "1.34.0", Settings: toStored(backdated)}
	edited := backdated
	edited.AdmissionPlugins = []shoot.AdmissionPlugin{{Name: "AlwaysPullImages"}}

	next, err := running.Next(specWith("1.35.0", edited), "1.34.0")
	require.NoError(t, err)
	assert.Equal(t, Spec{KubernetesVersion: "1.35.0", Settings: toStored(edited)}, next)

	_, err = Spec{}.Next(specWith("1.34.0", backdated), "")
	assert.ErrorContains(t, err, "Kubernetes 1.34 has no such feature gate")
}

func TestRefusedSettingsKeepAControlPlaneFromWakingButNotFromHibernating(t *testing.T) {
	spec := specWith("1.37.0", shoot.Settings{APIServerGates: map[string]bool{"ClusterTrustBundle": false}})
	spec.Hibernated = true

	hibernated, err := Spec{KubernetesVersion: "1.36.0"}.Next(spec, "1.36.0")
	require.NoError(t, err)
	assert.Equal(t, Spec{KubernetesVersion: "1.36.0", Hibernated: true}, hibernated)

	spec.Hibernated = false
	_, err = hibernated.Next(spec, "1.36.0")
	assert.ErrorContains(t, err, "ClusterTrustBundleProjection is on and needs it")
}

func TestOnlyAServiceRangeThatCannotStartIsReplaced(t *testing.T) {
	for first, want := range map[string]string{"10.0.0.1/32": "10.1.0.0/16", "10.0.0.0/29": "10.0.0.0/29", "": ""} {
		existing := Spec{KubernetesVersion: "1.37.0", Settings: settings{ServiceRange: first}}

		next, err := existing.Next(specWith("1.37.0", shoot.Settings{ServiceRange: "10.1.0.0/16"}), "")

		require.NoError(t, err)
		assert.Equal(t, want, next.Settings.ServiceRange)
	}
}
