package simulation

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
)

// The stories about backups have a world of their own, in which one Shoot has data, and each Seed has a process.

var (
	movable   = object.Key{Namespace: "garden-a", Name: "s"}
	errKilled = fmt.Errorf("the process has died: %w", context.Canceled)
)

// writes are a cluster's data: the numbers that its user has written.
type writes []int

func (w writes) includes(others writes) bool {
	return !slices.ContainsFunc(others, func(n int) bool { return !slices.Contains(w, n) })
}

type dataWorld struct {
	*fake.Garden
	ctx   context.Context
	seeds map[seed.Name]*dataSeed
	// stored is the Shoot, and bound the Seed in its spec.
	stored shoot.Shoot
	bound  seed.Name
	record backup.Record
	stores map[string]*dataStore

	// promised are the writes that the Shoot must have. written counts all.
	promised writes
	written  int
	// deleted is when the Shoot was deleted.
	deleted time.Time
	// untilKill is how many more writes a process may make, or negative for any number.
	untilKill int
	starts    int
	tally     map[string]int
	violation string
}

// dataSeed is a Seed with its control plane and its process.
type dataSeed struct {
	w     *dataWorld
	name  seed.Name
	store string
	off   bool
	plane *dataPlane
	// noRestores is why it can give no control plane its data.
	noRestores string

	heartbeat *service.Seeds
	lifecycle *service.Shoots
	backups   *service.Backups
	recording bool
	jobs      map[string]*dataJob
}

func newDataWorld(ctx context.Context, sharedStore bool) *dataWorld {
	w := &dataWorld{
		Garden: fake.NewGarden(), ctx: ctx, seeds: map[seed.Name]*dataSeed{}, stores: map[string]*dataStore{},
		bound: seedNames[0], untilKill: -1, tally: map[string]int{},
	}
	w.PutProject(project.Project{Meta: object.Meta{Key: object.Key{Name: "a"}}, Namespace: movable.Namespace})
	w.stored.Meta = object.Meta{Key: movable, UID: "uid", Generation: 1, Created: w.Now()}
	w.stored.KubernetesVersion = "1.37.0"
	w.record.Owner = w.stored.BackupOwner()
	w.touch()
	for _, name := range seedNames {
		w.Serve(name)
		asked := seed.Backup{URL: "file:///" + string(name), Confirmed: true}
		if sharedStore {
			asked.URL = "file:///shared"
		}
		w.PutSeed(seed.Seed{Meta: object.Meta{Key: object.Key{Name: string(name)}}, Backup: asked})
		w.stores[asked.URL] = &dataStore{content: map[backup.Object]writes{}}
		w.seeds[name] = &dataSeed{w: w, name: name, store: asked.URL}
		w.seeds[name].restart()
	}
	return w
}

func (w *dataWorld) require(holds bool, format string, args ...any) {
	if !holds && w.violation == "" {
		w.violation = fmt.Sprintf(format, args...)
	}
}

// touch gives the Shoot a new revision, and derives where it is as the adapter does.
func (w *dataWorld) touch() {
	w.tally["revisions"]++
	w.stored.Revision = object.Revision(fmt.Sprint(w.tally["revisions"]))
	w.stored.Seed, w.stored.Destination = shoot.Whereabouts(w.bound, w.stored.Status.Seed, w.stored.SeedIsOff)
}

// write is the gate of each write that a process makes. The process may die just before it.
func (w *dataWorld) write(apply func() error) error {
	if w.untilKill == 0 {
		return errKilled
	}
	w.untilKill--
	err := apply()
	w.checkCopies()
	return err
}

func (s *dataSeed) restart() {
	w := s.w
	w.starts++
	self := object.Operator{ID: fmt.Sprint("process-", w.starts), Version: "v1"}
	s.recording, s.jobs = false, map[string]*dataJob{}
	shoots := dataShoots{Shoots: w.Shoots(), w: w}
	s.heartbeat = &service.Seeds{Seeds: w.Seeds(), Sites: s, Events: s, Clock: w, Self: self, Period: time.Second}
	s.backups = &service.Backups{
		Backups: dataKeeper{s}, Stores: dataStores{w}, Records: dataRecords{w},
		Shoots: shoots, Catalogs: w, Sites: s, Events: s, Clock: w,
	}
	s.lifecycle = &service.Shoots{
		Shoots: shoots, CAs: w.ShootCAs(), Sites: s, Clusters: openClusters{}, Events: s, Clock: w, Backups: s.backups,
		Policy: shoot.Policy{Self: self, Started: w.Now(), SyncPeriod: time.Hour, RetryDuration: 1000 * time.Hour},
	}
}

// Record drops events.
func (*dataSeed) Record(object.Event) {}

// Site serves only the process's own Seed.
func (s *dataSeed) Site(name seed.Name) (ports.Site, bool) {
	site, _ := s.w.Site(name)
	site.ControlPlanes, site.ShootObjects = dataPlanes{s}, stateless{site.ShootObjects}
	site.Attempts = mortalAttempts{site.Attempts, s.w}
	return site, name == s.name
}

type mortalAttempts struct {
	ports.Attempts
	w *dataWorld
}

func (a mortalAttempts) Save(ctx context.Context, of object.Meta, attempt shoot.Attempt) error {
	return a.w.write(func() error { return a.Attempts.Save(ctx, of, attempt) })
}

func (a mortalAttempts) Forget(ctx context.Context, of object.Meta) error {
	return a.w.write(func() error { return a.Attempts.Forget(ctx, of) })
}

