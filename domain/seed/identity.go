package seed

import (
	"errors"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// ConfirmAnnotation on a Seed names the cluster that is to replace its recorded one.
const ConfirmAnnotation = "confirmation.espalier.dev/cluster-identity"

// WrongCluster is the reason for not serving a Seed whose kubeconfig leads to another cluster than before.
// There, its Shoots' objects would all seem to be gone, and their deletion would leave everything behind.
const WrongCluster object.Reason = "WrongCluster"

// WrongClusterError says that a cluster is not the Seed's, and what to do.
type WrongClusterError struct {
	seed            Name
	recorded, found Cluster
}

func (e *WrongClusterError) Error() string {
	recorded, found := e.recorded.nameToTellFrom(e.found), e.found.nameToTellFrom(e.recorded)
	return fmt.Sprintf("its cluster is %q, but %q answers in its place; give the right kubeconfig in Secret "+
		"garden/seed-%s or, if the cluster was replaced on purpose, annotate the Seed with %s=%s",
		recorded, found, e.seed, ConfirmAnnotation, found)
}

// CheckCluster fails with a WrongClusterError unless the cluster is the Seed's, or has been confirmed as that.
func (s Seed) CheckCluster(found Cluster) error {
	if s.Status.Cluster.is(found) || s.adopts(found) {
		return nil
	}
	return &WrongClusterError{seed: s.Name(), recorded: s.Status.Cluster, found: found}
}

// adopts is true for a Seed's first cluster, and for a confirmed replacement.
func (s Seed) adopts(found Cluster) bool {
	recorded := s.Status.Cluster
	confirmed := s.ConfirmedCluster != "" && s.ConfirmedCluster == found.nameToTellFrom(recorded)
	return recorded.Identity == "" || confirmed
}

// clusterToRecord keeps the recorded identity unless the cluster is replaced, because extensions have been given it.
func (s Seed) clusterToRecord(found Cluster) Cluster {
	if !s.adopts(found) {
		found.Identity = s.Status.Cluster.Identity
	}
	return found
}

// is reports whether a recorded cluster is the one that has been found.
func (c Cluster) is(found Cluster) bool {
	if c.UID != "" && found.UID != "" && c.UID != found.UID {
		return false // A cluster that is built anew may well be given the old identity.
	}
	gainedConfigMap := c.Identity == string(found.UID)
	lostConfigMap := c.UID != "" && found.Identity == string(c.UID)
	return c.Identity == found.Identity || gainedConfigMap || lostConfigMap
}

// nameToTellFrom returns the cluster's identity, or its UID if the other cluster has the same identity.
func (c Cluster) nameToTellFrom(other Cluster) string {
	if c.Identity == other.Identity {
		return string(c.UID)
	}
	return c.Identity
}

// Refuse puts the cause for which a Seed cannot be served into its status, if that is a WrongClusterError.
// Any other cause is left to the Monitor, unless the status still blames the wrong cluster.
func Refuse(s Seed, cause error, now time.Time) Decision {
	if !s.Exists() {
		return object.Because[Change](object.Gone, "The Seed does not exist.")
	}
	if _, wrong := errors.AsType[*WrongClusterError](cause); wrong {
		return refuseWrongCluster(s, cause, now)
	}
	d := object.Because[Change](Unreachable, fmt.Sprintf("Seed %q gets no heartbeat: %v", s.Name(), cause))
	if s.isRefused() {
		ready, _ := s.Status.Ready.Become(GardenletReady.Is(object.Unknown, Silent, d.Verdict.Message), now)
		d.Changes = []Change{SetReady{Seed: s.Meta, Ready: ready}}
	}
	return d
}

func refuseWrongCluster(s Seed, cause error, now time.Time) Decision {
	d := object.Because[Change](WrongCluster, fmt.Sprintf("Seed %q is not served: %v", s.Name(), cause))
	ready, changed := s.Status.Ready.Become(GardenletReady.Is(object.False, WrongCluster, d.Verdict.Message), now)
	status := s.Status
	status.Ready, status.ObservedGeneration = ready, s.Generation
	if status != s.Status {
		d.Changes = []Change{SetStatus{Seed: s.Meta, Status: status}}
	}
	if changed {
		d.Events = []object.Event{object.Warning(object.Seed, s.Meta, WrongCluster, d.Verdict.Message)}
	}
	return d
}

func (s Seed) isRefused() bool { return s.Status.Ready.Reason == WrongCluster }
