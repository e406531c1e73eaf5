package app

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	controllermanager "github.com/gardener/gardener/pkg/apis/config/controllermanager/v1alpha1"
	gardenlet "github.com/gardener/gardener/pkg/apis/config/gardenlet/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	componentbase "k8s.io/component-base/config/v1alpha1"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

var (
	controllerManagerKind = controllermanager.SchemeGroupVersion.WithKind("ControllerManagerConfiguration")
	gardenletKind         = gardenlet.SchemeGroupVersion.WithKind("GardenletConfiguration")
)

func (c *Config) readControllerManager(r *keyReader) error {
	file, err := decode[controllermanager.ControllerManagerConfiguration](r)
	if err != nil {
		return err
	}
	controllermanager.SetObjectDefaults_ControllerManagerConfiguration(file)
	controllers := file.Controllers
	c.readWorkers(r, "project", controllers.Project.ConcurrentSyncs,
		ProjectController, ActivityController, StaleController, SizingController)
	c.readProjects(r, controllers.Project)
	c.readWorkers(r, "quota", controllers.Quota.ConcurrentSyncs, QuotaController)
	c.readShootQuota(r, controllers.ShootQuota)
	c.readWorkers(r, "secretBinding", controllers.SecretBinding.ConcurrentSyncs, SecretBindingController)
	c.readWorkers(r, "credentialsBinding", controllers.CredentialsBinding.ConcurrentSyncs, CredentialsBindingController)
	c.readWorkersIfAny(r, "cloudProfile", controllers.CloudProfile.ConcurrentSyncs, CloudProfileController)
	c.readWorkersIfAny(r, "namespacedCloudProfile", controllers.NamespacedCloudProfile.ConcurrentSyncs,
		NamespacedCloudProfileController)
	c.readWorkersIfAny(r, "exposureClass", controllers.ExposureClass.ConcurrentSyncs, ExposureClassController)
	c.readWorkersIfAny(r, "shootReference", controllers.ShootReference.ConcurrentSyncs, ShootReferenceController)
	c.readWorkers(r, "controllerRegistration", controllers.ControllerRegistration.ConcurrentSyncs, PlannerController)
	c.readWorkers(r, "controllerDeployment", controllers.ControllerDeployment.ConcurrentSyncs, DeploymentController)
	c.readWorkers(r, "seed", controllers.Seed.ConcurrentSyncs, MonitorController)
	c.readWorkersIfAny(r, "seedExtensionsCheck", controllers.SeedExtensionsCheck.ConcurrentSyncs,
		ExtensionsCheckController)
	readPeriod(r, "controllers.seed.monitorPeriod", controllers.Seed.MonitorPeriod, &c.SeedSilence)
	readPeriod(r, "controllers.seed.shootMonitorPeriod", controllers.Seed.ShootMonitorPeriod, &c.ShootSilence)
	readPeriod(r, "controllers.cacheSyncTimeout", controllers.CacheSyncTimeout, &c.CacheSyncTimeout)
	c.readConnection(r, file.GardenClientConnection)
	c.readElection(r, file.LeaderElection)
	c.readLogging(r, file.LogLevel, file.LogFormat)
	c.readServer(r, "server.healthProbes", file.Server.HealthProbes.BindAddress, int(file.Server.HealthProbes.Port))
	c.readServer(r, "server.metrics", file.Server.Metrics.BindAddress, int(file.Server.Metrics.Port))
	return nil
}

func (c *Config) readProjects(r *keyReader, file *controllermanager.ProjectControllerConfiguration) {
	const section = "controllers.project."
	readDays(r, section+"minimumLifetimeDays", *file.MinimumLifetimeDays, &c.Staleness.MinimumLifetime)
	readDays(r, section+"staleGracePeriodDays", *file.StaleGracePeriodDays, &c.Staleness.GracePeriod)
	readDays(r, section+"staleExpirationTimeDays", *file.StaleExpirationTimeDays, &c.Staleness.Expiration)
	readPeriod(r, section+"staleSyncPeriod", file.StaleSyncPeriod, &c.Staleness.SyncPeriod)
	r.use(section+"quotas", "")
	for i, quota := range file.Quotas {
		key := fmt.Sprintf("%squotas[%d].", section, i)
		rule, err := k8s.NewQuotaRule(quota.ProjectSelector, &quota.Config)
		if err != nil {
			r.use(key+"projectSelector", err.Error())
		}
		for resource, limit := range quota.Config.Spec.Hard {
			r.use(key+"config.spec.hard."+string(resource), unless(limit.Sign() >= 0, "must not be negative"))
		}
		c.Quotas = append(c.Quotas, rule)
	}
}

// readDays caps a period that stands for "never", which would otherwise overflow into "at once".
func readDays(r *keyReader, key string, days int32, into *time.Duration) {
	const longest = 100_000
	if r.use(key, unless(days >= 0, "must not be negative")) {
		*into = time.Duration(min(days, longest)) * day
	}
}

