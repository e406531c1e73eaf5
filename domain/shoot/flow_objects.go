package shoot

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
)

// orders are all extension objects that a Shoot wants. Each row of a flow selects its own from them.
type orders []Order

func (all orders) ofKind(kind extension.Kind) []Order {
	return slices.DeleteFunc(slices.Clone(all), func(o Order) bool { return o.Kind != kind })
}

func (all orders) atMoment(moment extension.Moment) []Order {
	return slices.DeleteFunc(slices.Clone(all), func(o Order) bool { return o.Moment != moment })
}

// unwanted selects the objects of the given kinds that no order asks for.
func unwanted(wanted orders, kinds ...extension.Kind) func(ExtensionObject) bool {
	return func(o ExtensionObject) bool {
		asksForIt := func(order Order) bool { return order.Kind == o.Kind && order.Name == o.Key.Name }
		return slices.Contains(kinds, o.Kind) && !slices.ContainsFunc(wanted, asksForIt)
	}
}

// every selects all objects of the given kinds.
func every(kinds ...extension.Kind) func(ExtensionObject) bool {
	return func(o ExtensionObject) bool { return slices.Contains(kinds, o.Kind) }
}

// extensionsDeletedBeforeAPIServer selects the Extensions whose registration asks for no later deletion.
func extensionsDeletedBeforeAPIServer(c extension.Catalog) func(ExtensionObject) bool {
	return func(o ExtensionObject) bool {
		moment := cmp.Or(c.Traits(o.Resource).Delete, extension.BeforeAPIServer)
		return o.Kind == extension.Extension && moment == extension.BeforeAPIServer
	}
}

func isExternalRecord(o ExtensionObject) bool {
	return o.Kind == extension.DNSRecord && strings.HasSuffix(o.Key.Name, "-"+string(External))
}

// NeedsAPIServer reports whether a deletion has objects whose extensions may have to reach the cluster.
func (f Facts) NeedsAPIServer() bool {
	worksInCluster := every(
		extension.Network,
		extension.ContainerRuntime,
		extension.Worker,
		extension.OperatingSystemConfig,
		extension.ControlPlane,
	)
	return slices.ContainsFunc(f.Objects, worksInCluster) ||
		slices.ContainsFunc(f.Objects, extensionsDeletedBeforeAPIServer(f.Catalog))
}

// An extension that is being installed has this long before the attempt fails.
const installationTimeout = time.Minute

// CheckExtensions is the outcome of the step AwaitExtensions.
func (f Facts) CheckExtensions() Outcome {
	if err := f.Shoot.checkDomain(f.Seed.DNS); err != nil {
		return Outcome{Err: err}
	}
	var reasons []string
	for _, need := range f.UnreadyNeeds() {
		reasons = append(reasons, strings.TrimSuffix(f.Unready(need), "."))
	}
	return Outcome{WaitingFor: strings.Join(reasons, "; "), Timeout: installationTimeout}
}

// UnreadyNeeds returns the kinds and types that the Shoot needs and that no ready extension serves.
func (f Facts) UnreadyNeeds() []extension.Resource {
	return f.needs(func(r extension.Resource) bool { return f.Unready(r) != "" })
}
