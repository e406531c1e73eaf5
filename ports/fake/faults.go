package fake

import (
	"errors"
	"maps"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Lag freezes cached facts as they are now, until catchUp is called.
func (g *Garden) Lag() (catchUp func()) {
	defer g.lock()()
	g.frozen = new(g.live.clone())
	return func() {
		defer g.lock()()
		g.frozen = nil
	}
}

// The kinds that CatchUp takes besides those of package object.
const (
	allRBAC             object.Kind = "ClusterRole"
	allExtensionObjects object.Kind = "Extension"
	managedResource     object.Kind = "ManagedResource"
)

// CatchUp brings the cached facts of one kind up to date, while the others go on lagging. Besides the kinds of
// package object it takes "ManagedResource", "ClusterRole" for all RBAC, and "Extension" for all extension objects.
func (g *Garden) CatchUp(kind object.Kind) {
	defer g.lock()()
	cached, live := g.frozen, g.live
	if cached == nil {
		return
	}
	copyKind(cached.referrers, live.referrers, kind)
	switch kind {
	case allRBAC:
		cached.roles, cached.grants = copyOf(live.roles), copyOf(live.grants)
	case allExtensionObjects:
		cached.extensions = copyOf(live.extensions)
	case managedResource:
		cached.managed = copyOf(live.managed)
	case object.Project:
		cached.projects = copyOf(live.projects)
	case object.Namespace:
		cached.namespaces = copyOf(live.namespaces)
	case object.ResourceQuota:
		cached.quotas = copyOf(live.quotas)
	case object.BackupEntry:
		cached.backups = copyOf(live.backups)
	case object.Shoot:
		cached.shoots, cached.expiries = copyOf(live.shoots), copyOf(live.expiries)
	case object.Quota:
		cached.lifetimes = copyOf(live.lifetimes)
		copyKind(cached.targets, live.targets, kind)
	case object.Seed:
		cached.seeds = copyOf(live.seeds)
	case object.ControllerRegistration:
		cached.registrations = copyOf(live.registrations)
	case object.ControllerDeployment:
		cached.deployments = copyOf(live.deployments)
	case object.ControllerInstallation:
		cached.installations = copyOf(live.installations)
	default: // Bindings and their targets are stored by reference, whatever their kind.
		copyKind(cached.bindings, live.bindings, kind)
		copyKind(cached.targets, live.targets, kind)
	}
}

func copyKind[T any](to, from map[object.Ref]T, kind object.Kind) {
	maps.DeleteFunc(to, func(ref object.Ref, _ T) bool { return ref.Kind == kind })
	for ref, value := range from {
		if ref.Kind == kind {
			to[ref] = value
		}
	}
}

// ErrAnswerLost is for FailWrites: the write succeeds, and reports failure.
var ErrAnswerLost = errors.New("the answer was lost")

// FailWrites gives the next writes these results, in order. A nil lets one through.
func (g *Garden) FailWrites(results ...error) {
	defer g.lock()()
	g.failures = results
}

// view returns the state that a read of the given freshness sees.
func (g *Garden) view(fresh ports.Freshness) state {
	if fresh == ports.Cached && g.frozen != nil {
		return *g.frozen
	}
	return g.live
}

// write applies one change through a port.
func (g *Garden) write(apply func() error) error {
	defer g.lock()()
	var injected error
	if len(g.failures) > 0 {
		injected, g.failures = g.failures[0], g.failures[1:]
	}
	if injected != nil && !errors.Is(injected, ErrAnswerLost) {
		return injected
	}
	if err := apply(); err != nil {
		return err
	}
	g.writes++
	return injected
}