func (c *Config) readGardenlet(r *keyReader) error {
	file, err := decode[gardenlet.GardenletConfiguration](r)
	if err != nil {
		return err
	}
	gardenlet.SetObjectDefaults_GardenletConfiguration(file)
	controllers := file.Controllers
	c.readWorkers(r, "shoot", controllers.Shoot.ConcurrentSyncs, ShootController)
	c.readWorkers(r, "shootCare", controllers.ShootCare.ConcurrentSyncs, CareController)
	c.readWorkers(r, "controllerInstallationRequired", controllers.ControllerInstallationRequired.ConcurrentSyncs,
		RequiredController)
	c.readWorkers(r, "controllerInstallation", controllers.ControllerInstallation.ConcurrentSyncs, InstallationController)
	c.readWorkers(r, "controllerInstallationCare", controllers.ControllerInstallationCare.ConcurrentSyncs,
		InstallationCareController)
	readPeriod(r, "controllers.controllerInstallationCare.syncPeriod", controllers.ControllerInstallationCare.SyncPeriod,
		&c.InstallationCarePeriod)
	readSeconds(r, "controllers.shoot.dnsEntryTTLSeconds", *controllers.Shoot.DNSEntryTTLSeconds, &c.DNSTTL)
	readPeriod(r, "controllers.cacheSyncTimeout", controllers.CacheSyncTimeout, &c.CacheSyncTimeout)
	readPeriod(r, "controllers.shoot.syncPeriod", controllers.Shoot.SyncPeriod, &c.ShootSyncPeriod)
	readPeriod(r, "controllers.shoot.retryDuration", controllers.Shoot.RetryDuration, &c.ShootRetryDuration)
	readPeriod(r, "controllers.shootCare.syncPeriod", controllers.ShootCare.SyncPeriod, &c.CarePeriod)
	c.Workers[HostingController] = c.Workers[ShootController]/2 + 1
	c.readShoots(r, file)
	c.readRoom(r, file.Resources)
	r.use("seedClientConnection.kubeconfig", "")
	c.SeedKubeconfig = file.SeedClientConnection.Kubeconfig
	heartbeatSeconds := int64(*controllers.Seed.LeaseResyncSeconds)
	readSeconds(r, "controllers.seed.leaseResyncSeconds", heartbeatSeconds, &c.HeartbeatPeriod)
	template := file.SeedConfig
	if template != nil && r.use("seedConfig", nameProblem(template.Name)) {
		c.Seed, c.SeedTemplate = seed.Name(template.Name), &template.SeedTemplate
	}
	c.readConnection(r, file.GardenClientConnection.ClientConnectionConfiguration)
	c.readElection(r, file.LeaderElection)
	c.readLogging(r, file.LogLevel, file.LogFormat)
	c.readServer(r, "server.healthProbes", file.Server.HealthProbes.BindAddress, int(file.Server.HealthProbes.Port))
	c.readServer(r, "server.metrics", file.Server.Metrics.BindAddress, int(file.Server.Metrics.Port))
	return nil
}

func (c *Config) readShoots(r *keyReader, file *gardenlet.GardenletConfiguration) {
	r.use("controllers.shoot.respectSyncPeriodOverwrite", "")
	r.use("controllers.shoot.reconcileInMaintenanceOnly", "")
	c.RespectOverrides = *file.Controllers.Shoot.RespectSyncPeriodOverwrite
	c.InMaintenanceOnly = *file.Controllers.Shoot.ReconcileInMaintenanceOnly
	r.use("controllers.shootCare.conditionThresholds", "")
	c.Care.Thresholds = shoot.Thresholds{}
	for i, threshold := range file.Controllers.ShootCare.ConditionThresholds {
		key := fmt.Sprintf("controllers.shootCare.conditionThresholds[%d].duration", i)
		r.use(key, unless(threshold.Duration.Duration >= 0, "must not be negative"))
		c.Care.Thresholds[object.ConditionType(threshold.Type)] = threshold.Duration.Duration
	}
	stale := file.Controllers.ShootCare.StaleExtensionHealthChecks
	const staleSection = "controllers.shootCare.staleExtensionHealthChecks."
	readPeriod(r, staleSection+"threshold", stale.Threshold, &c.Care.HeartbeatThreshold)
	r.use(staleSection+"enabled", "")
	if !stale.Enabled {
		c.Care.HeartbeatThreshold = 0
	}
}

