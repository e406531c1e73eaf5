package bench

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/test/internal/harness"
)

var soakFor = flag.Duration("soak", 0, "run TestSoak, with faults for this long")

// Under faults, an operation may need many attempts.
const soakPatience = 10 * time.Minute

// soak is a garden, and beside it the controllers, which reach it through a proxy that can fail.
type soak struct {
	harness.Cluster
	t                 *testing.T
	garden, run       *service
	proxy             *httptest.Server
	answer            atomic.Int32 // 0 passes requests on, -1 cuts them off, and any other is a status.
	faults            map[string]int
	acked, lifecycles atomic.Int64
}

// service is a process that is started again, as by an init system.
type service struct {
	*harness.Program
	args       []string
	ready, url string
}

func (s *service) ensure(t *testing.T) {
	for s.Program == nil || s.HasExited() {
		s.Program = harness.Start(t, nil, s.args[0], s.args[1:]...)
		require.Eventually(t, func() bool {
			match := regexp.MustCompile(s.ready).FindStringSubmatch(s.Stdout.String() + s.Stderr.String())
			if match != nil {
				s.url = match[1]
			}
			return match != nil || s.HasExited()
		}, soakPatience, 100*time.Millisecond)
	}
}

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("needs -soak")
	}
	s := startSoak(t)
	keeper := harness.MinimalShoot(*s.ReadyProject(t).Spec.Namespace, "keeper")
	s.MustCreate(t, keeper)
	s.AwaitHealthy(t, keeper)
	inside := s.ShootCluster(t, keeper.Namespace+"/keeper", "--expiration", "24h")
	ledgers := []*ledger{
		{c: s.Cluster, o: &corev1.ConfigMap{ObjectMeta: harness.In("garden", "ledger")}},
		{c: s.Cluster, o: &gardenv1beta1.InternalSecret{ObjectMeta: harness.In("garden", "ledger")}},
		{c: inside, o: &corev1.Secret{ObjectMeta: harness.In("default", "ledger")}},
	}
	for _, l := range ledgers {
		l.c.MustCreate(t, l.o)
	}

	// A process that is killed cannot leak, so in the second half only its children and its connection suffer.
	s.runWithFaults(*soakFor*45/100, true, ledgers)
	s.runWithFaults(*soakFor*10/100, false, ledgers)
	before := map[*service]footprint{}
	for _, p := range []*service{s.garden, s.run} {
		before[p] = p.footprint(t)
	}
	s.runWithFaults(*soakFor*45/100, false, ledgers)
	for p, was := range before {
		var is footprint
		assert.EventuallyWithT(t, func(c *assert.CollectT) {
			is = p.footprint(c)
			assert.Equal(c, []int{was.pid, 3}, []int{is.pid, is.children})
			assert.LessOrEqual(c, is.goroutines, was.goroutines*1.1)
			assert.LessOrEqual(c, is.descriptors, was.descriptors+5)
			assert.LessOrEqual(c, is.heapGoalMiB, was.heapGoalMiB*1.5)
		}, 5*time.Minute, time.Second)
		t.Logf("%s: from %+v to %+v", p.args[1], was, is)
	}
	t.Logf("%d acknowledged writes, %d Shoots' lives, faults: %v", s.acked.Load(), s.lifecycles.Load(), s.faults)
	assert.Zero(t, s.run.Signal(t, syscall.SIGTERM))
	assert.Zero(t, s.garden.Signal(t, syscall.SIGTERM))
	for _, siblings := range harness.Processes(t) {
		assert.Empty(t, slices.DeleteFunc(siblings, func(c harness.Child) bool {
			return !strings.Contains(c.Args, s.run.args[0])
		}))
	}
}

