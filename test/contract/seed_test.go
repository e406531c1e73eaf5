package contract

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/ports/fake"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestSeedClusterPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		cluster := harness.Must(w.Cluster.Probe(t.Context()))(t)
		assert.Regexp(t, `^v1\.\d+\.\d+`, cluster.KubernetesVersion)
		assert.NotEmpty(t, cluster.Identity)

		s := w.newShoot(t, "demo", "")
		s.Status.TechnicalID = shoot.TechnicalID("shoot--" + w.name + "--demo")
		assert.True(t, harness.Must(w.Cluster.DeleteNamespace(t.Context(), s.Status.TechnicalID))(t), "there is none yet")
		for range 2 {
			catalog := extension.Catalog{Seed: seed.Seed{Provider: "local"}}
			assert.True(t, harness.Must(w.Cluster.EnsureNamespace(t.Context(), s, catalog))(t))
		}
		assert.False(t, harness.Must(w.Cluster.DeleteNamespace(t.Context(), s.Status.TechnicalID))(t))
		harness.Eventually(t, func(c *assert.CollectT) {
			assert.True(c, harness.Must(w.Cluster.DeleteNamespace(t.Context(), s.Status.TechnicalID))(c))
		})
	})
}

func TestAttemptsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		s := object.Meta{Key: w.key("demo"), UID: object.UID(w.name)}
		namesake := object.Meta{Key: s.Key, UID: s.UID + "-later"}
		for number := 1; number <= 2; number++ {
			attempt := shoot.Attempt{Generation: 3, Started: noon.Add(time.Nanosecond), Number: number}
			require.NoError(t, w.Attempts.Save(t.Context(), s, attempt))
			assert.Equal(t, attempt, harness.Must(w.Attempts.Attempt(t.Context(), s))(t))
			assert.Zero(t, harness.Must(w.Attempts.Attempt(t.Context(), namesake))(t))
		}
		for range 2 {
			require.NoError(t, w.Attempts.Forget(t.Context(), s))
			assert.Zero(t, harness.Must(w.Attempts.Attempt(t.Context(), s))(t))
		}
	})
}

func TestExtensionObjectsPort(t *testing.T) {
	onFakeAndReal(t, func(t *testing.T, w world) {
		of := func(name string) extension.Resource {
			return extension.Resource{Kind: "Extension", Type: w.name + name}
		}
		w.PutExtensionObject(fake.ExtensionObject{Key: w.key("a"), Resource: of("plain")})
		w.PutExtensionObject(fake.ExtensionObject{Key: w.key("b"), Resource: of("seed"), Class: "seed"})
		w.PutExtensionObject(fake.ExtensionObject{Key: w.key("c"), Resource: of("garden"), Class: "garden"})
		for resource, want := range map[extension.Resource]extension.Usage{
			of("plain"):                              extension.InUse,
			of("seed"):                               extension.InUse,
			of("garden"):                             extension.Unused,
			of("PLAIN"):                              extension.Unused,
			{Kind: "Worker", Type: of("plain").Type}: extension.Unused,
			{Kind: "Unheard", Type: "of"}:            extension.NotYetKnown,
		} {
			usage := cachedCatchesUp(t, func(fresh ports.Freshness) (extension.Usage, error) {
				return w.ExtensionObjects.Usage(t.Context(), resource, fresh)
			})
			assert.Equal(t, want, usage, "%s", resource)
		}
	})
}

func TestControlPlanesAndShootClustersPorts(t *testing.T) {
	t.Run("fake", func(t *testing.T) {
		w := fakeWorld(t)
		controlPlanesContract(t, w.ControlPlanes, w.clusters)
	})
	t.Run("processes", func(t *testing.T) {
		harness.NeedUp(t)
		controlPlanesContract(t, harness.NewHost(t, t.TempDir()), k8s.NewShootClusters("test"))
	})
}

