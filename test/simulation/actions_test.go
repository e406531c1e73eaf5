package simulation

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

// step is the seed of one action. It means the same whatever came before, so that others can be left out.
type step uint64

// actions are what a step can do, with weights that add up to 100.
// An action returns what it has done, or "" if the API would have refused it.
var actions = []struct {
	weight int
	do     func(*world, dice) string
}{
	{25, (*world).stepController},
	{14, (*world).runAll},
	{6, (*world).answerExtensions},
	{4, (*world).collectGarbage},
	{4, (*world).lag},
	{1, (*world).restartProcess},
	{2, (*world).jump},
	{4, (*world).editProject},
	{2, (*world).editNamespace},
	{4, (*world).createTarget},
	{6, (*world).createBinding},
	{7, (*world).editShoot},
	{2, (*world).editExtension},
	{1, (*world).createSeed},
	{2, (*world).toggleObject},
	{9, (*world).deleteSomething},
	{1, (*world).loseNamespace},
	{1, (*world).stripShoot},
	{1, (*world).keepRefusing},
	{1, (*world).crashLoop},
	{3, (*world).editLifetime},
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (w *world) take(s step) (told string) {
	w.clock++
	w.wrote = nil
	d := dice{rand.New(rand.NewPCG(uint64(s), 0))}
	for i, n := 0, d.IntN(100); n >= 0; i++ {
		n -= actions[i].weight
		if n < 0 {
			told = actions[i].do(w, d)
		}
	}
	w.check(false)
	return told
}

func (w *world) restartProcess(dice) string {
	w.restart()
	return "the process restarts"
}

// riskyControllers are those whose writes can do harm.
var riskyControllers = []string{"binding", "project", "stale", "shoot", "planner", "installer", "hold", "reference"}

// stepController lets one controller make a few writes. It prefers the risky ones, and those that are held up.
func (w *world) stepController(d dice) string {
	c := pick(d, w.controllers...)
	for range 2 {
		name, _, _ := strings.Cut(c.name, "(")
		if !slices.Contains(riskyControllers, name) {
			c = pick(d, w.controllers...)
		}
	}
	heldUp := slices.DeleteFunc(slices.Clone(w.controllers), func(c *controller) bool { return c.pending == nil })
	if d.oneIn(4) && len(heldUp) > 0 {
		c = pick(d, heldUp...)
	}
	verb, outcome := "goes on", "ends"
	if c.pending == nil {
		verb = "begins"
	}
	writes := pick(d, 0, 0, 1, 2, 3, 100)
	fault := pick(d, nil, nil, errRefused, fake.ErrAnswerLost)
	if w.advance(c, writes, fault) {
		outcome = "is held up"
	}
	return fmt.Sprintf("%s %s, writes %v, and %s", c.name, verb, w.wrote, outcome)
}

func (w *world) runAll(d dice) string {
	rounds := pick(d, 1, 1, 2, 4)
	for range rounds {
		w.round()
	}
	return fmt.Sprintf("every controller that is not held up makes a pass (%d times)", rounds)
}

func (w *world) answerExtensions(d dice) string {
	on, act, told := pick(d, seedNames...), fake.Succeed, "succeed"
	if d.oneIn(8) {
		told, act = "fail", func(o *shoot.ExtensionObject) {
			o.Pending = false
			o.Protected = o.Protected || !o.Terminating
			o.Error = &shoot.CodedError{Message: "the cloud is down"}
		}
	}
	w.Serve(on).Extend(act)
	return fmt.Sprintf("the extensions on Seed %s %s", on, told)
}

// collectGarbage does the work of Kubernetes' garbage collector and namespace controller.
func (w *world) collectGarbage(dice) string {
	w.CollectGarbage()
	for _, name := range projectNames {
		if namespace := w.Namespace("garden-" + name); namespace.Terminating {
			for _, ref := range w.contentOf(namespace.Key.Name) {
				if ref.Kind != object.Shoot { // That needs a confirmation.
					w.Delete(ref)
				}
			}
			if len(w.contentOf(namespace.Key.Name)) == 0 {
				w.Delete(global(object.Namespace, namespace.Key.Name))
			}
		}
	}
	return "Kubernetes collects garbage and empties deleted namespaces"
}

func (w *world) contentOf(namespace string) []object.Ref {
	all := slices.Concat(namedRefs, bindingRefs, shootRefs, []object.Ref{quota})
	return slices.DeleteFunc(all, func(ref object.Ref) bool {
		return ref.Key.Namespace != namespace || !w.Meta(ref).Exists()
	})
}

func (w *world) lag(d dice) string {
	kind := pick(d, object.Project, object.Namespace, object.Shoot, object.Secret, object.SecretBinding,
		object.CredentialsBinding, object.ControllerInstallation, object.ControllerRegistration,
		pick(d, namedRefs...).Kind)
	switch {
	case w.lagSince == 0:
		w.catchUp, w.lagSince = w.Lag(), w.clock
		return "the caches begin to lag"
	case d.oneIn(2):
		w.CatchUp(kind)
		return fmt.Sprintf("the cache of kind %s catches up", kind)
	}
	w.stopLagging()
	return "all caches catch up"
}

func (w *world) jump(d dice) string {
	by := pick(d, 10*time.Second, 10*time.Minute, 2*time.Hour, 31*24*time.Hour, 100*24*time.Hour)
	w.Advance(by)
	// Without this, few stories would have the jumps that a stale Project needs to be deleted.
	if by == 100*24*time.Hour && d.oneIn(2) {
		for range 2 {
			w.round()
			w.Advance(by)
		}
		return fmt.Sprintf("the clock jumps by %v three times, and every controller makes a pass in between", by)
	}
	return fmt.Sprintf("the clock jumps by %v", by)
}

func (w *world) editProject(d dice) string {
	var members []project.Member
	told := "its owner"
	for _, name := range []string{"first", "second"} {
		role := pick(d, "", project.Admin, project.Viewer, project.UserAccessManager, "extension:x")
		if role != "" {
			members = append(members, project.Member{
				Subject: project.Subject{Kind: project.User, Name: name},
				Roles:   []project.MemberRole{role},
			})
			told += fmt.Sprintf(" and %s %q", role, name)
		}
	}
	name := pick(d, projectNames...)
	w.putProject(name, members)
	return fmt.Sprintf("Project %s is created or edited, with %s", name, told)
}

func (w *world) putProject(name string, members []project.Member) {
	w.PutProject(project.Project{
		Meta:      object.Meta{Key: object.Key{Name: name}},
		Namespace: "garden-" + name,
		Owner:     project.Subject{Kind: project.User, Name: "owner-" + name},
		Members:   members,
	})
	w.rememberMembers(name)
}

func (w *world) editNamespace(d dice) string {
	name, labelled := pick(d, projectNames...), d.oneIn(2)
	n, told := w.Namespace("garden-"+name), "is annotated to be kept"
	switch {
	case n.Terminating:
		return ""
	case n.Exists() && d.oneIn(3):
		n.Labels, told = nil, "is taken from its Project by an admin"
	case n.Exists() && !labelled:
		n.Annotations = maps.Collect(maps.All(n.Annotations))
		n.Annotations[project.KeepAnnotation] = "true"
	case labelled:
		n.Labels = map[string]string{project.RoleLabel: "project", project.NameLabel: name}
		told = "is labelled for its Project by an admin"
	default:
		told = "is created by a stranger"
	}
	isNew := !n.Exists()
	n.Key = object.Key{Name: "garden-" + name}
	w.PutNamespace(n)
	if isNew {
		w.foreign[w.Namespace(n.Key.Name).UID] = true
	}
	return fmt.Sprintf("namespace %s %s", n.Key, told)
}

// isOpen reports whether the object exists and is not being deleted.
func (w *world) isOpen(ref object.Ref) bool {
	m := w.Meta(ref)
	return m.Exists() && !m.Terminating
}

func (w *world) mayCreate(ref object.Ref) bool {
	return !w.Meta(ref).Exists() && w.isOpen(global(object.Namespace, ref.Key.Namespace))
}

func (w *world) createTarget(d dice) string {
	if d.oneIn(3) {
		return w.createProfile(pick(d, profileRefs...))
	}
	ref := pick(d, append(secrets, quota)...)
	if !w.mayCreate(ref) {
		return ""
	}
	w.PutTarget(binding.Target{Kind: ref.Kind, Meta: object.Meta{Key: ref.Key}})
	return fmt.Sprintf("%s is created", ref)
}

func (w *world) createBinding(d dice) string {
	ref := pick(d, bindingRefs...)
	b := binding.Binding{
		Kind:        ref.Kind,
		Meta:        object.Meta{Key: ref.Key},
		Credentials: pick(d, secrets[0], secrets[0], secrets[1]),
		Providers:   []string{pick(d, "aws", "gcp")},
	}
	if d.oneIn(3) && w.isOpen(quota) {
		b.Quotas = []object.Key{quota.Key}
	}
	if !w.mayCreate(ref) || !w.isOpen(b.Credentials) {
		return ""
	}
	w.PutBinding(b)
	w.born[w.Meta(ref).UID] = w.clock
	return fmt.Sprintf("%s is created for %v", ref, b.Targets())
}

func (w *world) editShoot(d dice) string {
	ref := pick(d, shootRefs...)
	bound := pick(d, bindingRefs...)
	wanted := pick(d, append(extensionIDs, "")...)
	asleep := d.oneIn(5)
	s, told := w.Shoot(ref.Key), "is edited"
	bound.Key.Namespace = ref.Key.Namespace
	if !s.Exists() {
		if !w.mayCreate(ref) || !w.isOpen(global(object.Project, strings.TrimPrefix(ref.Key.Namespace, "garden-"))) {
			return ""
		}
		s.Key, s.Provider, s.KubernetesVersion, told = ref.Key, "local", "1.37.0", "is created"
		if d.oneIn(16) {
			s.Seed, told = missingSeed, "is created for a Seed that does not exist"
		}
	}
	if s.Terminating {
		return ""
	}
	if w.isOpen(bound) {
		s.Binding, told = bound, fmt.Sprintf("%s, on %s", told, bound)
	}
	s.Extensions = nil
	s.Hibernation.Enabled = asleep
	if wanted != "" {
		s.Extensions, told = map[string]bool{wanted: true}, told+", with extension "+wanted
	}
	w.PutShoot(s)
	told += w.editReferences(d, ref.Key)
	w.active[ref.Key.Namespace] = true
	if asleep {
		told += ", asleep"
	}
	return fmt.Sprintf("%s %s", ref, told)
}

// stripShoot is an admin's mistake: a Shoot vanishes without a deletion. Its data must stay.
func (w *world) stripShoot(d dice) string {
	ref := pick(d, shootRefs...)
	if !d.oneIn(3) || !w.isOpen(ref) {
		return ""
	}
	err := w.Shoots().Apply(w.ctx, shoot.Release{Shoot: w.Meta(ref)})
	w.require(err == nil, "the finalizer of %s could not be removed", ref)
	w.Delete(ref)
	return fmt.Sprintf("%s vanishes without its finalizer", ref)
}

func (w *world) editExtension(d dice) string {
	name, policy := pick(d, extensionIDs...), pick(d, "OnDemand", "OnDemand", extension.Always)
	if w.Meta(global(object.ControllerRegistration, name)).Terminating {
		return ""
	}
	w.addExtension(name, policy)
	return fmt.Sprintf("extension %s is registered with policy %s", name, policy)
}

func (w *world) addExtension(name string, policy extension.Policy) {
	meta := object.Meta{Key: object.Key{Name: name}}
	w.PutDeployment(fake.Deployment{Meta: meta, Chart: "controller"})
	w.PutRegistration(extension.Registration{
		Meta:       meta,
		Resources:  []extension.Resource{addon(name)},
		Deployment: name,
		Policy:     policy,
	})
}

func (w *world) createSeed(d dice) string {
	name := pick(d, seedNames...)
	if w.Meta(global(object.Seed, name)).Terminating {
		return ""
	}
	w.addSeed(name)
	return fmt.Sprintf("Seed %s is created or edited", name)
}

func (w *world) addSeed(name seed.Name) {
	w.PutSeed(seed.Seed{Meta: object.Meta{Key: object.Key{Name: string(name)}}, Provider: "local"})
}

func (w *world) toggleObject(d dice) string {
	on, name := pick(d, seedNames...), pick(d, extensionIDs...)
	o := fake.ExtensionObject{Key: object.Key{Namespace: "other", Name: name}, Resource: addon(name)}
	if d.oneIn(2) {
		w.Serve(on).DeleteExtensionObject(o)
		return fmt.Sprintf("a third party's object of type %s on Seed %s goes", name, on)
	}
	w.Serve(on).PutExtensionObject(o)
	return fmt.Sprintf("a third party puts an object of type %s on Seed %s", name, on)
}

func (w *world) deleteSomething(d dice) string {
	on, name := pick(d, seedNames...), pick(d, extensionIDs...)
	ref := pick(d,
		pick(d, secrets...), pick(d, secrets...),
		pick(d, bindingRefs...), pick(d, bindingRefs...), pick(d, bindingRefs...),
		pick(d, shootRefs...), pick(d, shootRefs...),
		quota,
		pick(d, profileRefs...), pick(d, configMaps...),
		global(object.Project, pick(d, projectNames...)),
		global(object.ControllerInstallation, installation.Name(name, on)),
		pick(d,
			global(object.Seed, on),
			global(object.ControllerRegistration, name),
			global(object.ControllerDeployment, name),
		),
	)
	// Few stories would delete a binding just while the cache has yet to see the Shoot that uses it.
	users := w.shootsThat(func(s fake.Shoot) bool { return w.isOpen(s.Binding) })
	if w.lagSince != 0 && len(users) > 0 && d.oneIn(2) {
		ref = pick(d, users...).Binding
	}
	hosted := w.shootsThat(func(s fake.Shoot) bool { return s.Seed == on })
	if !w.isOpen(ref) || ref.Kind == object.Seed && len(hosted) > 0 {
		return ""
	}
	if ref.Kind == object.Shoot {
		w.confirmed[w.Meta(ref).UID], w.active[ref.Key.Namespace] = true, true
	}
	w.Delete(ref)
	if w.lagSince != 0 && d.oneIn(2) {
		w.CatchUp(ref.Kind)
		return fmt.Sprintf("%s is deleted, and the cache of its kind catches up", ref)
	}
	return fmt.Sprintf("%s is deleted", ref)
}

func (w *world) shootsThat(match func(fake.Shoot) bool) (found []fake.Shoot) {
	for _, ref := range shootRefs {
		if s := w.Shoot(ref.Key); s.Exists() && match(s) {
			found = append(found, s)
		}
	}
	return found
}