// stateless is for a Shoot without extensions.
type stateless struct{ ports.ShootObjects }

func (stateless) RefreshCluster(context.Context, shoot.Shoot) error                  { return nil }
func (stateless) ShareSecrets(context.Context, shoot.Shoot, []shoot.Order) error     { return nil }
func (stateless) ShareAccess(context.Context, shoot.TechnicalID, shoot.Access) error { return nil }
func (stateless) SaveState(context.Context, shoot.Shoot, bool) error                 { return nil }
func (stateless) KeepManagedObjects(context.Context, shoot.TechnicalID) error        { return nil }
func (stateless) AskToMigrate(context.Context, shoot.AskToMigrate) error             { return nil }

type dataShoots struct {
	ports.Shoots
	w *dataWorld
}

func (d dataShoots) Shoot(context.Context, object.Key) (shoot.Shoot, error) { return d.w.stored, nil }

func (d dataShoots) Facts(ctx context.Context, _ object.Key, _ ports.Freshness) (shoot.Facts, error) {
	catalog, err := d.w.Catalog(ctx, d.w.stored.Seed)
	return shoot.Facts{Shoot: d.w.stored, Project: "a", Catalog: catalog, GardenIdentity: fake.Identity}, err
}

func (d dataShoots) Apply(_ context.Context, change shoot.Change) error {
	w, s := d.w, &d.w.stored
	return w.write(func() error {
		switch c := change.(type) {
		case shoot.Protect:
			s.Protected = true
		case shoot.Release:
			*s = shoot.Shoot{}
			return nil
		case shoot.SetStatus:
			s.Status, s.Health = c.Status, *cmp.Or(c.Health, &s.Health)
			w.tally[fmt.Sprint(c.Status.Operation.Type, " ", c.Status.Operation.State)]++
		case shoot.SetHealth:
			s.Health = c.Health
		case shoot.RemoveAnnotations:
			s.Restore, s.SeedIsOff = backup.Restore{}, ""
		default:
			return fmt.Errorf("unknown change %T", change)
		}
		w.touch()
		return nil
	})
}

// dataPlane is a control plane. Its components start and stop at once.
type dataPlane struct {
	spec     shoot.ControlPlaneSpec
	copy     backup.Copy
	data     writes
	revision int64
	// hasServed is false for a copy that has only been made.
	hasServed bool
	// isAskedFor is true for restored data until they take effect. Their request may be taken back before that.
	isAskedFor bool
}

func (p *dataPlane) runsEtcd() bool { return p != nil && (!p.spec.Hibernated || p.spec.KeepEtcd) }

func (s *dataSeed) serves() bool { return !s.off && s.plane != nil && !s.plane.spec.Hibernated }

type dataPlanes struct{ s *dataSeed }

func (d dataPlanes) ObstacleToRestoring() string { return d.s.noRestores }

func (d dataPlanes) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	return d.s.w.write(func() error {
		if d.s.plane == nil && spec.Established {
			return errors.New("the control plane's data are missing")
		}
		d.s.plane = cmp.Or(d.s.plane, &dataPlane{revision: 1})
		d.s.plane.spec = spec
		d.s.plane.hasServed = d.s.plane.hasServed || !spec.Hibernated
		return nil
	})
}

func (d dataPlanes) Observe(context.Context, shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	p := d.s.plane
	if p == nil {
		return shoot.ControlPlane{}, nil
	}
	observed := shoot.ControlPlane{
		Exists: true, Running: p.runsEtcd(), Quiesced: p.spec.KeepEtcd, Seed: p.spec.ID.Seed, Copy: p.copy,
		KubernetesVersion: p.spec.KubernetesVersion, HasServed: true, LastServed: &shoot.Settings{},
		Access:     shoot.Access{URL: "https://" + string(d.s.name) + ".invalid"},
		Components: map[shoot.Component]shoot.Readiness{},
	}
	for _, component := range shoot.Components() {
		observed.Components[component] = shoot.Readiness{Ready: !p.spec.Hibernated}
	}
	observed.Components[shoot.Etcd] = shoot.Readiness{Ready: p.runsEtcd()}
	return observed, nil
}

func (d dataPlanes) Remove(context.Context, shoot.ControlPlaneID) error {
	return d.s.w.write(func() error {
		if d.s.plane != nil {
			d.s.w.require(d.s.mayBeRemoved(), "13: Seed %s has removed writes that its store does not have", d.s.name)
		}
		d.s.plane = nil
		return nil
	})
}

func (dataPlanes) Subscribe(context.Context, func(object.Key)) {}

type dataRecords struct{ w *dataWorld }

func (d dataRecords) Store(_ context.Context, name seed.Name) (backup.Store, error) {
	retention, err := backup.ParseRetention(nil)
	if d.w.seeds[name] == nil {
		return backup.Store{}, err
	}
	return backup.Store{URL: d.w.seeds[name].store, Retention: retention}, err
}

func (dataRecords) Project(context.Context, string) (object.UID, error)  { return "a", nil }
func (dataRecords) Manifest(context.Context, object.Key) (string, error) { return "{}", nil }

func (d dataRecords) Record(context.Context, backup.Owner) (backup.Record, error) {
	return d.w.record, nil
}

func (d dataRecords) Put(_ context.Context, r backup.Record) error {
	return d.w.write(func() error { d.w.record = r; return nil })
}

func (d dataRecords) Forget(ctx context.Context, owner backup.Owner) error {
	return d.Put(ctx, backup.Record{Owner: owner})
}
