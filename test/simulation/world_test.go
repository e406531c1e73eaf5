// Package simulation runs the domain's services over the fake garden, in random orders and
// under random faults. docs/reliability.md says what it checks.
package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// The world is small, so that its objects keep meeting.
var (
	projectNames = []string{"a", "b"}
	seedNames    = []seed.Name{"one", "two"}
	extensionIDs = []string{"dns", "audit"}
	secrets      = []object.Ref{inProject(object.Secret, "a", "keys"), inProject(object.Secret, "b", "keys")}
	quota        = inProject(object.Quota, "a", "trial")
	shootRefs    = []object.Ref{
		inProject(object.Shoot, "a", "s"), inProject(object.Shoot, "a", "t"), inProject(object.Shoot, "b", "s"),
	}
	bindingRefs = []object.Ref{
		inProject(object.SecretBinding, "a", "x"), inProject(object.CredentialsBinding, "a", "y"),
		inProject(object.SecretBinding, "b", "x"), inProject(object.CredentialsBinding, "b", "y"),
	}
)

func inProject(kind object.Kind, project, name string) object.Ref {
	return object.Ref{Kind: kind, Key: object.Key{Namespace: "garden-" + project, Name: name}}
}

func global[S ~string](kind object.Kind, name S) object.Ref {
	return object.Ref{Kind: kind, Key: object.Key{Name: string(name)}}
}

func addon(name string) extension.Resource {
	return extension.Resource{Kind: extension.Extension, Type: name}
}

// world is a garden, one process with all controllers, and what the checks remember.
type world struct {
	*fake.Garden
	memory
	ctx context.Context

	starts      int
	controllers []*controller
	reporter    *reporter
	// reports stores the reports about lasting failures. They outlast a restart.
	reports ports.Troubles
	// running is the pass that has the processor, if any.
	running *pass
	// clock counts steps, and lagSince is the one at which the caches began to lag, or 0.
	clock, lagSince int
	catchUp         func()
	// active has the namespaces whose activity is yet to be noted.
	active map[string]bool
	// wrote has what the current step has written, and tally what the whole story has.
	wrote     []string
	tally     map[string]int
	violation string
}

// controller is one controller at work on one object. Like a worker queue, it runs one pass at a time.
type controller struct {
	name string
	// tenant is the namespace of the Project that it works for, or "" if it works for all.
	tenant string
	// subject is where its failures are reported, and failing is true if its last pass has failed.
	subject object.TroubleKey
	failing bool
	run     fake.Pass
	pending *pass
}

// newWorld starts with the Seeds, one extension and one Project.
func newWorld(ctx context.Context) *world {
	w := &world{
		Garden:  fake.NewGarden(),
		ctx:     ctx,
		memory:  newMemory(),
		catchUp: func() {},
		active:  map[string]bool{},
		tally:   map[string]int{},
	}
	w.reports = fake.NewTroubles(w.Garden)
	for _, name := range seedNames {
		w.Serve(name)
		w.addSeed(name)
	}
	w.addExtension(extensionIDs[0], "")
	w.putProject(projectNames[0], nil)
	w.createProfile(parentProfile)
	w.restart()
	w.round()
	return w
}

// restart drops every pass that is under way, and starts with fresh caches.
func (w *world) restart() {
	for _, c := range w.controllers {
		w.abandon(c)
	}
	w.stopLagging()
	w.starts++
	w.controllers = nil
	w.addGardenControllers()
	w.addLifetimeControllers()
	w.addSeedControllers(object.Operator{ID: fmt.Sprint("process-", w.starts), Version: "v1"})
	w.addReporter()
}

func (w *world) stopLagging() {
	w.catchUp()
	w.lagSince = 0
}

func add[K any](w *world, name string, key K, pass func(context.Context, K) (time.Duration, error)) {
	c := &controller{name: fmt.Sprintf("%s(%v)", name, key), subject: subjectOf(name, key), run: fake.Over(key, pass)}
	w.controllers = append(w.controllers, c)
}

// addFor adds a controller that works for the Project of one namespace.
func addFor(
	w *world,
	tenant, name string,
	key object.Key,
	pass func(context.Context, object.Key) (time.Duration, error),
) {
	add(w, name, key, pass)
	w.controllers[len(w.controllers)-1].tenant = tenant
}

