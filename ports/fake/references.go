package fake

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/ports"
)

// referrer is what one object names.
type referrer struct {
	// uid keeps a later object of the same name from inheriting the references.
	uid object.UID
	// resources are a Shoot's spec.resources.
	resources []sharing.Reference
	others    []object.Ref
	// merged is what a NamespacedCloudProfile's status was last made from.
	merged profileVersions
}

type profileVersions struct {
	parent                          object.UID
	parentGeneration, ownGeneration int64
}

func (r referrer) names(ref object.Ref) bool {
	isResource := func(resource sharing.Reference) bool { return resource.Target == ref }
	return slices.Contains(r.others, ref) || slices.ContainsFunc(r.resources, isResource)
}

// referrer returns an entry without references if the object has been given none.
func (s state) referrer(ref object.Ref) referrer {
	var uid object.UID
	if ref.Kind == object.Shoot { // The common case need not build a table of entries.
		uid = s.shoots[ref.Key].UID
	} else {
		uid = s.entries(ref.Kind)[ref.Key].UID
	}
	if stored := s.referrers[ref]; uid != "" && stored.uid == uid {
		return stored
	}
	return referrer{uid: uid}
}

// Refer sets what an existing object names: the parent of a NamespacedCloudProfile, the resources of a Seed, or
// whatever a Shoot names besides its binding and its spec.resources. PutTarget creates objects of those kinds.
func (g *Garden) Refer(holder object.Ref, to ...object.Ref) {
	defer g.lock()()
	r := g.live.referrer(holder)
	r.others = slices.Clone(to)
	g.live.referrers[holder] = r
}

// References returns the port.
func (g *Garden) References() ports.References { return references{g} }

type references struct{ *Garden }

func (g references) Facts(_ context.Context, ref object.Ref, fresh ports.Freshness) (binding.ReferenceFacts, error) {
	defer g.lock()()
	s := g.view(fresh)
	facts := binding.ReferenceFacts{Object: s.target(ref)}
	if !facts.Object.Exists() {
		return facts, nil
	}
	for holder, stored := range s.referrers {
		if stored.names(ref) && s.referrer(holder).names(ref) {
			facts.Holders = append(facts.Holders, holder)
		}
	}
	slices.SortFunc(facts.Holders, func(a, b object.Ref) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Key.Compare(b.Key))
	})
	if ref.Kind == object.NamespacedCloudProfile {
		current := s.profileVersions(ref)
		facts.Outdated = current.parent != "" && current != s.referrer(ref).merged
	}
	return facts, nil
}

func (s state) profileVersions(own object.Ref) profileVersions {
	isProfile := func(ref object.Ref) bool { return ref.Kind == object.CloudProfile }
	parent := s.targets[object.First(s.referrer(own).others, isProfile)]
	return profileVersions{
		parent:           parent.UID,
		parentGeneration: parent.Generation,
		ownGeneration:    s.targets[own].Generation,
	}
}

func (g references) Apply(_ context.Context, change binding.Change) error {
	return g.write(func() error {
		switch c := change.(type) {
		case binding.Mark:
			return bindings(g).mark(c)
		case binding.MergeProfile:
			return g.merge(c.Profile)
		}
		return fmt.Errorf("unknown change %T", change)
	})
}

func (g references) merge(seen object.Meta) error {
	ref := object.Ref{Kind: object.NamespacedCloudProfile, Key: seen.Key}
	profile := g.live.targets[ref]
	if err := sameObject(profile.Meta, seen); err != nil {
		return err
	}
	profile.Meta = g.touch(profile.Meta)
	g.live.targets[ref] = profile
	r := g.live.referrer(ref)
	r.merged = g.live.profileVersions(ref)
	g.live.referrers[ref] = r
	return nil
}
