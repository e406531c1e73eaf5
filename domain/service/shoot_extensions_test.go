package service_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports/fake"
)

func addon(name string) extension.Resource { return extension.Resource{Kind: "Extension", Type: name} }

// cloudStory has a Seed with DNS, and one extension, run by hand, that serves all that cloudShoot needs.
func cloudStory(t *testing.T) *shootStory {
	s := newShootStory(t)
	s.PutSeed(seed.Seed{Meta: meta(local), Provider: "aws", DNS: seed.DNS{
		Internal: seed.Domain{Name: "example.net", Provider: "route53"},
		Defaults: []seed.Domain{{Name: "example.com", Provider: "route53"}},
	}})
	s.heartbeat()
	s.PutRegistration(extension.Registration{
		Meta: meta(object.Key{Name: "cloud"}),
		Resources: []extension.Resource{
			{Kind: "Infrastructure", Type: "aws"},
			{Kind: "ControlPlane", Type: "aws"},
			worker,
			network,
			{Kind: "DNSRecord", Type: "route53"},
			{Kind: "OperatingSystemConfig", Type: "linux"},
			{Kind: "ContainerRuntime", Type: "gvisor"},
			addon("early"),
			addon("plain"),
			addon("late"),
		},
		Traits: map[extension.Resource]extension.Traits{
			addon("early"): {Reconcile: extension.BeforeAPIServer, Delete: extension.AfterAPIServer},
			addon("plain"): {ForShoots: true, Workerless: true},
			addon("late"):  {ForShoots: true, Reconcile: extension.AfterWorker},
		},
	})
	return s
}

var cloudInstallation = extension.Installation{
	Meta:         meta(object.Key{Name: "cloud-1"}),
	Seed:         "local",
	Registration: "cloud",
}

func cloudShoot(key object.Key) fake.Shoot {
	s := newShoot(key)
	s.Provider, s.Network, s.Domain.Name = "aws", "calico", key.Name+".dev.example.com"
	s.Pools = []shoot.Pool{{Name: "pool", OperatingSystem: "linux", Hash: "h", Runtimes: []string{"gvisor"}}}
	s.Extensions = map[string]bool{"early": true}
	return s
}

func runningCloudShoot(t *testing.T) *shootStory {
	s := cloudStory(t)
	s.PutShoot(cloudShoot(demo))
	s.runExtensions(fake.Succeed)
	require.Equal(t, "Create Succeeded", s.state())
	return s
}

// runExtensions lets the extensions act until nothing new is asked of them. Each item of the result lists the
// objects that were waiting for their extension at the same time.
func (s *shootStory) runExtensions(act func(*shoot.ExtensionObject)) (rounds []string) {
	for {
		s.settle()
		var waiting []string
		s.site.Extend(func(o *shoot.ExtensionObject) {
			if o.Pending || o.Terminating {
				waiting = append(waiting, string(o.Kind)+" "+strings.TrimPrefix(o.Key.Name, "gardener-node-agent-"))
				act(o)
			}
		})
		slices.Sort(waiting)
		round := strings.Join(waiting, ", ")
		if round == "" || slices.Contains(rounds, round) {
			return rounds
		}
		rounds = append(rounds, round)
	}
}

// failing is an extension that reports an error for objects of one kind.
func failing(kind extension.Kind, codes ...shoot.ErrorCode) func(*shoot.ExtensionObject) {
	return func(o *shoot.ExtensionObject) {
		fake.Succeed(o)
		if o.Kind == kind {
			o.Protected, o.Operation.State = true, shoot.Error
			o.Error = &shoot.CodedError{Message: "the cloud says no", Codes: codes}
		}
	}
}

func TestObjectsComeAndGoInOrderAndIndependentOnesTogether(t *testing.T) {
	s := cloudStory(t)
	s.PutShoot(cloudShoot(demo))

	assert.Equal(t, []string{
		"DNSRecord demo-external, DNSRecord demo-internal, Infrastructure demo",
		"Extension early",
		"ContainerRuntime gvisor-pool, ControlPlane demo, Extension plain",
		"Network demo, OperatingSystemConfig pool-h-init, OperatingSystemConfig pool-h-original",
		"Worker demo",
		"Extension late",
	}, s.runExtensions(fake.Succeed))
	require.Equal(t, "Create Succeeded", s.state())
	assert.Equal(t, "https://api.demo.dev.example.com", s.status().URL)
	assert.Equal(t, "https://api.demo.dev.internal.example.net", s.status().InternalURL)
	assert.Equal(t, healthy, s.check(), "nothing is said about nodes")

	s.Delete(ref(object.Shoot, demo))
	assert.Equal(t, []string{
		"ContainerRuntime gvisor-pool, Network demo, Worker demo",
		"OperatingSystemConfig pool-h-init, OperatingSystemConfig pool-h-original",
		"Extension late, Extension plain",
		"ControlPlane demo",
		"DNSRecord demo-external, Extension early, Infrastructure demo",
		"DNSRecord demo-internal",
	}, s.runExtensions(fake.Succeed))
	assert.Equal(t, "gone", s.state())
	assert.False(t, s.site.HasCluster("shoot--dev--demo"))
}