func startSoak(t *testing.T) *soak {
	// A copy of its own tells its processes from any others.
	dir, s := t.TempDir(), &soak{t: t, faults: map[string]int{}}
	espalier, kubeconfig := filepath.Join(dir, "espalier"), filepath.Join(dir, "garden", "kubeconfig")
	require.NoError(t, os.WriteFile(espalier, harness.Must(os.ReadFile(harness.Binary(t)))(t), 0o700))
	s.garden = &service{
		args:  []string{espalier, "up", "--dir", filepath.Dir(kubeconfig), "--controllers=", "--simulate=all"},
		ready: `Metrics: (\S+)/metrics`,
	}
	s.garden.ensure(t)
	t.Cleanup(func() { s.garden.Kill() })
	s.Cluster = harness.Connect(t, kubeconfig)

	token := harness.UniqueName() + harness.UniqueName()
	forward := httputil.NewSingleHostReverseProxy(harness.Must(url.Parse(s.Config.Host))(t))
	forward.Transport = harness.Must(rest.TransportFor(s.Config))(t)
	forward.FlushInterval = -1
	forward.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	s.proxy = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch answer := int(s.answer.Load()); {
		case answer < 0 || r.Header.Get("Authorization") != "Bearer "+token:
			panic(http.ErrAbortHandler)
		case answer > 0:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(answer)
		default:
			r.Header.Del("Authorization")
			forward.ServeHTTP(w, r)
		}
	}))
	s.proxy.EnableHTTP2, s.proxy.Config.ErrorLog = true, forward.ErrorLog
	s.proxy.StartTLS()
	t.Cleanup(s.proxy.Close)
	through := fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: c
