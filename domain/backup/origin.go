package backup

import (
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
)

// Cluster is what tells one Shoot's cluster from another's.
type Cluster struct {
	Owner
	// Project is the UID of the Shoot's Project.
	Project object.UID
	// CA stands for its cluster CA, and stays the same when that is rotated. It is empty for a Shoot that has no keys.
	CA string
}

// Origin says how a backup is related to the Shoot that gets it.
type Origin int

// The origins.
const (
	// Own is a backup of the Shoot itself.
	Own Origin = iota
	// Predecessor is one of a deleted Shoot that this one brings back, with its CAs.
	Predecessor
	// Foreign is one of another cluster. The Shoot becomes a copy of that, with keys of its own.
	Foreign
)

// OriginOf fails with an UnusableError if the target may not have the source's data.
func OriginOf(source, target Cluster) (Origin, error) {
	switch {
	case source.UID == target.UID:
		return Own, nil
	case source.Project == "" || source.Project != target.Project:
		return Foreign, Unusable("the backup of %s belongs to an earlier Project", source.Owner)
	case source.Key == target.Key && (target.CA == "" || target.CA == source.CA):
		return Predecessor, nil
	}
	return Foreign, nil
}

// Fate is what a restore does with one key of etcd.
type Fate int

// The fates.
const (
	Keep Fate = iota
	Drop
	// Unbind makes a PersistentVolumeClaim ask for a new volume.
	Unbind
	// Unpublish turns a Service of type LoadBalancer into one of type ClusterIP.
	Unpublish
)

// machineKeys describe machines. A deleted Shoot's machines are gone, and a copy has none.
var machineKeys = []string{
	"/registry/minions/",
	"/registry/csinodes/",
	"/registry/leases/kube-node-lease/",
	"/registry/volumeattachments/",
}

// keysOfOriginal are the keys through which a copy would reach the original's disks, or trust its credentials.
var keysOfOriginal = []string{
	"/registry/persistentvolumes/",
	"/registry/snapshot.storage.k8s.io/volumesnapshot",
	"/registry/groupsnapshot.storage.k8s.io/volumegroupsnapshotcontents/",
	"/registry/secrets/kube-system/bootstrap-token-",
	"/registry/configmaps/kube-system/extension-apiserver-authentication",
}

// FateOf returns what a restore from this origin does with a key of etcd.
func (o Origin) FateOf(key string) Fate {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
	switch {
	case o == Own:
		return Keep
	case slices.ContainsFunc(machineKeys, hasPrefix):
		return Drop
	case o == Predecessor, hasPrefix("/registry/snapshot.storage.k8s.io/volumesnapshotclasses/"):
		return Keep
	case slices.ContainsFunc(keysOfOriginal, hasPrefix):
		return Drop
	case hasPrefix("/registry/persistentvolumeclaims/"):
		return Unbind
	case hasPrefix("/registry/services/specs/"):
		return Unpublish
	}
	return Keep
}
