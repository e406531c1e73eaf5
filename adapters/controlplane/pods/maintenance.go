package pods

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/shoot"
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
	if s.claim.Annotations[servedAnnotation] == "" {
		return again, nil // No API server has used this etcd yet.
	}
	if h.etcdBackoff.IsInBackOffSinceUpdate(namespace, time.Now()) {
		return again, nil
	}
	component, err := s.plane().Lookup(shoot.Etcd)
	if err != nil {
		return kit.Result{}, err
	}
	w, err := h.workload(ctx, s, component)
	if err != nil || !w.rolledOut {
		return again, err
	}
	for _, pod := range w.pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		freed, err := h.maintainMember(ctx, s, pod, component.Pod.Port)
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			h.log.Error("Could not maintain etcd", "controlPlane", namespace, "error", err)
			h.etcdFailures.Store(namespace, err.Error())
			if !errors.Is(err, etcd.ErrFull) { // Users who make room should not have to wait.
				h.etcdBackoff.Next(namespace, time.Now())
			}
			return again, nil
		}
		if freed > 0 {
			h.log.Info("Defragmented etcd", "controlPlane", namespace, "freedBytes", freed)
		}
	}
	h.forgetEtcdFailure(namespace)
	return again, nil
}

func (h *host) forgetEtcdFailure(namespace string) {
	h.etcdFailures.Delete(namespace)
	h.etcdBackoff.Reset(namespace)
}

// etcdFailure returns why the last maintenance of the etcd in a namespace has failed, if it has.
func (h *host) etcdFailure(namespace string) string {
	if failure, ok := h.etcdFailures.Load(namespace); ok {
		return failure.(string)
	}
	return ""
}

func (h *host) maintainMember(ctx context.Context, s *state, pod corev1.Pod, port int) (freed int64, err error) {
	member, err := s.plane().EtcdMember(s.secret.Data)
	if err != nil {
		return 0, err
	}
	err = withForwardedPort(ctx, h.cluster, pod, port, func(ctx context.Context, address string) (err error) {
		member.URL = "https://" + address // etcd's certificate names the loopback address too.
		freed, err = member.Maintain(ctx)
		return err
	})
	return freed, err
}