func (c *Config) readRoom(r *keyReader, resources *gardenlet.ResourcesConfiguration) {
	if resources == nil {
		return
	}
	limit, set := resources.Capacity["shoots"]
	if !set || !r.use("resources.capacity.shoots", unless(limit.Sign() > 0, "must be at least 1")) {
		return
	}
	reserved := resources.Reserved["shoots"]
	inRange := reserved.Sign() >= 0 && reserved.Cmp(limit) <= 0
	r.use("resources.reserved.shoots", unless(inRange, "must be between 0 and the capacity"))
	c.MaxControlPlanes = int(limit.Value())
	c.Room = seed.Room{Limited: true, Capacity: int(limit.Value()), Allocatable: int(limit.Value() - reserved.Value())}
}

func (c *Config) readWorkers(r *keyReader, section string, workers *int32, names ...Controller) {
	problem := unless(*workers >= 1, "must be at least 1; to switch a controller off, use --controllers")
	if r.use("controllers."+section+".concurrentSyncs", problem) {
		for _, name := range names {
			c.Workers[name] = int(*workers)
		}
	}
}

// readWorkersIfAny is for a key that an earlier release ignored. A file with a 0 there, which switches Gardener's
// controller off, has to keep loading, so such a value is still listed as ignored.
func (c *Config) readWorkersIfAny(r *keyReader, section string, workers *int32, name Controller) {
	if *workers > 0 {
		c.readWorkers(r, section, workers, name)
	}
}

func readPeriod(r *keyReader, key string, period *metav1.Duration, into *time.Duration) {
	if period != nil && r.use(key, unless(period.Duration > 0, "must be more than zero")) {
		*into = period.Duration
	}
}

func readSeconds(r *keyReader, key string, seconds int64, into *time.Duration) {
	readPeriod(r, key, &metav1.Duration{Duration: time.Duration(min(seconds, math.MaxInt32)) * time.Second}, into)
}

func (c *Config) readConnection(r *keyReader, connection componentbase.ClientConnectionConfiguration) {
	r.use("gardenClientConnection.kubeconfig", "")
	r.use("gardenClientConnection.qps", "")
	r.use("gardenClientConnection.burst", unless(connection.Burst >= 0, "must not be negative"))
	c.Kubeconfig = cmp.Or(connection.Kubeconfig, c.Kubeconfig)
	c.QPS, c.Burst = connection.QPS, int(connection.Burst)
}

func (c *Config) readElection(r *keyReader, file *componentbase.LeaderElectionConfiguration) {
	const section = "leaderElection."
	e := &c.Election
	c.LeaderElect = *file.LeaderElect
	e.Lease = object.Key{Namespace: file.ResourceNamespace, Name: file.ResourceName}
	r.use(section+"leaderElect", "")
	r.use(section+"resourceLock", unless(file.ResourceLock == "leases", "must be leases"))
	r.use(section+"resourceNamespace", strings.Join(validation.IsDNS1123Label(e.Lease.Namespace), "; "))
	r.use(section+"resourceName", strings.Join(validation.IsDNS1123Subdomain(e.Lease.Name), "; "))
	readPeriod(r, section+"retryPeriod", &file.RetryPeriod, &e.RetryPeriod)
	e.RenewDeadline, e.LeaseDuration = file.RenewDeadline.Duration, file.LeaseDuration.Duration
	allowsRetry := e.RenewDeadline > e.RetryPeriod*6/5
	r.use(section+"renewDeadline", unless(allowsRetry, "must be more than 1.2 times retryPeriod"))
	// A Lease stores whole seconds.
	outlastsRenewal := e.LeaseDuration.Truncate(time.Second) > e.RenewDeadline
	r.use(section+"leaseDuration", unless(outlastsRenewal, "must, in whole seconds, be more than renewDeadline"))
}

func (c *Config) readLogging(r *keyReader, level, format string) {
	levels := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "error": slog.LevelError}
	var known bool
	c.LogLevel, known = levels[level]
	r.use("logLevel", unless(known, fmt.Sprintf("%q is not debug, info or error", level)))
	r.use("logFormat", unless(format == "json" || format == "text", fmt.Sprintf("%q is not json or text", format)))
	c.LogJSON = format == "json"
}

// readServer listens on loopback unless told otherwise, where Gardener would listen everywhere.
func (c *Config) readServer(r *keyReader, section, host string, port int) {
	validHost := host == "" || net.ParseIP(host) != nil
	r.use(section+".bindAddress", unless(validHost, fmt.Sprintf("%q is not an IP address", host)))
	r.use(section+".port", strings.Join(validation.IsValidPortNum(port), "; "))
	address := net.JoinHostPort(cmp.Or(host, "127.0.0.1"), strconv.Itoa(port))
	if !slices.Contains(c.Addresses, address) {
		c.Addresses = append(c.Addresses, address)
	}
}

func nameProblem(name string) string {
	return unless(len(validation.IsDNS1123Label(name)) == 0, fmt.Sprintf("metadata.name %q is not a DNS label", name))
}

// unless returns the problem for keyReader.use, or "" if the value is fine.
func unless(fine bool, problem string) string {
	if fine {
		return ""
	}
	return problem
}