contexts: [{name: c, context: {cluster: c, user: c}}]
clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]
users: [{name: c, user: {token: %s}}]`, s.proxy.URL, token)
	s.run = &service{ready: `metrics=(\S+)/metrics`, args: []string{
		espalier, "run", "--kubeconfig", harness.WriteFile(t, through), "--leader-elect=false", "--control-planes=process",
		"--dir", filepath.Join(dir, "seed"),
	}}
	s.run.ensure(t)
	t.Cleanup(func() {
		s.run.Kill()
		if t.Failed() {
			log := s.run.Stderr.String()
			t.Log(log[max(0, len(log)-5000):], s.Espalier(t, "status").Succeeds(t))
		}
	})
	return s
}

// runWithFaults has users work and faults strike for a span, and returns once all that was begun has finished.
func (s *soak) runWithFaults(span time.Duration, killParents bool, ledgers []*ledger) {
	ctx, cancel := context.WithTimeout(s.t.Context(), span)
	defer cancel()
	var users sync.WaitGroup
	for range 2 {
		users.Go(func() {
			for ctx.Err() == nil {
				s.runLifecycle()
			}
		})
	}
	for _, l := range ledgers {
		users.Go(func() {
			// Many fail, and so promise nothing.
			wait.UntilWithContext(ctx, func(context.Context) { _ = l.write(s) }, 100*time.Millisecond)
			s.retry("a last write", func() error { return l.write(s) })
		})
	}
	wait.JitterUntilWithContext(ctx, func(context.Context) { s.injectFault(killParents) }, 5*time.Second, 3, true)
	users.Wait()
	require.False(s.t, s.t.Failed())
}

func (s *soak) injectFault(killParents bool) {
	victim := []*service{s.garden, s.run}[rand.IntN(2)]
	switch n := rand.IntN(10); {
	case n < 2 && killParents:
		s.faults["kill "+victim.args[1]]++
		victim.Kill()
	case n < 4:
		answer := []int32{-1, http.StatusTooManyRequests}[rand.IntN(2)]
		s.faults[map[bool]string{true: "cut", false: "429"}[answer < 0]]++
		s.answer.Store(answer)
		s.proxy.CloseClientConnections()
		time.Sleep(rand.N(10 * time.Second)) // That is the fault.
		s.answer.Store(0)
	default:
		if children := victim.Children(s.t); len(children) > 0 {
			c := children[rand.IntN(len(children))]
			if words := strings.Fields(c.Args); len(words) > 5 && syscall.Kill(c.PID, syscall.SIGKILL) == nil {
				s.faults["kill "+words[5]+" of "+victim.args[1]]++
			}
		}
	}
	s.garden.ensure(s.t)
	s.run.ensure(s.t)
}

// retry repeats until there is no error.
func (s *soak) retry(what string, try func() error) {
	var last error
	succeeded := func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	}
	if wait.PollUntilContextTimeout(s.t.Context(), 500*time.Millisecond, soakPatience, true, succeeded) != nil {
		s.t.Errorf("%s: %v", what, last)
		runtime.Goexit()
	}
}

// ledger is a counter in an object.
type ledger struct {
	c     harness.Cluster
	o     client.Object
	acked int
}

func (l *ledger) write(s *soak) error {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
	defer cancel()
	err := l.c.Get(ctx, client.ObjectKeyFromObject(l.o), l.o)
	stored, _ := strconv.Atoi(l.o.GetLabels()["count"])
	lost := apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err)
	if lost || err == nil && stored < l.acked {
		s.t.Errorf("%T had acknowledged %d writes, and has %d (%v)", l.o, l.acked, stored, err)
	}
	l.o.SetLabels(map[string]string{"count": strconv.Itoa(l.acked + 1)})
	if err == nil {
		err = l.c.Update(ctx, l.o)
	}
	if err == nil {
		l.acked++
		s.acked.Add(1)
	}
	return err
}

// runLifecycle takes a Project with credentials and a Shoot through their whole life.
func (s *soak) runLifecycle() {
	t, ctx, name := s.t, s.t.Context(), harness.UniqueName()
	namespace := "garden-" + name
	p := &gardenv1beta1.Project{ObjectMeta: harness.Named(name), Spec: gardenv1beta1.ProjectSpec{Namespace: &namespace}}
	demo := harness.MinimalShoot(namespace, "demo")
	secret := &corev1.Secret{ObjectMeta: harness.In(namespace, "keys")}
	bound := harness.BindingTo(namespace, "keys")
	demo.Spec.SecretBindingName, demo.Spec.Extensions = &bound.Name, []gardenv1beta1.Extension{{Type: "audit"}}
	for _, o := range []client.Object{p, secret, bound, demo} {
		s.retry("creating", func() error { return client.IgnoreAlreadyExists(s.Create(ctx, o)) })
	}
	succeeds := func(patch string) {
		s.retry("patching", func() error { return s.MergePatch(t, demo, patch) })
		s.retry("the operation of "+namespace, func() error {
			if err := s.Get(ctx, client.ObjectKeyFromObject(demo), demo); err != nil {
				return err
			}
			observed := demo.Status.ObservedGeneration == demo.Generation
			if observed && strings.HasSuffix(harness.LastOperation(demo), "Succeeded") {
				return nil
			}
			return fmt.Errorf("it is at %v", demo.Status.LastOperation)
		})
	}
	succeeds("{}")
	request := &authenticationv1alpha1.AdminKubeconfigRequest{}
	s.retry("a kubeconfig", func() error { return s.SubResource("adminkubeconfig").Create(ctx, demo, request) })
	config := harness.Must(clientcmd.RESTConfigFromKubeConfig(request.Status.Kubeconfig))(t)
	inside := harness.Must(client.New(config, client.Options{}))(t)
	data := &corev1.Secret{ObjectMeta: harness.In("default", "data")}
	s.retry("writing to the Shoot", func() error { return client.IgnoreAlreadyExists(inside.Create(ctx, data)) })
	succeeds(harness.Hibernate)
	succeeds(harness.Wake)
	s.retry("reading it back", func() error { return inside.Get(ctx, client.ObjectKeyFromObject(data), data) })

	all := []client.Object{secret, bound, p, demo}
	for _, o := range all {
		s.retry("deleting", func() error {
			if o == demo {
				if err := s.Get(ctx, client.ObjectKeyFromObject(secret), secret); err != nil {
					return err // Its credentials are still there.
				}
			}
			return client.IgnoreNotFound(cmp.Or(s.MergePatch(t, o, harness.ConfirmDeletion), s.Delete(ctx, o)))
		})
	}
	inGarden := &corev1.Namespace{ObjectMeta: harness.Named(namespace)}
	onSeed := &corev1.Namespace{ObjectMeta: harness.Named(demo.Status.TechnicalID)}
	for _, o := range append(all, inGarden, onSeed) {
		s.retry(fmt.Sprintf("the end of %T of %s", o, namespace), func() error {
			if err := s.Get(ctx, client.ObjectKeyFromObject(o), o); !apierrors.IsNotFound(err) {
				return cmp.Or(err, errors.New("it is still there"))
			}
			return nil
		})
	}
	s.lifecycles.Add(1)
}

// footprint is what a process holds. Ports are among its descriptors, and the heap's goal is twice what is live.
type footprint struct {
	pid, children                        int
	goroutines, descriptors, heapGoalMiB float64
}

func (s *service) footprint(t require.TestingT) footprint {
	metrics := harness.HTTPGet(t, s.url+"/metrics")
	value := func(name string) float64 {
		text := regexp.MustCompile(`\n` + name + ` (\S+)`).FindStringSubmatch(metrics)[1]
		return harness.Must(strconv.ParseFloat(text, 64))(t)
	}
	return footprint{
		pid:         s.Command.Process.Pid,
		children:    len(s.Children(t)),
		goroutines:  value("go_goroutines"),
		descriptors: value("process_open_fds"),
		heapGoalMiB: math.Round(value("go_memstats_next_gc_bytes") / mebibyte),
	}
}