func TestAWorkerlessShootHasOnlyRecordsAndExtensions(t *testing.T) {
	s, workerless := cloudStory(t), cloudShoot(demo)
	workerless.Pools, workerless.Extensions = nil, nil
	s.PutShoot(workerless)

	rounds := s.runExtensions(fake.Succeed)
	assert.Equal(t, []string{"DNSRecord demo-external, DNSRecord demo-internal, Extension plain"}, rounds)
	assert.Equal(t, "Create Succeeded", s.state())
	assert.True(t, s.site.HasCluster("shoot--dev--demo"))
}

func TestAnExtensionsSuccessFromBeforeTheTriggerDoesNotCount(t *testing.T) {
	s := runningCloudShoot(t)
	s.Advance(time.Minute)
	s.Nudge(demo, false)

	onlyPickUp := func(o *shoot.ExtensionObject) { o.Pending, o.ObservedGeneration = false, o.Generation }
	rounds := s.runExtensions(onlyPickUp)
	assert.Equal(t, []string{"Extension early"}, rounds, "the Infrastructure and the records have no task")
	assert.Equal(t, "Reconcile Processing", s.state())

	s.site.Extend(fake.Succeed)
	s.runExtensions(fake.Succeed)
	assert.Equal(t, "Reconcile Succeeded", s.state())
}

func TestATaskTriggersItsObjectOnce(t *testing.T) {
	s := runningCloudShoot(t)

	s.edit(func(stored *fake.Shoot) { stored.Tasks = []shoot.Task{"somebodyElses", shoot.InfrastructureTask} })
	s.Nudge(demo, false)

	assert.Equal(t, "Infrastructure demo", s.runExtensions(fake.Succeed)[0])
	assert.Equal(t, []shoot.Task{"somebodyElses"}, s.Shoot(demo).Tasks)
}

func TestAnErrorThatOutlastsItsGraceFailsTheShoot(t *testing.T) {
	s := cloudStory(t)
	s.PutShoot(cloudShoot(demo))
	require.Len(t, s.runExtensions(failing("Infrastructure", "ERR_INFRA_QUOTA_EXCEEDED")), 1)
	require.Equal(t, 3*time.Minute, s.again())
	require.Equal(t, "Create Processing", s.state())

	s.Advance(3 * time.Minute)

	assert.Empty(t, s.runExtensions(fake.Succeed), "no Worker")
	assert.Equal(t, "Create Failed", s.state())
	assert.Equal(t, []shoot.StepError{{
		Step: shoot.DeployInfrastructure, Codes: []shoot.ErrorCode{"ERR_INFRA_QUOTA_EXCEEDED"}, Updated: s.Now(),
		Description: "Reconciling the Infrastructure: " +
			"Error while waiting for Infrastructure shoot--dev--demo/demo to become ready: " +
			"error during reconciliation: the cloud says no",
	}}, s.status().Errors)
}

func TestADisabledExtensionIsDeletedAndAwaited(t *testing.T) {
	s := runningCloudShoot(t)

	s.edit(func(stored *fake.Shoot) { stored.Extensions = map[string]bool{"early": true, "plain": false} })
	s.runExtensions(func(o *shoot.ExtensionObject) { fake.Succeed(o); o.Protected = true })
	description := "Deleting unwanted Extensions: Extension plain: it is not gone yet"
	assert.Equal(t, description, s.status().Operation.Description)

	assert.Equal(t, []string{"Extension plain"}, s.runExtensions(fake.Succeed))
	assert.Equal(t, "Reconcile Succeeded", s.state())
}

