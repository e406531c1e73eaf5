package bench

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/test/internal/harness"
)

var (
	controllerCommand = flag.String("controller", "",
		"`COMMAND` of the controller to measure, which gets --config FILE (default: this checkout's espalier run)")
	gardenKubeconfig = flag.String("garden", "", "kubeconfig `FILE` of an empty garden on which no controller runs")
	auditLog         = flag.String("audit-log", "", "`FILE` in which that garden records every write")
	scale            = flag.Int("scale", 1, "multiplies the numbers of Projects and bindings")
)

const benchConfig = `
apiVersion: controllermanager.config.gardener.cloud/v1alpha1
kind: ControllerManagerConfiguration
gardenClientConnection: {kubeconfig: %q, qps: -1}
leaderElection: {leaderElect: false}
server: {healthProbes: {bindAddress: 127.0.0.1, port: %d}, metrics: {bindAddress: 127.0.0.1, port: %d}}
controllers:
  project: {concurrentSyncs: 20}
  secretBinding: {concurrentSyncs: 20}
  credentialsBinding: {concurrentSyncs: 20}
`

// BenchmarkControllers starts a controller afresh for each row, on the state that the row before has left.
func BenchmarkControllers(b *testing.B) {
	if *gardenKubeconfig == "" || *auditLog == "" {
		b.Skip("needs -garden and -audit-log")
	}
	g, projects := harness.Connect(b, *gardenKubeconfig), 500**scale
	view, bindings := cachedReader(b, g), 4*projects
	all := &gardenv1beta1.ProjectList{}
	at := func(i int, prefix string) metav1.ObjectMeta {
		return harness.In(*all.Items[i%projects].Spec.Namespace, fmt.Sprint(prefix, i))
	}
	bindingsLeft := func() []gardenv1beta1.SecretBinding {
		all := &gardenv1beta1.SecretBindingList{}
		require.NoError(b, view.List(b.Context(), all))
		return all.Items
	}
	nothing := func() bool { return true }

	times(b, projects, func(i int) error { return g.Create(b.Context(), benchProject(i)) })
	b.Run("NewProjects", measureController(func() bool {
		require.NoError(b, view.List(b.Context(), all))
		return count(all.Items, func(p *gardenv1beta1.Project) bool {
			return p.Status.Phase == gardenv1beta1.ProjectReady && p.Status.ObservedGeneration == p.Generation
		}) == projects
	}))
	b.Run("Restart", measureController(nothing))

	times(b, bindings, func(i int) error {
		secret := &corev1.Secret{ObjectMeta: at(i, "s")}
		binding := &gardenv1beta1.SecretBinding{
			ObjectMeta: at(i, "s"),
			SecretRef:  corev1.SecretReference{Name: secret.Name},
			Provider:   &gardenv1beta1.SecretBindingProvider{Type: "cloud"},
		}
		return errors.Join(g.Create(b.Context(), secret), g.Create(b.Context(), binding))
	})
	b.Run("NewBindings", measureController(func() bool {
		return count(bindingsLeft(), func(s *gardenv1beta1.SecretBinding) bool { return len(s.Finalizers) > 0 }) == bindings
	}))
	assertBoundSecrets(b, g, bindings)

	times(b, bindings, func(i int) error {
		return g.Delete(b.Context(), &gardenv1beta1.SecretBinding{ObjectMeta: at(i, "s")})
	})
	b.Run("DeletedBindings", measureController(func() bool { return len(bindingsLeft()) == 0 }))
	assertBoundSecrets(b, g, 0)

	times(b, 2000, func(i int) error {
		return g.Create(b.Context(), &corev1.Secret{
			ObjectMeta: at(i, "large"),
			Data:       map[string][]byte{"data": make([]byte, 100<<10)},
		})
	})
	b.Run("LargeSecrets", measureController(nothing))
}

func benchProject(i int) *gardenv1beta1.Project {
	return &gardenv1beta1.Project{ObjectMeta: harness.Named(fmt.Sprint("p", i)), Spec: gardenv1beta1.ProjectSpec{
		Owner: new(harness.Member("owner", "admin").Subject),
		Members: []gardenv1beta1.ProjectMember{
			harness.Member("owner", "admin"),
			harness.Member("admin", "admin"),
			harness.Member("viewer", "viewer"),
		},
	}}
}

func assertBoundSecrets(b *testing.B, c harness.Cluster, want int) {
	all := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	require.NoError(b, c.List(b.Context(), all))
	require.Equal(b, want, count(all.Items, func(s *metav1.PartialObjectMetadata) bool { return len(s.Finalizers) > 0 }))
}

