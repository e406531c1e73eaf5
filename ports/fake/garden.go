// Package fake is an in-memory garden that implements the ports. It has
// finalizers, revisions that conflict, a cache that can lag, a clock to advance
// and failures to inject, so that services can be tested without a cluster.
//
// It lacks the ports of backups, nodes, rotation, sleep, tokens and garbage collection.
//
// Put methods act as a user would: they create or edit an object, and ignore the
// fields that only a controller or the API may set.
package fake

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/hosting"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/quota"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Identity is the garden's cluster identity.
const Identity = "fake"

// Garden is the fake. It is also its own ports.Clock, ports.Events and
// ports.Sites, and is safe for concurrent use.
type Garden struct {
	mu   sync.Mutex
	now  time.Time
	live state
	// frozen, if set, is what cached reads see.
	frozen   *state
	counter  int
	writes   int
	failures []error
	events   []object.Event
	sites    map[seed.Name]*Site
	// announced has, for each Project, when the date of its automatic deletion was last written.
	announced map[object.UID]time.Time
	// rollouts are never cached. forbidden has the Shoots that their authors may not change.
	rollouts  table[rollout.Rollout]
	forbidden []object.Key
}

// state is the garden's objects. Values are replaced, never changed in place,
// so that a shallow copy is a snapshot.
type state struct {
	projects      table[project.Project]
	namespaces    table[project.Namespace]
	roles         table[project.Role]
	grants        table[project.Grant]
	quotas        table[project.ResourceQuota]
	backups       table[object.Meta]
	bindings      map[object.Ref]binding.Binding
	targets       map[object.Ref]binding.Target
	referrers     map[object.Ref]referrer
	shoots        table[Shoot]
	cas           table[shoot.Access]
	seeds         table[seed.Seed]
	leases        table[time.Time]
	seedSecrets   table[hosting.Secret]
	registrations table[extension.Registration]
	deployments   table[Deployment]
	installations table[extension.Installation]
	extensions    map[extensionKey]ExtensionObject
	managed       map[managedKey]managed.Facts
	// lifetimes has each Quota's clusterLifetimeDays, and expiries what each Shoot's annotations say of its expiry.
	lifetimes map[object.UID]int
	expiries  map[object.UID]quota.Annotations
}

type table[T any] = map[object.Key]T

func (s state) clone() state {
	return state{
		projects:      copyOf(s.projects),
		namespaces:    copyOf(s.namespaces),
		roles:         copyOf(s.roles),
		grants:        copyOf(s.grants),
		quotas:        copyOf(s.quotas),
		backups:       copyOf(s.backups),
		bindings:      copyOf(s.bindings),
		targets:       copyOf(s.targets),
		referrers:     copyOf(s.referrers),
		shoots:        copyOf(s.shoots),
		cas:           copyOf(s.cas),
		seeds:         copyOf(s.seeds),
		leases:        copyOf(s.leases),
		seedSecrets:   copyOf(s.seedSecrets),
		registrations: copyOf(s.registrations),
		deployments:   copyOf(s.deployments),
		installations: copyOf(s.installations),
		extensions:    copyOf(s.extensions),
		managed:       copyOf(s.managed),
		lifetimes:     copyOf(s.lifetimes),
		expiries:      copyOf(s.expiries),
	}
}

func copyOf[K comparable, V any](m map[K]V) map[K]V { return maps.Collect(maps.All(m)) }

// sorted returns the values in the order of their keys, which makes the fake's answers repeatable.
func sorted[T any](t table[T]) []T {
	var values []T
	for _, key := range slices.SortedFunc(maps.Keys(t), object.Key.Compare) {
		values = append(values, t[key])
	}
	return values
}

func keysIn[T any](t table[T], namespace string) []object.Key {
	var keys []object.Key
	for _, key := range slices.SortedFunc(maps.Keys(t), object.Key.Compare) {
		if key.Namespace == namespace {
			keys = append(keys, key)
		}
	}
	return keys
}

func named(name string) object.Key { return object.Key{Name: name} }

// NewGarden returns an empty garden whose clock stands still.
func NewGarden() *Garden {
	return &Garden{
		now:       time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC),
		live:      state{}.clone(),
		sites:     map[seed.Name]*Site{},
		announced: map[object.UID]time.Time{},
		rollouts:  table[rollout.Rollout]{},
	}
}

func (g *Garden) lock() (unlock func()) {
	g.mu.Lock()
	return g.mu.Unlock
}

// Now implements ports.Clock.
func (g *Garden) Now() time.Time {
	defer g.lock()()
	return g.now
}

// Advance moves the clock.
func (g *Garden) Advance(by time.Duration) {
	defer g.lock()()
	g.now = g.now.Add(by)
}

