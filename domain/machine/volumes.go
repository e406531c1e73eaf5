package machine

import (
	"slices"

	"github.com/espalier-project/espalier/domain/object"
)

// VolumeName is that of a PersistentVolume and of its folder.
type VolumeName string

// VolumesDir is where every machine of a cluster has the folders of its volumes.
const VolumesDir = "/mnt/volumes"

// Claim is an unbound PersistentVolumeClaim that waits for the provider.
type Claim struct {
	object.Meta
	// Unsupported names what the claim asks for that a folder cannot give, if it does.
	Unsupported string
}

// Volume is a PersistentVolume that the provider has made.
type Volume struct {
	object.Meta
	// Released is true once its claim is gone. Retained is true unless its reclaim policy is Delete.
	Released, Retained bool
}

// DecideVolumes gives each claim a folder that all of the cluster's machines share, so that its pod can move.
// A folder is made only for a new volume, and never in place of one that is lost.
func DecideVolumes(f Facts) Decision {
	var d Decision
	if f.Host.Network == (Network{}) && !f.isSimulated() {
		return d
	}
	for _, claim := range f.Cluster.Claims {
		name := VolumeName("pvc-" + claim.UID)
		isIt := func(v Volume) bool { return v.Key.Name == string(name) }
		switch {
		case claim.Terminating, slices.ContainsFunc(f.Cluster.Volumes, isIt):
		case claim.Unsupported != "" && !f.isSimulated():
			d.Changes = append(d.Changes, RefuseClaim{Claim: claim})
		default:
			d.Changes = append(d.Changes, CreateFolder{Name: name}, PutVolume{Name: name, Claim: claim})
		}
	}
	for _, volume := range f.Cluster.Volumes {
		if volume.Released && !volume.Retained {
			d.Changes = append(d.Changes, DeleteFolder{Name: VolumeName(volume.Key.Name)}, DeleteVolume{Volume: volume.Meta})
			d.Confirm = true
		}
	}
	return d
}
