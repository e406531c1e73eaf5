package simulation

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/sharing"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// unshareable stands in memory.listed for an entry of spec.resources with a mistyped kind.
var unshareable = object.Ref{Kind: "Confgmap"}

// editReferences gives a Shoot spec.resources, and now and then mistypes the entry for an object that it still wants.
func (w *world) editReferences(d dice, key object.Key) (told string) {
	uid := w.Shoot(key).UID
	before, listed := w.listed[uid], map[object.Ref]int{}
	var references []sharing.Reference
	var targets []object.Ref
	for _, name := range []string{"first", "second"} {
		if d.oneIn(2) {
			continue
		}
		target := object.Ref{Kind: object.ConfigMap, Key: object.Key{Namespace: key.Namespace, Name: name}}
		w.PutTarget(w.Target(target))
		listed[target] = w.clock
		if since, wasListed := before[target]; wasListed {
			listed[target] = since
		}
		if d.oneIn(8) {
			target.Kind = unshareable.Kind
			listed[unshareable] = w.clock
		}
		references = append(references, sharing.Reference{Name: name, APIVersion: "v1", Target: target})
		targets = append(targets, target)
		told += fmt.Sprintf(", with resource %s %s", target.Kind, name)
	}
	w.SetReferences(key, references...)
	w.listed[uid] = listed
	return told + w.editNames(d, object.Ref{Kind: object.Shoot, Key: key}, targets)
}

// loseNamespace is an admin's mistake on a Seed.
func (w *world) loseNamespace(d dice) string {
	s := w.Shoot(pick(d, shootRefs...).Key)
	site, served := w.Garden.Site(s.Seed)
	if !served || !w.Serve(s.Seed).HasNamespace(s.Status.TechnicalID) {
		return ""
	}
	_, err := site.Cluster.DeleteNamespace(w.ctx, s.Status.TechnicalID)
	w.require(err == nil, "namespace %s could not be deleted", s.Status.TechnicalID)
	return fmt.Sprintf("namespace %s is deleted on Seed %s", s.Status.TechnicalID, s.Seed)
}

// judgeTenant objects to a write to another Project's namespace, or to that of another Project's Shoot on a Seed.
func (w *world) judgeTenant(what, namespace string) {
	tenant := w.running.tenant
	if tenant == "" || namespace == "" {
		return
	}
	owners := w.shootsThat(func(s fake.Shoot) bool { return string(s.Status.TechnicalID) == namespace })
	foreign := slices.ContainsFunc(owners, func(s fake.Shoot) bool { return s.Key.Namespace != tenant })
	if strings.HasPrefix(namespace, "garden-") {
		foreign = namespace != tenant
	}
	w.require(!foreign, "7: a pass for %s writes %s in %s, which is another tenant's", tenant, what, namespace)
}

// judgePrune excuses only an entry that has been added since the pass looked.
func (w *world) judgePrune(c sharing.Prune) {
	namespace, name := c.Copy.Key.Namespace, strings.TrimPrefix(c.Copy.Key.Name, "ref-")
	for _, s := range w.shootsThat(func(s fake.Shoot) bool { return string(s.Status.TechnicalID) == namespace }) {
		original := object.Ref{Kind: c.Copy.Kind, Key: object.Key{Namespace: s.Key.Namespace, Name: name}}
		since, listed := w.listed[s.UID][original]
		ours := s.Key.Namespace == w.running.tenant // Otherwise judgeTenant objects.
		w.require(!ours || !listed || since >= w.running.began,
			"8: the copy of %s is deleted, though Shoot %s lists it", original, s.Key)
	}
}

func namespaceOfProjectChange(change project.Change) string {
	switch c := change.(type) {
	case project.PutNamespace:
		return c.To.Key.Name
	case project.DeleteNamespace:
		return c.Namespace.Key.Name
	case project.PutGrant:
		return c.Grant.Key.Namespace
	case project.DeleteGrant:
		return c.Key.Namespace
	}
	return ""
}

// writeIn gates a write to a Shoot's namespace on the Seed.
func (g gatedSite) writeIn(namespace, what string, kind object.Kind, apply func() error) error {
	return g.w.write(what, kind, func() error {
		g.w.judgeTenant(what, namespace)
		return apply()
	})
}

// SharingFacts is as careless as a list without a namespace: it adds the copies of other tenants.
func (g gatedObjects) SharingFacts(ctx context.Context, of shoot.Shoot) (sharing.Facts, error) {
	port := g.ShootObjects.(ports.Sharing)
	facts, err := port.SharingFacts(ctx, of)
	if err != nil {
		return facts, err
	}
	for _, other := range g.w.shootsThat(func(s fake.Shoot) bool { return s.Key.Namespace != of.Key.Namespace }) {
		theirs, _ := port.SharingFacts(ctx, other.Shoot) // It fails only for an outdated Shoot.
		facts.Copies = append(facts.Copies, theirs.Copies...)
	}
	return facts, nil
}

func (g gatedObjects) Share(ctx context.Context, change sharing.Change) error {
	var namespace string
	switch c := change.(type) {
	case sharing.Copy:
		namespace = c.To.Key.Namespace
	case sharing.EnsureSSHKeys:
		namespace = c.Namespace
	case sharing.Prune:
		namespace = c.Copy.Key.Namespace
	}
	return g.writeIn(namespace, nameOf(change), "", func() error {
		if c, prunes := change.(sharing.Prune); prunes {
			g.w.judgePrune(c)
		}
		return g.ShootObjects.(ports.Sharing).Share(ctx, change)
	})
}

func (g gatedObjects) ShareAccess(ctx context.Context, id shoot.TechnicalID, access shoot.Access) error {
	return g.writeIn(string(id), "ShareAccess", "", func() error { return g.ShootObjects.ShareAccess(ctx, id, access) })
}