// Record implements ports.Events.
func (g *Garden) Record(e object.Event) {
	defer g.lock()()
	g.events = append(g.events, e)
}

// Events returns the events that have been recorded so far.
func (g *Garden) Events() []object.Event {
	defer g.lock()()
	return slices.Clone(g.events)
}

// Writes returns the number of changes that have been applied through ports.
func (g *Garden) Writes() int {
	defer g.lock()()
	return g.writes
}

// put returns the metadata of an object that a user has created or edited.
func (g *Garden) put(stored object.Meta, key object.Key) object.Meta {
	if !stored.Exists() {
		g.counter++
		stored = object.Meta{Key: key, UID: object.UID(fmt.Sprintf("uid-%d", g.counter)), Created: g.now}
	}
	stored.Generation++
	return g.touch(stored)
}

// touch gives the metadata a new revision, as every write does.
func (g *Garden) touch(m object.Meta) object.Meta {
	g.counter++
	m.Revision = object.Revision(strconv.Itoa(g.counter))
	return m
}

// sameObject is the UID precondition.
func sameObject(stored, seen object.Meta) error {
	if !stored.Exists() || stored.UID != seen.UID {
		return fmt.Errorf("%w: %s is gone", ports.ErrConflict, seen.Key)
	}
	return nil
}

// unchanged is the UID and revision precondition.
func unchanged(stored, seen object.Meta) error {
	if err := sameObject(stored, seen); err != nil {
		return err
	}
	if stored.Revision != seen.Revision {
		return fmt.Errorf("%w: %s has changed", ports.ErrConflict, seen.Key)
	}
	return nil
}

// protect adds Espalier's finalizer.
func protect(stored *object.Meta, seen object.Meta) error {
	if err := sameObject(*stored, seen); err != nil {
		return err
	}
	if stored.Terminating && !stored.Protected {
		return fmt.Errorf("%s is being deleted and takes no new finalizer", seen.Key)
	}
	stored.Protected = true
	return nil
}

// release removes Espalier's finalizer.
func release(stored *object.Meta, seen object.Meta) error {
	if err := unchanged(*stored, seen); err != nil {
		return err
	}
	stored.Protected = false
	return nil
}

// keep stores an object, unless it is terminating and nothing holds it.
func keep[K comparable, T any](t map[K]T, key K, value T, m object.Meta, held bool) {
	t[key] = value
	if !m.Exists() || m.Terminating && !held {
		delete(t, key)
	}
}

func (g *Garden) terminate(m object.Meta) object.Meta {
	if m.Terminating {
		return m
	}
	m.Terminating, m.Deleted = true, g.now
	m.Generation++
	return g.touch(m)
}

func (g *Garden) terminateAsSeen(stored *object.Meta, seen object.Meta) error {
	err := unchanged(*stored, seen)
	*stored = g.terminate(*stored)
	return err
}

// Meta returns the current metadata of an object of any kind.
func (g *Garden) Meta(ref object.Ref) object.Meta {
	defer g.lock()()
	return g.live.entries(ref.Kind)[ref.Key].Meta
}

// Delete asks for an object's deletion. It goes once it has no finalizer.
func (g *Garden) Delete(ref object.Ref) {
	defer g.lock()()
	key := ref.Key
	switch ref.Kind {
	case object.Project:
		p := g.live.projects[key]
		p.Meta = g.terminate(p.Meta)
		g.keepProject(key, p)
	case object.Namespace:
		delete(g.live.namespaces, key)
		maps.DeleteFunc(g.live.grants, func(k object.Key, _ project.Grant) bool { return k.Namespace == key.Name })
	case object.SecretBinding, object.CredentialsBinding:
		b := g.live.bindings[ref]
		b.Meta = g.terminate(b.Meta)
		keep(g.live.bindings, ref, b, b.Meta, b.Protected)
	case object.Shoot:
		s := g.live.shoots[key]
		s.Meta = g.terminate(s.Meta)
		keep(g.live.shoots, key, s, s.Meta, s.Protected)
	case object.BackupEntry:
		delete(g.live.backups, key)
	case object.ResourceQuota:
		delete(g.live.quotas, key)
	case object.Seed, object.ControllerRegistration, object.ControllerDeployment, object.ControllerInstallation:
		_ = g.live.editMeta(ref, func(m *object.Meta) error {
			*m = g.terminate(*m)
			return nil
		})
	default:
		t := g.live.targets[ref]
		t.Meta = g.terminate(t.Meta)
		keep(g.live.targets, ref, t, t.Meta, len(t.Finalizers) > 0)
	}
}