func TestHibernationKeepsAllButTheRecordsAndDeletionWakesTheCluster(t *testing.T) {
	s := runningCloudShoot(t)
	id := s.Shoot(demo).ControlPlaneID()

	s.edit(func(stored *fake.Shoot) { stored.Hibernation.Enabled = true })
	rounds := s.runExtensions(fake.Succeed)
	assert.Equal(t, "DNSRecord demo-external, DNSRecord demo-internal, Extension early", rounds[len(rounds)-1])
	require.True(t, s.status().Hibernated)
	require.False(t, s.plane(id).Running)

	s.Delete(ref(object.Shoot, demo))
	s.settle()
	assert.True(t, s.plane(id).Running, "extensions clean up inside it")
	s.runExtensions(fake.Succeed)
	assert.Equal(t, "gone", s.state())
}

func TestAForcedDeletionDeletesEverythingAtOnce(t *testing.T) {
	s := runningCloudShoot(t)
	s.Delete(ref(object.Shoot, demo))
	s.runExtensions(failing("Worker", "ERR_INFRA_UNAUTHORIZED"))
	s.Advance(10 * time.Minute)
	require.Equal(t, "Delete Failed", s.settle())
	require.Equal(t, []shoot.ErrorCode{"ERR_INFRA_UNAUTHORIZED"}, s.status().Errors[0].Codes)

	s.edit(func(stored *fake.Shoot) { stored.Forced = true })

	everything := "ControlPlane demo, DNSRecord demo-external, DNSRecord demo-internal, " +
		"Extension early, Extension late, Extension plain, Infrastructure demo, " +
		"OperatingSystemConfig pool-h-init, OperatingSystemConfig pool-h-original, Worker demo"
	assert.Equal(t, []string{everything}, s.runExtensions(fake.Succeed))
	assert.Equal(t, "gone", s.state())
}

func TestAShootNamesTheTypeThatNobodyServes(t *testing.T) {
	s, needy := cloudStory(t), cloudShoot(demo)
	needy.Network = "cilium"
	s.PutShoot(needy)

	assert.Empty(t, s.runExtensions(fake.Succeed))
	assert.Contains(t, s.status().Operation.Description, "no ControllerRegistration serves Network/cilium")

	s.PutSeed(seed.Seed{Meta: meta(local), Provider: "aws", Simulated: []string{"cilium"}})
	s.heartbeat()
	s.runExtensions(fake.Succeed)
	assert.Equal(t, "Create Succeeded", s.state())
	assert.Contains(t, object.Find(s.Shoot(demo).Health.Constraints, shoot.Simulated).Message, "[Network/cilium]")
}

func TestAReportCountsWhileItsExtensionHasAHeartbeat(t *testing.T) {
	s := runningCloudShoot(t)
	s.care.Policy.HeartbeatThreshold = 5 * time.Minute
	s.PutInstallation(cloudInstallation)
	s.site.Beat("extension-cloud-1")
	report := func(status object.ConditionStatus) []string {
		s.site.Extend(func(o *shoot.ExtensionObject) {
			if o.Kind == "Worker" {
				o.Reports = []object.Condition{shoot.EveryNodeReady.Is(status, "Checked", "two machines failed")}
			}
		})
		return s.check()
	}

	assert.Subset(t, report(object.False), []string{"unhealthy", "False WorkerUnhealthyReport"})
	assert.Contains(t, object.Find(s.Shoot(demo).Health.Conditions, shoot.EveryNodeReady).Message, "two machines failed")
	assert.Equal(t, healthy, report(object.True))

	s.Advance(6 * time.Minute)
	assert.Subset(t, report(object.True), []string{"unknown", "Unknown WorkerOutdatedHealthCheckReport"})
}

func TestAChangedInstallationWakesTheShootsWithItsOperatingSystem(t *testing.T) {
	s := cloudStory(t)
	s.PutInstallation(cloudInstallation)
	for name, change := range map[string]func(*fake.Shoot){
		"demo":       func(*fake.Shoot) {},
		"other-os":   func(s *fake.Shoot) { s.Pools[0].OperatingSystem = "flatcar" },
		"other-seed": func(s *fake.Shoot) { s.Seed = "other" },
		"workerless": func(s *fake.Shoot) { s.Pools = nil },
	} {
		stored := cloudShoot(inDev(name))
		stored.Seed = "local"
		change(&stored)
		s.PutShoot(stored)
	}
	var woken []object.Key
	updates := service.Updates{
		Installations: s.Installations(),
		Shoots:        s.Shoots(),
		Sites:         s,
		Events:        s,
		Wake:          func(key object.Key) { woken = append(woken, key) },
	}

	settle(t, s.Garden, updates.Reconcile, object.Key{Name: "cloud-1"})

	assert.Equal(t, []object.Key{demo}, woken)
	assert.Equal(t, []string{"Normal ExtensionUpdated"}, events(s.Garden))
}
