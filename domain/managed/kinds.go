package managed

import "slices"

// Gardener's Seeds always serve some API groups, so extensions use them without asking. Espalier runs none of the
// operators behind them. An object of one of these groups is skipped where its kind is not served, because
// extensions work without it.
var optionalGroups = []string{
	"autoscaling.k8s.io",
	"fluentbit.fluent.io",
	"monitoring.coreos.com",
	"opentelemetry.io",
	"operator.victoriametrics.com",
	"perses.dev",
}

// StandIn is a kind that an extension's program watches, and cannot start without. Where the Seed does not serve
// it, Espalier adds a CRD that stores such objects. Nothing acts on them.
type StandIn struct {
	Group, Version, Kind, Plural string
}

var standIns = []StandIn{
	{"autoscaling.k8s.io", "v1", "VerticalPodAutoscaler", "verticalpodautoscalers"},
	{"druid.gardener.cloud", "v1alpha1", "Etcd", "etcds"},
	{"machine.sapcloud.io", "v1alpha1", "Machine", "machines"},
	{"machine.sapcloud.io", "v1alpha1", "MachineClass", "machineclasses"},
	{"machine.sapcloud.io", "v1alpha1", "MachineDeployment", "machinedeployments"},
	{"machine.sapcloud.io", "v1alpha1", "MachineSet", "machinesets"},
}

// StandInsFor returns those that an extension may need, given the API groups for which its chart grants it rights.
// A provider, which is what manages machines, gets them all: its webhooks name kinds that it needs no right for.
func StandInsFor(granted []string) []StandIn {
	isProvider := slices.Contains(granted, "machine.sapcloud.io")
	isUnneeded := func(s StandIn) bool { return !isProvider && !slices.Contains(granted, s.Group) }
	return slices.DeleteFunc(slices.Clone(standIns), isUnneeded)
}