// controlPlanesContract does not poll. Like the Shoot controller, it looks again only when Subscribe reports a change.
func controlPlanesContract(t *testing.T, planes ports.ControlPlanes, clusters ports.ShootClusters) {
	id := shoot.ControlPlaneID{
		Name:  "shoot--dev--demo",
		Shoot: object.Key{Namespace: "garden-dev", Name: "demo"},
		UID:   "first",
		Seed:  "local",
	}
	namesake := shoot.ControlPlaneID{Name: id.Name, Shoot: id.Shoot, UID: "second", Seed: id.Seed}
	changes := make(chan object.Key, 1000)
	planes.Subscribe(t.Context(), func(key object.Key) { changes <- key })
	await := func(met func(shoot.ControlPlane) bool) shoot.ControlPlane {
		t.Helper()
		for {
			plane := harness.Must(planes.Observe(t.Context(), id))(t)
			if met(plane) {
				return plane
			}
			select {
			case key := <-changes:
				require.Equal(t, id.Shoot, key)
			case <-time.After(harness.Patience):
				require.FailNow(t, "no change was announced", "%+v", plane.Components)
			}
		}
	}

	wanted := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: "0.1.0"}
	coded, isCoded := errors.AsType[*shoot.CodedError](planes.Ensure(t.Context(), wanted))
	require.True(t, isCoded)
	assert.Equal(t, []shoot.ErrorCode{shoot.ConfigurationProblem}, coded.Codes)
	assert.Zero(t, harness.Must(planes.Observe(t.Context(), id))(t))

	spec := shoot.ControlPlaneSpec{ID: id, KubernetesVersion: controlplane.KubernetesVersion}
	require.NoError(t, planes.Ensure(t.Context(), spec))
	access := await(func(p shoot.ControlPlane) bool { return p.Access.URL != "" }).Access
	running := await(func(p shoot.ControlPlane) bool { return p.Components[shoot.ControllerManager].Ready })
	assert.Equal(t, access, running.Access, "it never changes")
	assert.Equal(t, shoot.Probe{StatusCode: http.StatusOK}, clusters.Probe(t.Context(), access))
	for range 2 {
		require.NoError(t, clusters.GrantAccess(t.Context(), access))
	}

	require.NoError(t, planes.Ensure(t.Context(), spec))
	_ = planes.Remove(t.Context(), namesake) // A host may refuse, or find nothing to do.
	assert.Equal(t, running, harness.Must(planes.Observe(t.Context(), id))(t), "neither disturbs it")
	assert.False(t, harness.Must(planes.Observe(t.Context(), namesake))(t).Exists)

	assert.Empty(t, harness.Must(clusters.Webhooks(t.Context(), access))(t))
	cleaningContract(t, clusters, access)

	spec.Hibernated, spec.Established = true, true
	require.NoError(t, planes.Ensure(t.Context(), spec))
	asleep := await(func(p shoot.ControlPlane) bool { return !p.Running })
	assert.Equal(t, access, asleep.Access)
	assert.Error(t, clusters.Probe(t.Context(), access).Err)
	_, err := clusters.Clean(t.Context(), access)
	assert.Error(t, err)

	for range 2 {
		require.NoError(t, planes.Remove(t.Context(), id))
		await(func(p shoot.ControlPlane) bool { return !p.Exists })
	}
	assert.ErrorContains(t, planes.Ensure(t.Context(), spec), "missing", "it was established")
	assert.Error(t, clusters.GrantAccess(t.Context(), access))
}

func TestMetricsPort(t *testing.T) {
	registry, faked := prometheus.NewPedanticRegistry(), &fake.Metrics{}
	for kind, c := range map[string]struct {
		port   ports.Metrics
		scrape func() fake.Reading
	}{
		"fake": {faked, func() fake.Reading { return faked.Scrape("shoot") }},
		"real": {harness.Must(metrics.New(registry))(t), func() fake.Reading { return scrape(t, registry) }},
	} {
		t.Run(kind, func(t *testing.T) {
			load, unreadable := ports.Load{Running: 2, Queued: 7, Oldest: 3 * time.Second}, error(nil)
			c.port.Track("shoot", func() (ports.Load, error) { return load, unreadable })
			c.port.Observe("shoot", time.Second, false)
			c.port.Observe("shoot", 4*time.Second, true)
			assert.Equal(t, fake.Reading{Load: load, Passes: 2, Failures: 1, Took: 5 * time.Second}, c.scrape())

			load, unreadable = ports.Load{}, errors.New("it has stopped")
			assert.Equal(t, fake.Reading{Passes: 2, Failures: 1, Took: 5 * time.Second, ScrapeFailures: 1}, c.scrape())
		})
	}
}

func scrape(t *testing.T, registry *prometheus.Registry) (r fake.Reading) {
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
	for _, family := range harness.Must(registry.Gather())(t) {
		switch m := family.GetMetric()[0]; family.GetName() {
		case "espalier_controller_running_workers":
			r.Running = int(m.GetGauge().GetValue())
		case "espalier_controller_queue_depth":
			r.Queued = int(m.GetGauge().GetValue())
		case "espalier_controller_oldest_reconcile_age_seconds":
			r.Oldest = seconds(m.GetGauge().GetValue())
		case "espalier_controller_reconcile_duration_seconds":
			r.Passes, r.Took = int(m.GetHistogram().GetSampleCount()), seconds(m.GetHistogram().GetSampleSum())
		case "espalier_controller_reconcile_errors_total":
			r.Failures = int(m.GetCounter().GetValue())
		case "espalier_controller_scrape_failures_total":
			r.ScrapeFailures = int(m.GetCounter().GetValue())
		}
	}
	return r
}
