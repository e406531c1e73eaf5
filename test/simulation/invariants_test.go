package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// memory is what the checks know of the past. They share no code with the rules.
type memory struct {
	// born is the step at which each binding was created.
	born map[object.UID]int
	// protected has, for each binding that had its finalizer at the last check, how it was.
	protected map[object.Ref]hold
	// namespaces are those that were open at the last check; foreign ones were not made by Espalier.
	namespaces map[string]object.UID
	foreign    map[object.UID]bool
	// given has the last step at which a Project gave a subject a role.
	given   map[gift]int
	members map[string][]project.Member
	// labelled has the last step at which a namespace was labelled for a Project.
	labelled map[string]int
	// needed is the step since which a Seed has had objects for an extension.
	needed map[string]int
	// data has the owner of each control plane, and confirmed the Shoots that users have deleted.
	data      map[shoot.ControlPlaneID]object.UID
	confirmed map[object.UID]bool
	// listed has, for each Shoot and each object in its spec.resources, the step at which it was first listed.
	listed map[object.UID]map[object.Ref]int
	// named has, for each holder and each object that it names, the step since which it has done so.
	named map[object.UID]map[object.Ref]int
	// kept is true for the named objects that had their finalizer at the last check.
	kept      map[object.Ref]bool
	lifetimes lifetimeMemory
}

// hold is a protected binding, with the credentials that it had.
type hold struct {
	binding, credentials object.UID
	// settled is true once its finalizer has been on the credentials with no older pass under way.
	settled bool
	// deleted is true if a user has deleted them before they had that finalizer, and another one still keeps them.
	deleted bool
}

// gift is a role that a Project gives to a subject.
type gift struct {
	project, role string
	to            project.Subject
}

func newMemory() memory {
	return memory{
		born:       map[object.UID]int{},
		protected:  map[object.Ref]hold{},
		namespaces: map[string]object.UID{},
		foreign:    map[object.UID]bool{},
		given:      map[gift]int{},
		members:    map[string][]project.Member{},
		labelled:   map[string]int{},
		needed:     map[string]int{},
		data:       map[shoot.ControlPlaneID]object.UID{},
		confirmed:  map[object.UID]bool{},
		listed:     map[object.UID]map[object.Ref]int{},
		named:      map[object.UID]map[object.Ref]int{},
		kept:       map[object.Ref]bool{},
		lifetimes:  newLifetimeMemory(),
	}
}

func (w *world) require(holds bool, format string, args ...any) {
	if !holds && w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
	}
}

// check follows every step, and every write of a controller.
func (w *world) check(byController bool) {
	for _, ref := range bindingRefs {
		w.checkCredentials(ref, byController)
	}
	for _, ref := range namedRefs {
		w.checkNamed(ref, byController)
	}
	for _, name := range projectNames {
		w.checkNamespace("garden-" + name)
	}
	for _, on := range seedNames {
		for _, name := range extensionIDs {
			key := name + "/" + string(on)
			if !w.isNeeded(name, on) {
				delete(w.needed, key)
			} else if w.needed[key] == 0 {
				w.needed[key] = w.clock
			}
		}
	}
	for id, owner := range w.data {
		if plane, _ := w.Serve(id.Seed).Observe(w.ctx, id); !plane.Exists {
			w.require(w.confirmed[owner], "5: the data of Shoot %s is gone, and nobody has confirmed that", id.Shoot)
			delete(w.data, id)
		}
	}
}

// checkCredentials allows only a user to take credentials from a Shoot, and only before they are protected.
func (w *world) checkCredentials(ref object.Ref, byController bool) {
	was, b := w.protected[ref], w.Binding(ref)
	credentials := w.Target(b.Credentials)
	users := w.shootsThat(func(s fake.Shoot) bool { return s.Binding == ref })
	if was.binding != "" && len(users) > 0 {
		const gone = "1: %s is gone, though Shoot %s uses it"
		w.require(b.UID == was.binding, gone, ref, users[0].Key)
		kept := was.credentials == "" || credentials.UID == was.credentials
		takenByUserInTime := (!byController || was.deleted) && !was.settled
		w.require(kept || takenByUserInTime, gone, b.Credentials, users[0].Key)
	}
	delete(w.protected, ref)
	if !b.Protected || b.Terminating && len(users) == 0 {
		return
	}
	olderPassRuns := slices.ContainsFunc(w.controllers, func(c *controller) bool {
		return c.pending != nil && c.pending.began <= w.born[b.UID]
	})
	hasFinalizer := slices.Contains(credentials.Finalizers, binding.Finalizer(b.Kind))
	is := hold{binding: b.UID, credentials: credentials.UID, settled: hasFinalizer && !olderPassRuns}
	is.settled = is.settled || was.settled && was.binding == is.binding && was.credentials == is.credentials
	is.deleted = credentials.Terminating && !hasFinalizer
	w.protected[ref] = is
}

