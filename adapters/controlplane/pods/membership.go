package pods

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/quorum"
)

// No event says that etcd's list of members has changed, or that a learner has caught up.
const (
	recheckAfterStep    = 100 * time.Millisecond
	recheckWhileWaiting = 2 * time.Second
)

// changeMembership takes one step towards three voting members for the etcd in a namespace. It has its own
// controller, so that an etcd which does not answer holds up no change to a control plane.
func (h *host) changeMembership(ctx context.Context, namespace string) (kit.Result, error) {
	s, err := read(ctx, h.cached, namespace)
	if err != nil {
		return kit.Result{}, err
	}
	again, err := h.stepMembership(ctx, s)
	if etcd.IsTooEarly(err) {
		again, err = recheckWhileWaiting, nil
	}
	if h.membershipFailures.note(namespace, err) && s.exists() {
		h.subscribers.Notify(s.record.Owner.Key())
	}
	return kit.Result{Again: again}, err
}

func (h *host) stepMembership(ctx context.Context, s *state) (again time.Duration, err error) {
	if !s.isReplicated() || s.record.Hibernated || !s.hasData() {
		return 0, nil
	}
	c := components.DataStore()
	all, err := h.observeMembers(ctx, s, c)
	if err != nil || all.facts.IsSettled() || !all.isReady(s) || len(all.serving()) == 0 {
		return 0, err
	}
	through := all.workloads[all.serving()[0]]
	if !s.hasQuorumOfThree() && all.facts[0].Outdated {
		return 0, nil // The first member does not listen for peers yet, or is about to restart.
	}
	check := func(ctx context.Context, m etcd.Member) error { return m.Check(ctx) }
	err = h.withMember(ctx, s, through, func(ctx context.Context, m etcd.Member) error {
		return m.WithCluster(ctx, func(ctx context.Context, cluster *etcd.Cluster) error {
			peers := s.plane().EtcdPeers()
			if err := cluster.AddressFirst(ctx, peers[0]); err != nil {
				return err
			}
			for i, peer := range peers {
				all.facts[i].Role = cluster.LiveRole(ctx, peer, func(ctx context.Context) error {
					return h.withMember(ctx, s, all.workloads[i], check)
				})
			}
			again = recheckWhileWaiting
			step := all.facts.Next()
			if step.Action == "" {
				return nil
			}
			again = recheckAfterStep
			return h.applyStep(ctx, s, replica{c, member(step.Member)}, step.Action, cluster)
		})
	})
	return again, err
}

func (h *host) applyStep(ctx context.Context, s *state, r replica, action quorum.Action, cluster *etcd.Cluster) error {
	if action == quorum.Remove || action == quorum.Discard {
		if err := h.confirmVolumes(ctx, s); err != nil {
			return err
		}
	}
	peer, claim := s.plane().EtcdPeers()[r.member], &s.claims[r.member]
	var err error
	switch action {
	case quorum.Remove:
		err = cluster.Remove(ctx, peer)
	case quorum.Discard:
		err = h.deleteAsSeen(ctx, claim)
	case quorum.Undeploy:
		err = h.deleteIfPresent(ctx, r.blankWorkload(s.namespace))
	case quorum.Invite:
		err = cluster.Invite(ctx, peer)
	case quorum.CreateVolume:
		claim = s.newClaim(r.member, h.options)
		claim.Annotations = s.dataAnnotations()
		claim.Annotations[joiningAnnotation] = "true"
		err = h.cached.Create(ctx, claim)
	case quorum.Promote:
		err = cluster.Promote(ctx, peer)
	case quorum.Admit:
		delete(claim.Annotations, joiningAnnotation)
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, quorumAnnotation, "true")
		err = h.cached.Update(ctx, claim)
	}
	if err != nil {
		return fmt.Errorf("step %s for member %s: %w", action, peer.Name, err)
	}
	h.log.Info("Changing etcd's members", "controlPlane", s.namespace, "member", peer.Name, "step", action)
	return nil
}

// confirmVolumes fails if the cache has shown any claim otherwise than it is now.
func (h *host) confirmVolumes(ctx context.Context, s *state) error {
	confirmed, err := read(ctx, h.live, s.namespace)
	if err != nil {
		return err
	}
	for m := range s.claims {
		if confirmed.claims[m].ResourceVersion != s.claims[m].ResourceVersion {
			return errChanged
		}
	}
	return nil
}

// deleteAsSeen deletes nothing if the object has changed since it was read.
func (h *host) deleteAsSeen(ctx context.Context, o client.Object) error {
	exactly := client.Preconditions{UID: new(o.GetUID()), ResourceVersion: new(o.GetResourceVersion())}
	return client.IgnoreNotFound(h.cached.Delete(ctx, o, exactly, client.DisableReadYourWritesConsistency))
}

// withMember calls use with a way to the etcd of a workload.
func (h *host) withMember(
	ctx context.Context, s *state, w workload, use func(context.Context, etcd.Member) error,
) error {
	if len(w.pods) == 0 {
		return errChanged
	}
	m, err := s.plane().EtcdMember(s.secret.Data)
	if err != nil {
		return err
	}
	forwarded := func(ctx context.Context, address string) error {
		m.URL = "https://" + address // etcd's certificate names the loopback address too.
		return use(ctx, m)
	}
	return withForwardedPort(ctx, h.cluster, w.pods[0], forwarded)
}
