package pods

import (
	"cmp"
	"context"
	"fmt"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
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
	observed.EtcdMaintenanceFailure = h.etcdFailures.of(s.namespace)
	for _, c := range s.plane().Components() {
		observeComponent := h.observeDeployment
		if c.StoresData {
			observeComponent = h.observeEtcd
		}
		if err := observeComponent(ctx, s, c, &observed); err != nil {
			return shoot.ControlPlane{}, err
		}
	}
	return observed, nil
}

func (h *host) observeDeployment(
	ctx context.Context, s *state, c components.Component, observed *shoot.ControlPlane,
) error {
	w, err := h.workload(ctx, s, replica{Component: c})
	if err != nil {
		return err
	}
	health := shoot.Readiness{Ready: w.isReady(s.record)}
	switch {
	case !health.Ready:
		health.Problem = cmp.Or(h.obstacle(s), w.problem())
		observed.Failures[c.Name] = w.failures(s.record)
	case !w.rolledOut:
		health.Degraded = cmp.Or(w.problem(), "a pod is not ready")
	}
	observed.Components[c.Name] = health
	observed.Running = observed.Running || !w.hasStopped()
	observed.Quiesced = observed.Quiesced && w.hasStopped()
	return nil
}

func (h *host) observeEtcd(ctx context.Context, s *state, c components.Component, observed *shoot.ControlPlane) error {
	all, err := h.observeMembers(ctx, s, c)
	if err != nil {
		return err
	}
	health := shoot.Readiness{Ready: all.isReady(s)}
	damage := all.checkContent(s)
	switch problem := all.problem(s); {
	case health.Ready && problem != "":
		health.Degraded = cmp.Or(h.obstacle(s), h.membershipFailures.of(s.namespace), problem)
	case health.Ready:
	case damage != nil:
		observed.Damage = damage.Error()
		health.Problem = observed.Damage
	case s.hasQuorumOfThree():
		health.Problem = cmp.Or(h.obstacle(s), problem)
	default:
		health.Problem = cmp.Or(h.obstacle(s), all.workloads[0].problem())
	}
	observed.Components[c.Name] = health
	for _, m := range s.members() {
		w := all.workloads[m]
		observed.Running = observed.Running || !w.hasStopped()
		if !health.Ready {
			observed.Failures[c.Name] = max(observed.Failures[c.Name], w.failures(s.record))
		}
	}
	return nil
}

// describe returns all that is known of the control plane without a look at its workloads.
func (s *state) describe() shoot.ControlPlane {
	observed := shoot.ControlPlane{
		Exists:            true,
		CanReplicate:      true,
		Running:           s.record.RunsEtcd(),
		Quiesced:          s.record.KeepEtcd,
		HalfRestored:      s.record.Replacing,
		Seed:              s.record.Seed,
		Copy:              s.record.Copy,
		KubernetesVersion: s.record.KubernetesVersion,
		Components:        map[shoot.Component]shoot.Readiness{},
		Access:            s.plane().Access(s.secret.Data),
		Expiry:            components.Expiry(s.secret.Data),
		Failures:          map[shoot.Component]int{},
		HasServed:         s.servedAs() != "",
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
	if failure := h.failures.of(s.namespace); failure != "" {
		return failure
	}
	if host, _ := s.address(); host == "" {
		return fmt.Sprintf("Service %s/%s has no address yet", s.namespace, components.APIService)
	}
	return ""
}
