package pods

import (
	"cmp"
	"context"
	"fmt"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/shoot"
)

func (h *host) observe(ctx context.Context, id shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	if id.Name == "" {
		return shoot.ControlPlane{}, nil
	}
	s, err := read(ctx, h.cached, string(id.Name))
	if err != nil || !s.belongsTo(id) {
		return shoot.ControlPlane{}, err
	}
	observed := s.describe()
	observed.EtcdMaintenanceFailure = h.etcdFailure(s.namespace)
	obstacle := h.obstacle(s)
	for _, c := range s.plane().Components() {
		w, err := h.workload(ctx, s, c)
		if err != nil {
			return shoot.ControlPlane{}, err
		}
		health := shoot.Readiness{Ready: w.isReady(s.record)}
		if !health.Ready {
			health.Problem = cmp.Or(obstacle, w.problem())
			observed.Failures[c.Name] = w.failures(s.record)
		}
		if c.StoresData && etcd.FoundNoData(health.Problem) {
			observed.Damage = fmt.Sprintf("the volume of %s is empty; restore it from a backup, or delete the Shoot",
				s.describeClaim())
			health.Problem = observed.Damage
		}
		observed.Components[c.Name] = health
		observed.Running = observed.Running || !w.hasStopped()
	}
	return observed, nil
}

// describe returns all that is known of the control plane without a look at its workloads.
func (s *state) describe() shoot.ControlPlane {
	observed := shoot.ControlPlane{
		Exists:            true,
		Running:           !s.record.Hibernated,
		KubernetesVersion: s.record.KubernetesVersion,
		Components:        map[shoot.Component]shoot.Readiness{},
		Access:            s.plane().Access(s.secret.Data),
		Expiry:            components.Expiry(s.secret.Data),
		Failures:          map[shoot.Component]int{},
		LastServed:        s.served().SettingsFor(s.record.KubernetesVersion),
	}
	if err := s.checkData(); err != nil && !s.record.Removing {
		observed.Damage = err.Error()
	}
	// Users need the Service's outer address, not the one at which the components reach it.
	observed.Access.URL = ""
	if host, port := s.address(); host != "" {
		observed.Access.URL = "https://" + hostPort(host, port)
	}
	return observed
}

// obstacle returns what keeps all of the components from being applied, if anything does.
func (h *host) obstacle(s *state) string {
	if failure, ok := h.failures.Load(s.namespace); ok {
		return failure.(string)
	}
	if host, _ := s.address(); host == "" {
		return fmt.Sprintf("Service %s/%s has no address yet", s.namespace, components.APIService)
	}
	return ""
}
