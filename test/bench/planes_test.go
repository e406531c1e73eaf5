package bench

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// idleAfter is how long a control plane is left alone before its memory is read.
const idleAfter = 60 * time.Second

// bare is Kubernetes' own servers with no more flags than they need.
type bare struct {
	programs   []*harness.Program
	kubeconfig string
	took       time.Duration
}

// startBare borrows the keys of a garden, and returns once the API server is ready.
func startBare(b *testing.B, from *harness.Garden) *bare {
	file := func(name string) string { return filepath.Join(from.Dir, "garden", "pki", name) }
	etcd, port, s := fmt.Sprint("http://127.0.0.1:", freePort(b)), freePort(b), &bare{}
	url := fmt.Sprint("https://127.0.0.1:", port)
	s.kubeconfig = harness.WriteFile(b, strings.Replace(harness.ReadFile(b, from.Kubeconfig), from.Config.Host, url, 1))
	api := kubernetes.NewForConfigOrDie(harness.Connect(b, s.kubeconfig).Config).RESTClient()
	began := time.Now()
	s.run(b, "etcd", "--data-dir="+b.TempDir(), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://127.0.0.1:0")
	until(b, 10*time.Millisecond, func() bool {
		response, err := http.Get(etcd + "/health")
		return err == nil && response.Body.Close() == nil
	})
	s.run(b, "kube-apiserver",
		"--etcd-servers="+etcd,
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		fmt.Sprint("--secure-port=", port),
		"--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--authorization-mode=RBAC",
		"--client-ca-file="+file("ca-client.crt"),
		"--tls-cert-file="+file("kube-apiserver.crt"),
		"--tls-private-key-file="+file("kube-apiserver.key"),
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file="+file("service-account.key"),
		"--service-account-signing-key-file="+file("service-account.key"),
	)
	until(b, 20*time.Millisecond, func() bool {
		require.NotZero(b, memoryOf(s.programs[1].Command.Process.Pid), "%s", &s.programs[1].Stderr)
		return api.Get().AbsPath("/readyz").MaxRetries(0).Do(b.Context()).Error() == nil
	})
	s.took = time.Since(began)
	return s
}

func (s *bare) run(b *testing.B, args ...string) {
	s.programs = append(s.programs, harness.Start(b, nil, harness.Binary(b), append([]string{"child"}, args...)...))
	b.Cleanup(s.stop)
}

func (s *bare) stop() {
	for _, p := range s.programs {
		p.Kill()
	}
}

// timeUntilUsable returns how long it takes until a kubeconfig for the Shoot works.
func timeUntilUsable(b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot) time.Duration {
	began := time.Now()
	usableConfig(b, g, s)
	return time.Since(began)
}

// usableConfig returns the admin's access to the Shoot as soon as that works.
func usableConfig(b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot) (config *rest.Config) {
	var api *kubernetes.Clientset
	until(b, 20*time.Millisecond, func() bool {
		request := &authenticationv1alpha1.AdminKubeconfigRequest{}
		if api == nil && g.SubResource("adminkubeconfig").Create(b.Context(), s, request) == nil {
			config = harness.Must(clientcmd.RESTConfigFromKubeConfig(request.Status.Kubeconfig))(b)
			config.QPS = -1
			api = kubernetes.NewForConfigOrDie(config)
		}
		if api == nil {
			return false
		}
		read := api.CoreV1().RESTClient().Get().Resource("namespaces").Name("default").MaxRetries(0)
		return read.Do(b.Context()).Error() == nil
	})
	return config
}

// timeToAnswerAsleep lets a Shoot fall asleep, and returns how long one request then takes.
func timeToAnswerAsleep(b *testing.B, g *harness.Garden, s *gardenv1beta1.Shoot) time.Duration {
	api := kubernetes.NewForConfigOrDie(usableConfig(b, g, s))
	require.NoError(b, g.MergePatch(b, s, `{"metadata":{"annotations":{"espalier.dev/sleep-after":"5s"}}}`))
	g.Espalier(b, "wait", s.Namespace+"/"+s.Name, "--for", "hibernated").Succeeds(b)
	began := time.Now()
	read := api.CoreV1().RESTClient().Get().Resource("namespaces").Name("default").MaxRetries(0)
	require.NoError(b, read.Do(b.Context()).Error())
	return time.Since(began)
}

func median(durations []time.Duration) float64 {
	return slices.Sorted(slices.Values(durations))[len(durations)/2].Seconds()
}

// BenchmarkStart takes turns between the bare servers and ours, and reports the medians.
func BenchmarkStart(b *testing.B) {
	var bareTimes, upTimes, createTimes, wakeTimes, requestTimes []time.Duration
	harness.Binary(b) // The build is not to be measured.
	for len(bareTimes) < 5 {
		began := time.Now()
		g := harness.Up(b, b.TempDir())
		upTimes = append(upTimes, time.Since(began))
		s := harness.MinimalShoot(*g.ReadyProject(b).Spec.Namespace, "demo")
		time.Sleep(2 * time.Second) // The garden's controller manager is still starting.

		servers := startBare(b, g)
		servers.stop()
		bareTimes = append(bareTimes, servers.took)

		require.NoError(b, g.Create(b.Context(), s))
		createTimes = append(createTimes, timeUntilUsable(b, g, s))
		g.AwaitHealthy(b, s)
		g.Change(b, s, harness.Hibernate)
		require.NoError(b, g.MergePatch(b, s, harness.Wake))
		wakeTimes = append(wakeTimes, timeUntilUsable(b, g, s))
		requestTimes = append(requestTimes, timeToAnswerAsleep(b, g, s))
		g.Signal(b, syscall.SIGTERM)
	}
	report(b, map[string]float64{
		"bare-s":    median(bareTimes),
		"up-s":      median(upTimes),
		"create-s":  median(createTimes),
		"wake-s":    median(wakeTimes),
		"request-s": median(requestTimes),
	})
}

func BenchmarkIdleShoot(b *testing.B) {
	g, s := harness.Up(b, b.TempDir(), "--apply", harness.Quickstart), harness.DemoShoot()
	g.AwaitHealthy(b, s)
	servers := startBare(b, g)
	servers.run(b, "kube-controller-manager", "--kubeconfig="+servers.kubeconfig, "--secure-port=0")
	time.Sleep(idleAfter)

	ours := func() (total float64) {
		for _, c := range g.ProcessesOf(b, s) {
			total += memoryOf(c.PID)
		}
		return total
	}
	figures := map[string]float64{"awake-MiB": ours()}
	for _, p := range servers.programs {
		require.NotZero(b, memoryOf(p.Command.Process.Pid), "%s", &p.Stderr)
		figures["untuned-MiB"] += memoryOf(p.Command.Process.Pid)
	}
	g.Change(b, s, harness.Hibernate)
	figures["hibernated-MiB"] = ours()
	time.Sleep(5 * time.Second) // The host shrinks etcd's log when it next looks at the files.
	figures["hibernated-disk-MiB"] = diskOf(b, filepath.Join(g.Dir, "shoots", s.Status.TechnicalID))
	report(b, figures)
}

func BenchmarkTwentyShoots(b *testing.B) {
	g := harness.Up(b, b.TempDir())
	namespace, view := *g.ReadyProject(b).Spec.Namespace, cachedReader(b, g.Cluster)
	var latencies []time.Duration
	stop := harness.Repeat(100*time.Millisecond, func() {
		began := time.Now()
		assert.NoError(b, g.List(b.Context(), &gardenv1beta1.ProjectList{}))
		latencies = append(latencies, time.Since(began))
	})
	times(b, 20, func(i int) error { return g.Create(b.Context(), harness.MinimalShoot(namespace, fmt.Sprint("s", i))) })
	took := until(b, 100*time.Millisecond, func() bool {
		all := &gardenv1beta1.ShootList{}
		require.NoError(b, view.List(b.Context(), all))
		require.Zero(b, count(all.Items, func(s *gardenv1beta1.Shoot) bool { return len(s.Status.LastErrors) > 0 }))
		created := func(s *gardenv1beta1.Shoot) bool { return harness.LastOperation(s) == "Create Succeeded" }
		return count(all.Items, created) == 20
	})
	stop()
	report(b, map[string]float64{
		"s":                  took.Seconds(),
		"median-request-ms":  1000 * median(latencies),
		"slowest-request-ms": 1000 * slices.Max(latencies).Seconds(),
	})
}
