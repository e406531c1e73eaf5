package fake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const sshKeyPair = "ssh-keypair"

// shared is a Secret or ConfigMap in a Shoot's namespace on the Seed.
type shared struct {
	object.Meta
	isReference bool
	// from is its original, if it has one. The original's generation stands in for the data.
	from       object.Ref
	generation int64
}

// SetReferences sets the spec.resources of a Shoot that exists. PutTarget creates what they refer to.
func (g *Garden) SetReferences(key object.Key, references ...sharing.Reference) {
	defer g.lock()()
	s := g.live.shoots[key]
	if !s.Exists() {
		return
	}
	s.Meta = g.touch(s.Meta)
	holder := object.Ref{Kind: object.Shoot, Key: key}
	referring := g.live.referrer(holder)
	edit := shoot.Edit{Before: s.Shoot, After: s.Shoot, SpecChanged: !slices.Equal(references, referring.resources)}
	if edit.RaisesGeneration() {
		s.Generation++
	}
	g.live.shoots[key] = s
	referring.resources = references
	g.live.referrers[holder] = referring
}

// Copies returns the Secrets and ConfigMaps that have been shared in a Shoot's namespace, each with its original.
func (s *Site) Copies(id shoot.TechnicalID) map[object.Ref]object.Ref {
	defer s.garden.lock()()
	found := map[object.Ref]object.Ref{}
	for ref, stored := range s.shared {
		if ref.Key.Namespace == string(id) {
			found[ref] = stored.from
		}
	}
	return found
}

// SharedAccess returns the access for which a Shoot's namespace has kubeconfigs.
func (s *Site) SharedAccess(id shoot.TechnicalID) shoot.Access {
	defer s.garden.lock()()
	return s.access[id]
}

// Described returns the Shoot as its Cluster object has it.
func (s *Site) Described(id shoot.TechnicalID) shoot.Shoot {
	defer s.garden.lock()()
	return s.described[id]
}

func (s shootObjects) ShareSecrets(ctx context.Context, of shoot.Shoot, orders []shoot.Order) error {
	facts, err := s.SharingFacts(ctx, of)
	if err != nil {
		return err
	}
	return sharing.Decide(of, orders, facts).CarryOut(ctx, s.Share)
}

func (s shootObjects) SharingFacts(_ context.Context, of shoot.Shoot) (sharing.Facts, error) {
	g, id := s.site.garden, of.Status.TechnicalID
	defer g.lock()()
	if err := g.sameSpec(of); err != nil {
		return sharing.Facts{}, err
	}
	referring := g.live.referrer(object.Ref{Kind: object.Shoot, Key: of.Key})
	facts := sharing.Facts{References: referring.resources, WantsSSH: of.HasWorkers(), AnonymousDNS: true}
	if s.site.namespaces[id] {
		facts.Namespace = object.Meta{Key: named(string(id)), UID: object.UID("namespace-" + id)}
	}
	if of.HasWorkers() {
		facts.Binding = g.live.shoots[of.Key].Binding
		facts.Credentials = g.live.bindings[facts.Binding].Credentials
	}
	for ref, stored := range s.site.shared {
		if ref.Key.Namespace == string(id) && stored.isReference {
			facts.Copies = append(facts.Copies, sharing.Stored{Kind: ref.Kind, Meta: stored.Meta})
		}
	}
	slices.SortFunc(facts.Copies, func(a, b sharing.Stored) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Key.Compare(b.Key))
	})
	return facts, nil
}

// sameSpec fails for a Shoot that has been edited or replaced since a rule saw it.
func (g *Garden) sameSpec(seen shoot.Shoot) error {
	stored := g.live.shoots[seen.Key]
	if stored.Exists() && (stored.UID != seen.UID || stored.Generation != seen.Generation) {
		return fmt.Errorf("%w: Shoot %s has changed", ports.ErrConflict, seen.Key)
	}
	return nil
}

