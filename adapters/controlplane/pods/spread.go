package pods

import (
	"context"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/domain/shoot"
)

// spread keeps the replicas of a highly available component apart.
func (s *state) spread(c components.Component, pod *corev1.PodSpec) {
	if s.plane().ReplicasOf(c) == 1 {
		return
	}
	acrossZones := s.record.Tolerance == shoot.ZoneFailure
	if c.StoresData { // Two members in one place would lose the quorum together, so the rule is strict.
		apart := []corev1.PodAffinityTerm{{LabelSelector: selectorOf(c), TopologyKey: corev1.LabelHostname}}
		if acrossZones {
			apart = append(apart, corev1.PodAffinityTerm{LabelSelector: selectorOf(c), TopologyKey: corev1.LabelTopologyZone})
		}
		pod.Affinity = &corev1.Affinity{
			PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: apart},
		}
		return
	}
	over := func(places string, otherwise corev1.UnsatisfiableConstraintAction) {
		pod.TopologySpreadConstraints = append(pod.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey:       places,
			MaxSkew:           1,
			WhenUnsatisfiable: otherwise,
			LabelSelector:     selectorOf(c),
			// Neither the pods that a rollout replaces count, nor the nodes that have failed or are being drained.
			MatchLabelKeys:   []string{appsv1.DefaultDeploymentUniqueLabelKey},
			NodeTaintsPolicy: new(corev1.NodeInclusionPolicyHonor),
		})
	}
	over(corev1.LabelHostname, corev1.DoNotSchedule)
	if acrossZones { // A strict constraint would leave no node at all on a Seed whose nodes name no zone.
		over(corev1.LabelTopologyZone, corev1.ScheduleAnyway)
	}
}

// strategyOf replaces one pod at a time, and starts the new one first, unless two might then work at once.
func (s *state) strategyOf(c components.Component, present workload) appsv1.DeploymentStrategy {
	replicated := s.plane().ReplicasOf(c) > 1
	switch {
	case c.Singleton && (!replicated || present.runsUnelected()):
		return appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType}
	case !replicated:
		return appsv1.DeploymentStrategy{}
	}
	oneMore, noneLess := intstr.FromInt(1), intstr.FromInt(0)
	return appsv1.DeploymentStrategy{
		Type:          appsv1.RollingUpdateDeploymentStrategyType,
		RollingUpdate: &appsv1.RollingUpdateDeployment{MaxSurge: &oneMore, MaxUnavailable: &noneLess},
	}
}

// runsUnelected reports whether the workload has, or may still make, a pod that works without being the leader.
func (w workload) runsUnelected() bool {
	isUnelected := func(c corev1.Container) bool { return slices.Contains(c.Args, components.Unelected) }
	containers := slices.Clone(w.template.Spec.Containers)
	for _, pod := range w.pods {
		containers = append(containers, pod.Spec.Containers...)
	}
	return slices.ContainsFunc(containers, isUnelected)
}

// budgets let a drain take one replica of each component at a time.
func (s *state) budgets() (budgets []*policyv1.PodDisruptionBudget) {
	for _, c := range s.plane().Components() {
		replicas := s.plane().ReplicasOf(c)
		if replicas == 1 {
			continue
		}
		budgets = append(budgets, &policyv1.PodDisruptionBudget{
			ObjectMeta: s.meta(c.Pod.Name, c.Name),
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector:                   selectorOf(c),
				MinAvailable:               new(intstr.FromInt32(replicas - 1)),
				UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
			},
		})
	}
	return budgets
}

// applyBudgets reads them live. A watch would need a right that Seeds without high availability can do without.
func (h *host) applyBudgets(ctx context.Context, s *state) error {
	for _, budget := range s.budgets() {
		if err := apply(ctx, h.live, budget); err != nil {
			return err
		}
	}
	return nil
}