func (w *world) checkNamespace(name string) {
	was, n := w.namespaces[name], w.Namespace(name)
	if was != "" && (n.UID != was || n.Terminating) {
		w.require(!w.foreign[was], "2: namespace %s is deleted, though Espalier did not make it", name)
		shoots := w.shootsThat(func(s fake.Shoot) bool { return s.Key.Namespace == name })
		w.require(len(shoots) == 0, "2: namespace %s is deleted, though it holds a Shoot", name)
	}
	w.namespaces[name] = n.UID
	if n.Terminating {
		delete(w.namespaces, name)
	}
	if n.Labels[project.NameLabel] != "" {
		w.labelled[name] = w.clock
	}
}

// rolesOf is Gardener's table: the ClusterRoles, without prefix and Project, that a member's role gives.
var rolesOf = map[project.MemberRole][]string{
	project.Owner: {"project", "project-member", "project-serviceaccountmanager"}, project.Admin: {"project-member"},
	project.Viewer: {"project-viewer"}, project.UserAccessManager: {"project-uam"}, "extension:x": {"x"},
}

func giftsOf(name string, members []project.Member) map[gift]bool {
	gifts := map[gift]bool{}
	for _, m := range members {
		for _, role := range m.Roles {
			for _, given := range rolesOf[role] {
				gifts[gift{name, given, m.Subject}] = true
			}
		}
	}
	return gifts
}

func giftsIn(name string, g project.Grant) (gifts []gift) {
	role := strings.TrimPrefix(g.Role, "gardener.cloud:system:")
	role = strings.TrimPrefix(role, "gardener.cloud:extension:project:"+name+":")
	role = strings.TrimSuffix(role, ":"+name)
	for _, subject := range g.Subjects {
		gifts = append(gifts, gift{name, role, subject})
	}
	return gifts
}

// rememberMembers follows each edit of a Project.
func (w *world) rememberMembers(name string) {
	for old := range giftsOf(name, w.members[name]) {
		w.given[old] = w.clock
	}
	w.members[name] = w.Project(name).Project.Members
}

// judgeProjectChange says what is wrong with a change, should it succeed. A pass may act on what it could still see.
func (w *world) judgeProjectChange(change project.Change) string {
	switch c := change.(type) {
	case project.Delete:
		date := w.Project(c.Project.Key.Name).Project.Staleness.AutoDelete
		if date.IsZero() || w.Now().Before(date) {
			return fmt.Sprintf("2: Project %s is deleted before its announced date", c.Project.Key)
		}
	case project.SetStaleness:
		return w.judgeNotice(c)
	case project.PutGrant:
		name, view := c.Project.Key.Name, w.running.view
		if in := c.Grant.Key.Namespace; in != "" && w.Namespace(in).Exists() && w.labelled[in] < view-1 {
			return fmt.Sprintf("4: %v get a role in namespace %s, which is not the Project's", c.Grant.Subjects, in)
		}
		for _, g := range giftsIn(name, c.Grant) {
			if !giftsOf(name, w.members[name])[g] && w.given[g] < max(view, 1) {
				return fmt.Sprintf("4: %s gains role %s, which Project %s does not give", g.to.Name, g.role, name)
			}
		}
	}
	return ""
}

// judgeNotice counts from the start of the pass: the clock may jump before its write arrives.
func (w *world) judgeNotice(c project.SetStaleness) string {
	const notice = (90 - 14) * 24 * time.Hour
	date, before := c.Staleness.AutoDelete, w.Project(c.Project.Key.Name).Project.Staleness.AutoDelete
	if date.IsZero() || date.Equal(before) || date.Sub(w.running.started) >= notice {
		return ""
	}
	return fmt.Sprintf("6: Project %s is told of its deletion with less than the full notice", c.Project.Key)
}

func (w *world) isNeeded(name string, on seed.Name) bool {
	site, _ := w.Garden.Site(on)
	usage, _ := site.ExtensionObjects.Usage(w.ctx, addon(name), ports.Live)
	return usage == extension.InUse
}

// judgeUninstall excuses only objects that have appeared since the pass looked.
func (w *world) judgeUninstall(i extension.Installation) {
	since := w.needed[i.Registration+"/"+string(i.Seed)]
	release := w.Serve(i.Seed).Managed(object.Key{Namespace: "garden", Name: i.Key.Name})
	needed := since != 0 && since < w.running.began
	installed := release.Exists() && !release.Terminating
	w.require(!needed || !installed,
		"3: extension %s is uninstalled from Seed %s, where an object needs it", i.Registration, i.Seed)
}
