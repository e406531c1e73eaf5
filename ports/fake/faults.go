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

// CatchUp brings the cached facts of one kind up to date, while the others go on lagging.
// "ClusterRole" stands for all RBAC, and "Extension" for all extension objects.
func (g *Garden) CatchUp(kind object.Kind) {
	defer g.lock()()
	switch old, now := g.frozen, g.live; {
	case old == nil:
	case kind == "ClusterRole":
		old.roles, old.grants = copyOf(now.roles), copyOf(now.grants)
	case kind == "Extension":
		old.extensions = copyOf(now.extensions)
	case kind == "ManagedResource":
		old.managed = copyOf(now.managed)
	default:
		old.catchUp(now, kind)
	}
}

func (s *state) catchUp(now state, kind object.Kind) {
	switch kind {
	case object.Project:
		s.projects = copyOf(now.projects)
	case object.Namespace:
		s.namespaces = copyOf(now.namespaces)
	case object.ResourceQuota:
		s.quotas = copyOf(now.quotas)
	case object.BackupEntry:
		s.backups = copyOf(now.backups)
	case object.Shoot:
		s.shoots = copyOf(now.shoots)
	case object.Seed:
		s.seeds = copyOf(now.seeds)
	case object.ControllerRegistration:
		s.registrations = copyOf(now.registrations)
	case object.ControllerDeployment:
		s.deployments = copyOf(now.deployments)
	case object.ControllerInstallation:
		s.installations = copyOf(now.installations)
	default:
		copyKind(s.bindings, now.bindings, kind)
		copyKind(s.targets, now.targets, kind)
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
