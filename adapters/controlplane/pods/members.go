package pods

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/quorum"
)

// member is one of etcd's, counted from 0. Each has a StatefulSet of its own, because the claim templates of a shared
// one would replace a lost volume with an empty one. The names are a stored format.
type member int

func (m member) name() string      { return fmt.Sprint("etcd-main-", int(m)) }
func (m member) claimName() string { return "main-etcd-" + m.name() }

// workloadName keeps the name that the first member's StatefulSet has without high availability.
func (m member) workloadName() string {
	if m == 0 {
		return "etcd-main"
	}
	return m.name()
}

func (m member) peerService() string { return m.name() + "-peer" }

func (m member) podName() string { return m.workloadName() + "-0" }

// members returns those that the control plane is to have.
func (s *state) members() []member {
	if !s.isReplicated() {
		return []member{0}
	}
	return []member{0, 1, 2}
}

func (s *state) volumeOf(m member) quorum.Volume {
	switch claim := s.claims[m]; {
	case claim.UID == "":
		return quorum.NoVolume
	case claim.DeletionTimestamp != nil:
		return quorum.Leaving
	case claim.Status.Phase == corev1.ClaimLost:
		return quorum.Lost
	case claim.Annotations[joiningAnnotation] != "":
		return quorum.Joining
	}
	return quorum.Holding
}

// hasQuorumOfThree reports whether a second member has ever voted. From then on, no member can serve alone.
func (s *state) hasQuorumOfThree() bool { return s.dataAnnotation(quorumAnnotation) != "" }

// etcdMembers are a control plane's as observed.
type etcdMembers struct {
	facts     quorum.Members
	workloads [quorum.Size]workload
}

func (h *host) observeMembers(ctx context.Context, s *state, c components.Component) (all etcdMembers, err error) {
	image, err := s.record.imageOf(c.Name, h.options.Images)
	if err != nil {
		return all, err
	}
	for _, m := range s.members() {
		w, err := h.workload(ctx, s, replica{c, m})
		if err != nil {
			return all, err
		}
		wanted := s.workloadOf(replica{c, m}, image)
		all.workloads[m] = w
		all.facts[m] = quorum.Member{
			Volume:   s.volumeOf(m),
			Deployed: w.exists(),
			Outdated: w.object.GetAnnotations()[templateAnnotation] != wanted.GetAnnotations()[templateAnnotation],
			Ready:    w.rolledOut,
			Crashing: w.isCrashingSince(time.Now().Add(-quorum.CrashingAfter)),
		}
		if s.hasQuorumOfThree() && all.facts[m].Volume == quorum.Holding && w.foundNoData() {
			all.facts[m].Volume = quorum.Lost
		}
	}
	return all, nil
}

// serving returns the members that vote and answer. One may do so while its volume is still marked as joining.
func (all etcdMembers) serving() (members []member) {
	for i, m := range all.facts {
		if m.Ready && (m.Volume == quorum.Holding || m.Volume == quorum.Joining) {
			members = append(members, member(i))
		}
	}
	return members
}

func (all etcdMembers) isReady(s *state) bool {
	if s.hasQuorumOfThree() {
		return len(all.serving()) > quorum.Size/2
	}
	return all.workloads[0].isReady(s.record)
}

// problem describes the first member that does not serve as the record says, if there is one.
func (all etcdMembers) problem(s *state) string {
	members := s.members()
	isDown := func(m member) bool { return all.facts[m].Volume != quorum.Holding || !all.facts[m].Ready }
	if i := slices.IndexFunc(members, isDown); i >= 0 {
		if problem := all.workloads[i].problem(); problem != "" && !etcd.FoundNoData(problem) {
			return problem
		}
		return all.describe(s, member(i))
	}
	if i := slices.IndexFunc(members, func(m member) bool { return !all.workloads[m].isReady(s.record) }); i >= 0 {
		return fmt.Sprintf("member %s waits for its turn to restart", member(i).name())
	}
	return ""
}

func (all etcdMembers) describe(s *state, m member) string {
	switch volume := all.facts[m].Volume; {
	case volume == quorum.Holding:
		return fmt.Sprintf("member %s is not ready", m.name())
	case volume == quorum.Joining, !s.hasQuorumOfThree():
		return fmt.Sprintf("member %s is joining", m.name())
	}
	return fmt.Sprintf("member %s has lost its volume, and is being replaced", m.name())
}

// foundNoData ignores the last exit of a member that runs, because one that is joining may have said the same.
func (w workload) foundNoData() bool {
	runs := func(c corev1.ContainerStatus) bool { return c.State.Running != nil }
	return etcd.FoundNoData(w.problem()) && !slices.ContainsFunc(w.newestPod().Status.ContainerStatuses, runs)
}

// checkContent fails if members have started on volumes without content, and too few others are left.
func (all etcdMembers) checkContent(s *state) error {
	var emptied []string
	for _, m := range s.members() {
		if all.workloads[m].foundNoData() {
			emptied = append(emptied, m.claimName())
		}
	}
	switch {
	case !s.hasQuorumOfThree() && all.workloads[0].foundNoData():
		return fmt.Errorf("the volume of %s is empty; restore it from a backup, or delete the Shoot", s.describeClaim(0))
	case s.hasQuorumOfThree() && len(emptied) > 0 && all.facts.Holders() <= quorum.Size/2:
		return s.errTooFewVolumes(emptied...)
	}
	return nil
}

// deployMembers applies the workloads of those members whose turn it is.
func (h *host) deployMembers(ctx context.Context, s *state, c components.Component) (ready bool, err error) {
	before, err := h.observeMembers(ctx, s, c)
	if err != nil {
		return false, err
	}
	for _, m := range before.facts.ToDeploy() {
		if err := h.applyWorkload(ctx, s, replica{c, member(m)}); err != nil {
			return false, err
		}
	}
	after, err := h.observeMembers(ctx, s, c)
	return err == nil && after.isReady(s), err
}
