package pods

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/shoot"
)

// etcdMaintenanceInterval is longer than the process host's, because each pass opens a connection through the Seed.
const etcdMaintenanceInterval = time.Minute

// maintainEtcd makes one pass over the etcd in a namespace. It has its own controller, so that a long
// defragmentation holds up no change to a control plane.
func (h *host) maintainEtcd(ctx context.Context, namespace string) (kit.Result, error) {
	s, err := read(ctx, h.cached, namespace)
	if err != nil || !s.exists() || s.record.Hibernated {
		return kit.Result{}, err
	}
	again := kit.Result{Again: etcdMaintenanceInterval}
	if s.claim.Annotations[servedAnnotation] == "" {
		return again, nil // etcd holds nothing yet, and is about to be restarted with other flags.
	}
	etcd, err := components.Lookup(shoot.Etcd)
	if err != nil {
		return kit.Result{}, err
	}
	w, err := h.workload(ctx, s, etcd)
	if err != nil || !w.rolledOut {
		return again, err
	}
	for _, pod := range w.pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		// A failure waits for the next pass, because a quick retry would add to the load of an etcd in trouble.
		freed, err := h.maintainMember(ctx, s, pod, etcd.Pod.Port)
		if err != nil && !errors.Is(ctx.Err(), context.Canceled) {
			h.log.Error("Could not tend etcd", "controlPlane", namespace, "error", err)
		}
		if freed > 0 {
			h.log.Info("Defragmented etcd", "controlPlane", namespace, "freedBytes", freed)
		}
	}
	return again, nil
}

func (h *host) maintainMember(ctx context.Context, s *state, pod corev1.Pod, port int) (freed int64, err error) {
	member, err := s.plane().EtcdMember(s.secret.Data)
	if err != nil {
		return 0, err
	}
	ctx, stopForwarding := context.WithCancel(ctx)
	defer stopForwarding()
	address, err := forwardPort(ctx, h.cluster, pod, port)
	if err != nil {
		return 0, fmt.Errorf("forwarding a port to pod %s: %w", pod.Name, err)
	}
	member.URL = "https://" + address // etcd's certificate names the loopback address too.
	return member.Maintain(ctx)
}
