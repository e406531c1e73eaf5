package pods

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

const (
	// etcdMaintenanceInterval is longer than the process host's, because each pass opens a connection through the Seed.
	etcdMaintenanceInterval = time.Minute
	// After each failure in a row, the pause doubles up to this. The kubelet restarts an etcd whose defragmentation
	// outlasts its liveness probe, and trying again at once would keep that etcd down.
	maxEtcdMaintenancePause = time.Hour
)

// maintainEtcd makes one pass over the etcd in a namespace. It has its own controller, so that a long
// defragmentation holds up no change to a control plane.
func (h *host) maintainEtcd(ctx context.Context, namespace string) (kit.Result, error) {
	s, err := read(ctx, h.cached, namespace)
	if err != nil {
		return kit.Result{}, err
	}
	if !s.exists() || s.record.Hibernated {
		h.forgetEtcdFailure(namespace)
		return kit.Result{}, nil // The watch on the record brings the next pass.
	}
	again := kit.Result{Again: etcdMaintenanceInterval}
	if s.dataAnnotation(servedAnnotation) == "" {
		return again, nil // No API server has used this etcd yet.
	}
	if h.etcdBackoff.IsInBackOffSinceUpdate(namespace, time.Now()) {
		return again, nil
	}
	all, err := h.observeMembers(ctx, s, components.DataStore())
	if err != nil || len(all.serving()) == 0 {
		return again, err
	}
	err = h.maintainMembers(ctx, s, all)
	switch {
	case err == nil:
		h.forgetEtcdFailure(namespace)
	case !errors.Is(ctx.Err(), context.Canceled):
		h.log.Error("Could not maintain etcd", "controlPlane", namespace, "error", err)
		h.etcdFailures.note(namespace, err)
		if !errors.Is(err, etcd.ErrFull) { // Users who make room should not have to wait.
			h.etcdBackoff.Next(namespace, time.Now())
		}
	}
	return again, nil
}

// maintainMembers maintains one member at a time, because a defragmentation blocks that member.
func (h *host) maintainMembers(ctx context.Context, s *state, all etcdMembers) error {
	maintain := func(ctx context.Context, m etcd.Member) error {
		freed, err := m.Maintain(ctx)
		if freed > 0 {
			h.log.Info("Defragmented etcd", "controlPlane", s.namespace, "freedBytes", freed)
		}
		return err
	}
	for _, m := range all.serving() {
		if err := h.withMember(ctx, s, all.workloads[m], maintain); err != nil {
			return err
		}
	}
	return nil
}

func (h *host) forgetEtcdFailure(namespace string) {
	h.etcdFailures.note(namespace, nil)
	h.etcdBackoff.Reset(namespace)
}
