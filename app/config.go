package app

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/controlplane/pods"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Config is everything that can be chosen about the controllers. Start from DefaultConfig.
type Config struct {
	// Controllers are those that run.
	Controllers []Controller
	// Workers is the number of passes that each may run at once.
	Workers          map[Controller]int
	CacheSyncTimeout time.Duration
	// With LeaderElect, they run only while the process holds a Lease. That is in
	// the garden or, if none of the garden's controllers runs, in SeedCluster.
	LeaderElect bool
	Election    k8s.Election

	Staleness project.StalePolicy
	// Quotas are tried in order on each Project.
	Quotas []project.QuotaRule
	// ShootQuotaSyncPeriod is the longest time between two checks of a Shoot whose Quota limits its lifetime.
	ShootQuotaSyncPeriod time.Duration

	// SeedSilence is how long a Seed may go without a heartbeat before it counts as not ready.
	// ShootSilence is how much later the health of its Shoots becomes Unknown.
	SeedSilence, ShootSilence time.Duration

	// Seed is the one that the process is configured as, if any. Unless the garden has a Secret
	// for it, it lives in SeedCluster or, if that is nil, in the garden's cluster.
	Seed        seed.Name
	SeedCluster *rest.Config
	// SeedSelector chooses the Seeds that the Seed's controllers serve. Without one, they serve Seed.
	SeedSelector labels.Selector
	// Room is how many Shoots each of those Seeds may host. If it is limited, it is published for the scheduler.
	Room               seed.Room
	HeartbeatPeriod    time.Duration
	ShootSyncPeriod    time.Duration
	ShootRetryDuration time.Duration
	// RespectOverrides and InMaintenanceOnly are as in shoot.Policy.
	RespectOverrides, InMaintenanceOnly bool
	CarePeriod                          time.Duration
	Care                                shoot.CarePolicy
	InstallationCarePeriod              time.Duration
	DNSTTL                              time.Duration
	// Pods says how control planes run as pods. It has no effect if ports.ControlPlanes is replaced.
	Pods pods.Options

	// Addresses each serve /metrics, /healthz and /readyz.
	Addresses []string
	// ShootMetrics adds a series for each Shoot.
	ShootMetrics bool
	// QPS and Burst limit requests for each kind; a negative QPS means no limit.
	QPS   float32
	Burst int

	// The modules do not read the following fields. Load fills them for the program around the modules.

	// SeedTemplate, if set, is what Seed is to be created from if it is missing.
	SeedTemplate *gardenv1beta1.SeedTemplate
	// MaxControlPlanes is how many may run as processes at once.
	MaxControlPlanes int
	LogLevel         slog.Level
	LogJSON          bool
	// Kubeconfig is the garden's, and SeedKubeconfig that of SeedCluster.
	Kubeconfig, SeedKubeconfig string
}

const day = 24 * time.Hour

// DefaultConfig runs AllControllers with Gardener's defaults, elects no leader and opens no port.
func DefaultConfig() Config {
	workers := map[Controller]int{}
	for _, c := range controllerTable {
		workers[c.name] = c.workers
	}
	return Config{
		Controllers:      AllControllers(),
		Workers:          workers,
		CacheSyncTimeout: 2 * time.Minute,
		Election: k8s.Election{
			Lease:         object.Key{Namespace: "garden", Name: "espalier-leader-election"},
			LeaseDuration: 15 * time.Second,
			RenewDeadline: 10 * time.Second,
			RetryPeriod:   2 * time.Second,
		},
		Staleness:              project.DefaultStalePolicy(),
		ShootQuotaSyncPeriod:   time.Hour,
		SeedSilence:            40 * time.Second,
		ShootSilence:           200 * time.Second,
		Seed:                   "local",
		HeartbeatPeriod:        2 * time.Second,
		ShootSyncPeriod:        time.Hour,
		ShootRetryDuration:     12 * time.Hour,
		CarePeriod:             time.Minute,
		Care:                   shoot.CarePolicy{HeartbeatThreshold: 5 * time.Minute},
		InstallationCarePeriod: 30 * time.Second,
		DNSTTL:                 2 * time.Minute,
		QPS:                    -1,
		MaxControlPlanes:       20,
	}
}

// ShootPolicy returns the part that shoot.Decide reads.
func (c Config) ShootPolicy() shoot.Policy {
	return shoot.Policy{
		SyncPeriod:        c.ShootSyncPeriod,
		RetryDuration:     c.ShootRetryDuration,
		RespectOverrides:  c.RespectOverrides,
		InMaintenanceOnly: c.InMaintenanceOnly,
	}
}

// MonitorPolicy returns the part that seed.Monitor reads.
func (c Config) MonitorPolicy() seed.MonitorPolicy {
	return seed.MonitorPolicy{Period: c.SeedSilence, ShootPeriod: c.ShootSilence}
}

// Runs reports whether any of the controllers is to run.
func (c Config) Runs(names ...Controller) bool {
	return slices.ContainsFunc(names, func(name Controller) bool { return slices.Contains(c.Controllers, name) })
}

// Select narrows the controllers in kube-controller-manager's notation: "*" is
// all that would otherwise run, "name" adds one and "-name" takes one out. The
// first mention of a name counts.
func (c *Config) Select(selection []string) error {
	known := controllersWhere(func(controllerSpec) bool { return true })
	chosen := map[Controller]bool{}
	for _, item := range slices.Backward(selection) {
		name, off := strings.CutPrefix(item, "-")
		if item != "*" && !slices.Contains(known, Controller(name)) {
			return fmt.Errorf("there is no controller %q; choose from %v", name, known)
		}
		chosen[Controller(name)] = !off
	}
	c.Controllers = slices.DeleteFunc(known, func(name Controller) bool {
		on, named := chosen[name]
		if !named {
			on = chosen["*"] && c.Runs(name)
		}
		return !on
	})
	return nil
}
