package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

// BenchmarkOneExtensionObject has one object's health change again and again, among others that do not.
func BenchmarkOneExtensionObject(b *testing.B) {
	const changes = 600
	g := harness.Up(b, b.TempDir(), "--controllers=", "--simulate", "all")
	var lists atomic.Int64
	_, stop := serveWithoutServers(b, g, harness.CountLists("", &lists))
	defer stop()
	g.Register(b, "bench", "Always", gardenv1.HelmControllerDeployment{
		RawChart: harness.ChartOf(b, harness.SettingsChart),
	})
	s := harness.ShootWith(b, *g.ReadyProject(b).Spec.Namespace, "spec: {extensions: [{type: bench}]}")
	require.NoError(b, g.Create(b.Context(), s))
	g.AwaitHealthy(b, s)
	view := cachedReader(b, g.Cluster)
	object := harness.ExtensionOf(s.Status.TechnicalID, "bench")
	existing := 1
	pid := os.Getpid()

	for _, total := range []int{100, 10_000} {
		times(b, total-existing, func(i int) error {
			other := harness.ExtensionOf("default", "bench")
			other.Name = fmt.Sprint("other-", existing+i)
			return g.Create(b.Context(), other)
		})
		existing = total
		cpu := -time.Hour
		until(b, 3*time.Second, func() bool { before := cpu; cpu = cpuOf(b, pid); return cpu-before < 100*time.Millisecond })
		b.Run(fmt.Sprint("Among", total), func(b *testing.B) {
			before, cpu := lists.Load(), cpuOf(b, pid)
			for i := range changes {
				script, want := []string{"unhealthy", ""}[i%2], []string{"False", "True"}[i%2]
				require.NoError(b, g.MergePatch(b, object, `{"metadata":{"annotations":{"espalier.dev/simulate":"`+script+`"}}}`))
				until(b, 5*time.Millisecond, func() bool {
					require.NoError(b, view.Get(b.Context(), client.ObjectKeyFromObject(s), s))
					return string(harness.Condition(s.Status.Conditions, "SystemComponentsHealthy").Status) == want
				})
			}
			report(b, map[string]float64{
				"cpu-ms/change": float64((cpuOf(b, pid) - cpu).Milliseconds()) / changes,
				"lists":         float64(lists.Load() - before),
			})
		})
	}
}

// stubPlanes stands in for control planes and their clusters, and starts nothing. Ensure fails for the Shoots whose
// names begin with "failing".
type stubPlanes struct {
	ports.ShootClusters
	access          shoot.Access
	retries, checks rate
}

func (h *stubPlanes) Ensure(_ context.Context, spec shoot.ControlPlaneSpec) error {
	if strings.HasPrefix(spec.ID.Shoot.Name, "failing") {
		h.retries.note(spec.ID.Shoot.Name)
		return errors.New("it fails")
	}
	return nil
}

func (h *stubPlanes) Observe(context.Context, shoot.ControlPlaneID) (shoot.ControlPlane, error) {
	ready := map[shoot.Component]shoot.Readiness{}
	for _, component := range shoot.Components() {
		ready[component] = shoot.Readiness{Ready: true}
	}
	return shoot.ControlPlane{
		Exists:            true,
		Running:           true,
		KubernetesVersion: controlplane.KubernetesVersion,
		Access:            h.access,
		Components:        ready,
	}, nil
}

func (h *stubPlanes) Probe(context.Context, shoot.Access) shoot.Probe {
	h.checks.note(rand.Text())
	return shoot.Probe{StatusCode: http.StatusOK}
}

func (*stubPlanes) Remove(context.Context, shoot.ControlPlaneID) error { return nil }

func (*stubPlanes) Subscribe(context.Context, func(object.Key)) {}

func (*stubPlanes) GrantAccess(context.Context, shoot.Access) error { return nil }

func (*stubPlanes) Webhooks(context.Context, shoot.Access) ([]shoot.Webhook, error) { return nil, nil }

// rate counts the distinct things that happen in each second.
type rate struct {
	mu       sync.Mutex
	bySecond map[int64]map[string]bool
}

