package k8s

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/election"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/internal/sites"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Controllers runs the domain's services on a manager. Each Add method gives one
// service its watches; call them before the manager starts.
type Controllers struct {
	Manager manager.Manager
	Garden  *Cluster
	Sites   *Sites
	Metrics ports.Metrics
	Log     *slog.Logger
	// Lease, if set, must be won before anything runs. Its Fence belongs in the manager's clients.
	Lease *Lease
	// Troubles reports the passes that keep failing. The first Add method sets its Wake, and makes one if it is nil.
	Troubles *service.Troubles

	group      controller.Group
	heartbeats seeds.Health
	// connector is nil without AddSites.
	connector *sites.Connector
}

// Settings is what an operator can choose about a controller.
type Settings struct {
	Name    string
	Workers int
	// SyncTimeout limits the wait for the controller's caches; zero is the kit's default.
	SyncTimeout time.Duration
}

func (s Settings) inner() controller.Settings { return controller.Settings(s) }

// Reconciler is a service of the domain.
type Reconciler interface {
	Reconcile(context.Context, object.Key) (time.Duration, error)
}

// prepared returns the group with the exported fields as they are now: a program may set them one by one.
func (c *Controllers) prepared() *controller.Group {
	if c.Troubles == nil {
		c.Troubles = &service.Troubles{
			Troubles: NewTroubles(c.Garden),
			Events:   NewEvents(c.Garden),
			Clock:    clock.RealClock{},
		}
	}
	g := &c.group
	g.Manager = c.Manager
	g.Garden = c.Garden.inner()
	g.Metrics = c.Metrics
	g.Log = c.Log
	g.Troubles = c.Troubles
	if c.Sites != nil {
		g.Sites = &c.Sites.open
	}
	g.Candidate = c.candidate()
	return g
}

func (c *Controllers) candidate() *election.Candidate {
	if c.Lease == nil {
		return nil
	}
	return c.Lease.candidate
}

// Run starts the manager, and returns when the context ends or, with ErrLeaseLost, the Lease is lost.
func (c *Controllers) Run(ctx context.Context) error {
	c.group.Candidate = c.candidate() // A program may have changed the Lease after the last Add.
	if c.Lease == nil {
		return c.Manager.Start(ctx)
	}
	c.Log.Info("Waiting for the Lease", "lease", c.Lease.candidate.LeaseName())
	return c.Lease.candidate.Lead(ctx, c.Manager.Start)
}

// Ready fails while any controller still waits for its caches. A replica that stands by is ready.
func (c *Controllers) Ready() error {
	if c.Lease != nil && !c.Lease.candidate.HasWon() {
		return nil
	}
	return c.group.Ready()
}

// AwaitReady returns once every controller works, or the context ends.
func (c *Controllers) AwaitReady(ctx context.Context) error { return c.group.AwaitReady(ctx) }

// Healthy fails while the process's own Seed is out of reach, or its heartbeats keep failing.
// Another Seed's trouble is reported on that Seed: a restart would not cure it, and would disturb all others.
func (c *Controllers) Healthy() error {
	if c.connector == nil {
		return nil
	}
	return errors.Join(c.heartbeats.Check(c.connector.Own), c.connector.CheckOwn())
}
