package bench

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/espalier-project/espalier/test/internal/harness"
)

var soakFor = flag.Duration("soak", 0, "run the soak tests, with faults for this long")

// Under faults, an operation may need many attempts.
const soakPatience = 10 * time.Minute

// A failure shows this many bytes of a log.
const logTail = 5000

// The garden and the ledger's Shoot have three servers each. If there are two services, each runs three.
const lastingServers = 6

// soak is a garden whose users go on working while faults strike.
type soak struct {
	harness.Cluster
	t *testing.T
	// espalier is a copy of the binary, which tells this soak's processes from any others.
	espalier string
	// services are `up`, and then any other process of Espalier.
	services []*service
	// otherFault strikes now and then in place of a kill, and returns its name.
	otherFault func() string

	mu     sync.Mutex
	counts map[string]int
}

func newSoak(t *testing.T) *soak {
	if *soakFor == 0 {
		t.Skip("needs -soak")
	}
	t.Parallel()
	s := &soak{t: t, espalier: filepath.Join(t.TempDir(), "espalier"), counts: map[string]int{}}
	s.install(harness.Binary(t))
	return s
}

// install copies a program into the folder of this soak's espalier.
func (s *soak) install(program string) {
	copied := filepath.Join(filepath.Dir(s.espalier), filepath.Base(program))
	require.NoError(s.t, os.WriteFile(copied, harness.Must(os.ReadFile(program))(s.t), 0o755))
}

func (s *soak) startUp(flags ...string) {
	dir := s.t.TempDir()
	s.start(`Metrics: (\S+)/metrics`, append([]string{"up", "--dir", dir}, flags...)...)
	s.Cluster = harness.Connect(s.t, filepath.Join(dir, "kubeconfig"))
}

func (s *soak) start(metricsLine string, args ...string) {
	p := &service{path: s.espalier, args: args, metricsLine: regexp.MustCompile(metricsLine)}
	p.start(s.t)
	s.services = append(s.services, p)
	s.t.Cleanup(func() {
		if s.t.Failed() {
			log := p.Stderr.String()
			s.t.Log(log[max(0, len(log)-logTail):], s.Espalier(s.t, "status").Succeeds(s.t))
		}
		p.Kill()
	})
}

func (s *soak) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts[what]++
}

// endure has each user repeat their work under faults. It fails if a write is lost, or if anything leaks.
func (s *soak) endure(users ...func()) {
	t := s.t
	ledgers := s.newLedgers()

	// A process that is killed cannot leak, so in the second half only its children and its connection suffer.
	s.runWithFaults(*soakFor*45/100, true, users, ledgers)
	s.runWithFaults(*soakFor*10/100, false, users, ledgers)
	before := map[*service]footprint{}
	for _, p := range s.services {
		before[p] = p.settledFootprint(t, lastingServers/len(s.services))
	}
	s.runWithFaults(*soakFor*45/100, false, users, ledgers)
	for p, was := range before {
		p.assertNoLeak(t, was)
	}

	for _, what := range slices.Sorted(maps.Keys(s.counts)) {
		t.Logf("%7d %s", s.counts[what], what)
	}
	assert.Positive(t, s.counts["kills of etcd"]+s.counts["kills of kube-apiserver"])
	for _, p := range slices.Backward(s.services) {
		assert.Zero(t, p.Signal(t, syscall.SIGTERM))
	}
	for _, siblings := range harness.Processes(t) {
		for _, process := range siblings {
			assert.NotContains(t, process.Args, s.espalier)
		}
	}
}

// runWithFaults has users work and faults strike for a span, and returns once all that was begun has finished.
func (s *soak) runWithFaults(span time.Duration, killParents bool, users []func(), ledgers []*ledger) {
	ctx, cancel := context.WithTimeout(s.t.Context(), span)
	defer cancel()
	var working sync.WaitGroup
	for _, work := range users {
		working.Go(func() {
			for ctx.Err() == nil {
				work()
			}
		})
	}
	for _, l := range ledgers {
		working.Go(func() {
			// Many fail, and so promise nothing.
			wait.UntilWithContext(ctx, func(context.Context) { _ = l.write(s) }, 100*time.Millisecond)
			s.retry("a last write", func() error { return l.write(s) })
		})
	}
	wait.JitterUntilWithContext(ctx, func(context.Context) { s.injectFault(killParents) }, 5*time.Second, 3, true)
	working.Wait()
	require.False(s.t, s.t.Failed())
}

func (s *soak) injectFault(killParents bool) {
	victim := s.services[rand.IntN(len(s.services))]
	switch n := rand.IntN(10); {
	case n < 2 && killParents:
		s.count("kills of " + victim.args[0])
		victim.Kill()
		victim.start(s.t)
	case n < 4:
		s.count(s.otherFault())
	default:
		s.count(killOne(victim.Children(s.t), serverName))
	}
	for _, p := range s.services {
		if p.HasExited() {
			log := p.Stderr.String()
			s.t.Errorf("%s has ended by itself: %s", p.args[0], log[max(0, len(log)-logTail):])
			p.start(s.t)
		}
	}
}

const noVictim = "faults that found no victim"

var serverName = regexp.MustCompile(` child (\S+)`)

// killOne kills one of the processes whose command line matches, and names the fault after the pattern's group.
func killOne(processes []harness.Child, name *regexp.Regexp) string {
	for _, i := range rand.Perm(len(processes)) {
		match := name.FindStringSubmatch(processes[i].Args)
		if match != nil && syscall.Kill(processes[i].PID, syscall.SIGKILL) == nil {
			return "kills of " + match[1]
		}
	}
	return noVictim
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