func (r *rate) note(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now().Unix()
	if r.bySecond == nil {
		r.bySecond = map[int64]map[string]bool{}
	}
	if r.bySecond[now] == nil {
		r.bySecond[now] = map[string]bool{}
	}
	r.bySecond[now][what] = true
}

func (r *rate) totalAndPeak() (total, peak float64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, things := range r.bySecond {
		total, peak = total+float64(len(things)), max(peak, float64(len(things)))
	}
	return total, peak
}

// serveWithoutServers runs every controller in this process, and shows each request to the observer.
func serveWithoutServers(b *testing.B, g *harness.Garden, observe func(*http.Request)) (*stubPlanes, func()) {
	file := func(name string) string {
		return harness.ReadFile(b, filepath.Join(g.Dir, "garden", "pki", name))
	}
	planes := &stubPlanes{
		access: shoot.Access{
			URL:         "https://stub.invalid",
			ClusterCA:   file("ca-client.crt"),
			ClientCA:    file("ca-client.crt"),
			ClientCAKey: file("ca-client.key"),
		},
	}
	config := harness.Observed(g.Config, observe)
	application := fxtest.New(b, fx.NopLogger, app.All(),
		fx.Supply(app.DefaultConfig(), config, slog.New(slog.DiscardHandler), prometheus.NewRegistry()),
		fx.Decorate(func() ports.ControlPlanes { return planes }),
		fx.Decorate(func() ports.ShootClusters { return planes }),
	)
	return planes, application.RequireStart().RequireStop
}

func BenchmarkRestartOverShoots(b *testing.B) {
	const settled, failing, watched = 2000, 200, 65 * time.Second
	g := harness.Up(b, b.TempDir(), "--controllers=")
	_, stop := serveWithoutServers(b, g, func(*http.Request) {})
	namespace, view := *g.ReadyProject(b).Spec.Namespace, cachedReader(b, g.Cluster)
	have := func(want int, matches func(*gardenv1beta1.Shoot) bool) func() bool {
		return func() bool {
			all := &gardenv1beta1.ShootList{}
			require.NoError(b, view.List(b.Context(), all))
			return count(all.Items, matches) == want
		}
	}
	times(b, settled, func(i int) error {
		return g.Create(b.Context(), harness.MinimalShoot(namespace, fmt.Sprint("settled", i)))
	})
	creation := until(b, time.Second, have(settled, func(s *gardenv1beta1.Shoot) bool {
		return harness.LastOperation(s) == "Create Succeeded" &&
			harness.Condition(s.Status.Conditions, "APIServerAvailable").Status == "True" &&
			s.Labels["shoot.gardener.cloud/status"] == "healthy"
	}))
	times(b, failing, func(i int) error {
		return g.Create(b.Context(), harness.MinimalShoot(namespace, fmt.Sprint("failing", i)))
	})
	until(b, time.Second, have(failing, func(s *gardenv1beta1.Shoot) bool { return len(s.Status.LastErrors) > 0 }))
	stop()
	time.Sleep(30 * time.Second) // Every retry is overdue now.

	var requests, writes atomic.Int64
	planes, stop := serveWithoutServers(b, g, func(r *http.Request) {
		if strings.Contains(r.URL.Path, "settled") && requests.Add(1) > 0 && r.Method != http.MethodGet {
			writes.Add(1)
		}
	})
	defer stop()
	fresh := harness.MinimalShoot(namespace, "fresh")
	require.NoError(b, g.Create(b.Context(), fresh))
	took := until(b, 10*time.Millisecond, func() bool {
		return view.Get(b.Context(), client.ObjectKeyFromObject(fresh), fresh) == nil &&
			harness.LastOperation(fresh) == "Create Succeeded"
	})
	time.Sleep(watched - took)
	figures := map[string]float64{
		"setup-s":          creation.Seconds(),
		"new-shoot-s":      took.Seconds(),
		"settled-writes":   float64(writes.Load()),
		"settled-requests": float64(requests.Load()),
	}
	figures["retries"], figures["peak-retries/s"] = planes.retries.totalAndPeak()
	figures["checks"], figures["peak-checks/s"] = planes.checks.totalAndPeak()
	report(b, figures)
}