func (s shootObjects) Share(_ context.Context, change sharing.Change) error {
	switch c := change.(type) {
	case sharing.Copy:
		original := s.site.garden.Target(c.From)
		if c.From.Key.Name != "" && !original.Exists() {
			return fmt.Errorf("reading %s: %w", c.From, sharing.ErrGone)
		}
		isReference := c.Purpose == sharing.ForReference
		return s.store(c.To, shared{isReference: isReference, from: c.From, generation: original.Generation})
	case sharing.EnsureSSHKeys:
		return s.store(object.Ref{Kind: object.Secret, Key: object.Key{Namespace: c.Namespace, Name: sshKeyPair}}, shared{})
	case sharing.Prune:
		return s.site.garden.write(func() error {
			ref := object.Ref{Kind: c.Copy.Kind, Key: c.Copy.Key}
			if stored := s.site.shared[ref]; stored.Exists() && stored.Meta != c.Copy.Meta {
				return ports.ErrConflict
			}
			delete(s.site.shared, ref)
			return nil
		})
	}
	return fmt.Errorf("unknown change %T", change)
}

// store writes nothing if the object is as wanted.
func (s shootObjects) store(at object.Ref, wanted shared) error {
	g := s.site.garden
	unlock := g.lock()
	stored := s.site.shared[at]
	unlock()
	wanted.Meta = stored.Meta
	if stored.Exists() && stored == wanted {
		return nil
	}
	return g.write(func() error {
		if !s.site.namespaces[shoot.TechnicalID(at.Key.Namespace)] {
			return fmt.Errorf("namespace %q: %w", at.Key.Namespace, sharing.ErrGone)
		}
		wanted.Meta = g.put(stored.Meta, at.Key)
		s.site.shared[at] = wanted
		return nil
	})
}

func (s shootObjects) ShareAccess(_ context.Context, id shoot.TechnicalID, access shoot.Access) error {
	if s.site.SharedAccess(id) == access {
		return nil
	}
	return s.site.garden.write(func() error {
		if !s.site.namespaces[id] {
			return fmt.Errorf("namespace %q: %w", id, sharing.ErrGone)
		}
		s.site.access[id] = access
		return nil
	})
}

func (s shootObjects) RefreshCluster(_ context.Context, of shoot.Shoot) error {
	g, id := s.site.garden, of.Status.TechnicalID
	unlock := g.lock()
	err := g.sameSpec(of)
	unlock()
	if err != nil || id == "" {
		return err
	}
	if !s.site.HasCluster(id) {
		return g.write(func() error {
			s.site.described[id] = of
			return nil
		})
	}
	// An update counts as a write, but takes none of the results of FailWrites, which tests give by position.
	defer g.lock()()
	if !reflect.DeepEqual(withoutProgress(s.site.described[id]), withoutProgress(of)) {
		s.site.described[id] = of
		g.writes++
	}
	return nil
}

// withoutProgress leaves out the Shoot's progress and health, whose changes do not rewrite its Cluster object.
func withoutProgress(s shoot.Shoot) shoot.Shoot {
	s.Revision, s.Tasks, s.Health, s.Label = "", nil, shoot.Health{}, ""
	s.Status.Errors = nil
	s.Status.Operation = shoot.Operation{Type: s.Status.Operation.Type, State: s.Status.Operation.State}
	return s
}

func (s shootObjects) RemoveCluster(_ context.Context, id shoot.TechnicalID) error {
	if !s.site.HasCluster(id) {
		return nil
	}
	return s.site.garden.write(func() error {
		delete(s.site.described, id)
		return nil
	})
}

// emptyNamespace removes what has been shared in it.
func (s *Site) emptyNamespace(id shoot.TechnicalID) {
	delete(s.access, id)
	maps.DeleteFunc(s.shared, func(ref object.Ref, _ shared) bool { return ref.Key.Namespace == string(id) })
}
