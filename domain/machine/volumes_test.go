package machine_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

func TestAClaimGetsItsFolderBeforeItsVolumeAndOnlyOnce(t *testing.T) {
	w, claim := runningWorld(t, pool(1)), machine.Claim{Meta: object.Meta{UID: "1"}}
	w.Cluster.Claims = []machine.Claim{claim}
	want := []machine.Change{machine.CreateFolder{Name: "pvc-1"}, machine.PutVolume{Name: "pvc-1", Claim: claim}}
	assert.Equal(t, want, machine.DecideVolumes(w.Facts).Changes)

	w.Cluster.Volumes = []machine.Volume{{Meta: object.Meta{Key: object.Key{Name: "pvc-1"}}}}
	assert.Empty(t, machine.DecideVolumes(w.Facts).Changes)
}

func TestAClaimThatAFolderCannotServeIsToldSo(t *testing.T) {
	w, claim := runningWorld(t, pool(1)), machine.Claim{Unsupported: "volumeMode Block"}
	w.Cluster.Claims = []machine.Claim{claim}

	assert.Equal(t, []machine.Change{machine.RefuseClaim{Claim: claim}}, machine.DecideVolumes(w.Facts).Changes)
}

func TestDataIsDeletedOnlyForAReleasedVolumeThatIsNotRetained(t *testing.T) {
	w := runningWorld(t, pool(1))
	named := func(name string) object.Meta { return object.Meta{Key: object.Key{Name: name}} }
	w.Cluster.Volumes = []machine.Volume{
		{Meta: named("bound")},
		{Meta: named("retained"), Released: true, Retained: true},
		{Meta: named("released"), Released: true},
	}

	d := machine.DecideVolumes(w.Facts)

	want := []machine.Change{machine.DeleteFolder{Name: "released"}, machine.DeleteVolume{Volume: named("released")}}
	assert.Equal(t, want, d.Changes)
	assert.True(t, d.Confirm, "it must be decided again on live facts")
}