func (w *world) addGardenControllers() {
	projects := gatedProjects{w.Projects(), w}
	bindings := gatedBindings{w.Bindings(), w}
	planner := &service.Planner{Installations: gatedInstallations{w.Installations(), w}, Sites: w, Events: w}
	activity := &service.Activity{Projects: projects, Events: w, Clock: w}
	lifecycle := &service.Projects{Projects: projects, Events: w}
	staleness := &service.Staleness{Projects: projects, Events: w, Clock: w, Policy: project.DefaultStalePolicy()}
	for _, name := range projectNames {
		namespace := "garden-" + name
		addFor(w, namespace, "project", object.Key{Name: name}, lifecycle.Reconcile)
		noteActivity := func(ctx context.Context, key object.Key) (again time.Duration, err error) {
			if w.active[key.Name] {
				again, err = activity.Reconcile(ctx, key)
				w.active[key.Name] = err != nil
			}
			return again, err
		}
		add(w, "activity", object.Key{Name: namespace}, noteActivity)
		addFor(w, namespace, "stale", object.Key{Name: name}, staleness.Reconcile)
	}
	for _, ref := range bindingRefs {
		add(w, "binding", ref, (&service.Bindings{Bindings: bindings, Events: w}).Reconcile)
	}
	add(w, "quota", quota.Key, (&service.Quotas{Bindings: bindings, Events: w}).Reconcile)
	references := &service.References{References: gatedReferences{w.References(), w}, Events: w}
	for _, ref := range namedRefs {
		add(w, "reference", ref, references.Reconcile)
	}
	check := &service.ExtensionsCheck{Catalogs: w, Seeds: gatedSeeds{w.Seeds(), w}, Events: w, Clock: w}
	for _, name := range seedNames {
		add(w, "planner", object.Key{Name: string(name)}, planner.Reconcile)
		add(w, "hold", global(object.Seed, name), planner.Hold)
		add(w, "extensions check", object.Key{Name: string(name)}, check.Reconcile)
	}
	for _, name := range extensionIDs {
		add(w, "hold", global(object.ControllerRegistration, name), planner.Hold)
		add(w, "hold", global(object.ControllerDeployment, name), planner.Hold)
	}
}

func (w *world) addSeedControllers(self object.Operator) {
	shoots, seeds, clusters := gatedShoots{w.Shoots(), w}, gatedSeeds{w.Seeds(), w}, openClusters{}
	installer := &service.Installations{
		Installations: gatedInstallations{w.Installations(), w},
		Charts:        w,
		Sites:         w,
		Events:        w,
		Clock:         w,
	}
	applier := &service.Managed{Shoots: shoots, Sites: w, Clusters: clusters, Events: w, Clock: w}
	listening := seed.MonitorPolicy{Started: w.Now(), Period: time.Minute, ShootPeriod: time.Minute}
	monitor := &service.Monitor{Seeds: seeds, Shoots: shoots, Events: w, Clock: w, Policy: listening}
	add(w, "monitor", object.Key{Name: missingSeed}, monitor.Reconcile)
	for _, on := range seedNames {
		key := object.Key{Name: string(on)}
		heartbeat := &service.Seeds{Seeds: seeds, Sites: w, Events: w, Clock: w, Self: self, Period: time.Second}
		add(w, "heartbeat", key, heartbeat.Reconcile)
		add(w, "monitor", key, monitor.Reconcile)
		for _, name := range extensionIDs {
			key := object.Key{Name: installation.Name(name, on)}
			add(w, "required", key, installer.Require)
			add(w, "installer", key, installer.Install)
			apply := func(ctx context.Context, key object.Key) (time.Duration, error) {
				return applier.Reconcile(ctx, on, key)
			}
			add(w, "managed", object.Key{Namespace: "garden", Name: key.Name}, apply)
			add(w, "health", key, installer.Check)
		}
	}
	policy := shoot.Policy{Self: self, Started: w.Now(), SyncPeriod: time.Hour, RetryDuration: 12 * time.Hour}
	for _, ref := range shootRefs {
		scheduler := &service.Scheduler{Shoots: shoots, Events: w, Clock: w}
		lifecycle := &service.Shoots{
			Shoots:   shoots,
			CAs:      w.ShootCAs(),
			Sites:    w,
			Clusters: clusters,
			Events:   w,
			Clock:    w,
			Policy:   policy,
		}
		care := &service.Care{
			Shoots:   shoots,
			Catalogs: w,
			Sites:    w,
			Clusters: clusters,
			Events:   w,
			Clock:    w,
			Period:   time.Minute,
		}
		addFor(w, ref.Key.Namespace, "scheduler", ref.Key, scheduler.Reconcile)
		addFor(w, ref.Key.Namespace, "shoot", ref.Key, lifecycle.Reconcile)
		addFor(w, ref.Key.Namespace, "care", ref.Key, care.Reconcile)
	}
}

// Record drops events, which no rule reads.
func (*world) Record(object.Event) {}

// openClusters stands for the insides of all Shoots, where nothing goes wrong here.
type openClusters struct{ ports.ShootClusters }

func (openClusters) Probe(context.Context, shoot.Access) shoot.Probe {
	return shoot.Probe{StatusCode: 200}
}
func (openClusters) Webhooks(context.Context, shoot.Access) ([]shoot.Webhook, error) { return nil, nil }
func (openClusters) GrantAccess(context.Context, shoot.Access) error                 { return nil }
func (openClusters) Clean(context.Context, shoot.Access) (string, error)             { return "", nil }