// measureController runs the controller until the work is done and it has been quiet for a while.
func measureController(done func() bool) func(*testing.B) {
	return func(b *testing.B) {
		const quiet, idleCPU = 5 * time.Second, 100 * time.Millisecond
		command := strings.Fields(*controllerCommand)
		if len(command) == 0 {
			command = []string{harness.Binary(b), "run"}
		}
		log := auditReader{}
		log.writes(b)
		config := harness.WriteFile(b, fmt.Sprintf(benchConfig, *gardenKubeconfig, freePort(b), freePort(b)))

		p := harness.Start(b, nil, command[0], append(command[1:], "--config", config)...)
		defer p.Kill()
		pid, peak := p.Command.Process.Pid, 0.0
		stop := harness.Repeat(20*time.Millisecond, func() { peak = max(peak, memoryOf(pid)) })
		took := until(b, 100*time.Millisecond, func() bool {
			require.NotZero(b, memoryOf(pid), "%s", &p.Stderr)
			return done()
		})
		writes, cpu := 0, -time.Hour
		until(b, quiet, func() bool {
			more, before := log.writes(b), cpu
			writes, cpu = writes+more, cpuOf(b, pid)
			return more == 0 && cpu-before < idleCPU
		})
		stop()
		report(b, map[string]float64{"s": took.Seconds(), "writes": float64(writes), "cpu-s": cpu.Seconds(), "MiB": peak})
	}
}

// auditReader remembers how far each file has been read. It goes by inode, because kube-apiserver renames a full log.
type auditReader map[uint64]int64

// writes counts the new requests of everybody but the garden's own servers. A question about rights is sent as a
// creation, but stores nothing and so does not count.
func (read auditReader) writes(b *testing.B) (writes int) {
	extension := filepath.Ext(*auditLog)
	pattern := strings.TrimSuffix(*auditLog, extension) + "*" + extension
	for _, path := range harness.Must(filepath.Glob(pattern))(b) {
		for line := range bytes.Lines(read.newLines(b, path)) {
			var event struct{ UserAgent, RequestURI string }
			require.NoError(b, json.Unmarshal(line, &event))
			byServer := strings.HasPrefix(event.UserAgent, "kube-") || strings.HasPrefix(event.UserAgent, "gardener-apiserver")
			if !byServer && !strings.HasPrefix(event.RequestURI, "/apis/authorization.k8s.io/") {
				writes++
			}
		}
	}
	return writes
}

// newLines returns the whole lines that are new in a file.
func (read auditReader) newLines(b *testing.B, path string) []byte {
	log := harness.Must(os.Open(path))(b)
	defer log.Close() //nolint:errcheck // It is only read.
	inode := harness.Must(log.Stat())(b).Sys().(*syscall.Stat_t).Ino
	harness.Must(log.Seek(read[inode], io.SeekStart))(b)
	text := harness.Must(io.ReadAll(log))(b)
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	read[inode] += int64(len(text))
	return text
}

// BenchmarkAPI measures the API server of -garden or, without one, ours.
func BenchmarkAPI(b *testing.B) {
	const shoots = 500
	var g harness.Cluster
	if *gardenKubeconfig != "" {
		g = harness.Connect(b, *gardenKubeconfig)
	} else {
		g = harness.Up(b, b.TempDir(), "--controllers=").Cluster
	}
	namespace := g.BareProject(b)
	g.ApplyAll(b, harness.Parse(b, harness.CloudProvider+"---"+apiCredentials, "NS", namespace))
	wanted := &gardenv1beta1.Shoot{}
	require.NoError(b, yaml.Unmarshal([]byte(harness.CloudShoot), wanted))
	wanted.ObjectMeta, wanted.Spec.CredentialsBindingName = harness.In(namespace, "first"), new("cloud")
	g.MustCreate(b, wanted.DeepCopy())

	perRequest := func(n int, request func(i int) error) float64 {
		began := time.Now()
		for i := range n {
			require.NoError(b, request(i))
		}
		return time.Since(began).Seconds() * 1000 / float64(n)
	}
	report(b, map[string]float64{
		"create-ms": perRequest(shoots, func(i int) error {
			return g.Create(b.Context(), &gardenv1beta1.Shoot{
				ObjectMeta: harness.In(namespace, fmt.Sprint("s", i)),
				Spec:       *wanted.Spec.DeepCopy(),
			})
		}),
		"get-ms": perRequest(3*shoots, func(i int) error {
			key := client.ObjectKey{Namespace: namespace, Name: fmt.Sprint("s", i%shoots)}
			return g.Get(b.Context(), key, &gardenv1beta1.Shoot{})
		}),
		"list-ms": perRequest(50, func(int) error {
			return g.List(b.Context(), &gardenv1beta1.ShootList{}, client.InNamespace(namespace))
		}),
	})
}

const apiCredentials = `
{apiVersion: v1, kind: Secret, metadata: {name: cloud, namespace: NS}}
---
{apiVersion: security.gardener.cloud/v1alpha1, kind: CredentialsBinding, metadata: {name: cloud, namespace: NS},
 provider: {type: cloud}, credentialsRef: {apiVersion: v1, kind: Secret, name: cloud, namespace: NS}}
`
