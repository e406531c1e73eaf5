package test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/test/internal/node"
)

// otherServers, in the environment, names a directory with the kube-apiserver and
// kube-controller-manager of another release, on which TestAChartsLife then runs.
const otherServers = "ESPALIER_TEST_KUBERNETES_DIR"

const espalierImage = "example.invalid/espalier"

// isolate runs the tests that match in a process with a network of its own.
func isolate(t *testing.T, pattern string, env ...string) {
	t.Helper()
	binary(t)
	t.Parallel()
	var out bytes.Buffer
	command := exec.CommandContext(t.Context(), must(os.Executable())(t), "-test.v", "-test.timeout=15m", "-test.run="+pattern)
	command.Env, command.Stdout, command.Stderr = slices.Concat(os.Environ(), env, []string{isolatedIn + "=" + t.TempDir()}), &out, &out
	node.Isolate(command)
	if err := command.Start(); err != nil {
		t.Skip("needs user namespaces: ", err)
	}
	assert.NoError(t, command.Wait())
	assert.True(t, bytes.Contains(out.Bytes(), []byte("--- PASS")), "no test has passed")
	t.Log("\n", &out)
}

func needsHelm(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("needs helm")
	}
}

// onKube gives a test a cluster of its own, made of the servers in a directory or else of the embedded ones.
func onKube(t *testing.T, servers string, test func(*kube)) {
	needsHelm(t)
	switch {
	case !isIsolated():
		isolate(t, "^"+t.Name()+"$")
	case onChart():
		t.Skip("needs a cluster of its own")
	default:
		k := startKube(t, servers)
		t.Cleanup(func() { k.explain(t) })
		test(k)
	}
}

// kube is a plain Kubernetes cluster with the test node.
type kube struct {
	cluster
	node *node.Node
	dir  string
}

// launcher takes the binary, the directory of other servers, and one for the audit log.
const launcher = `
own=$0 other=$1/$3 audit=$2 name=$3; shift 3
[ "$name" != kube-apiserver ] || set -- "$@" --audit-policy-file="$audit/audit.yaml" --audit-log-path="$audit/audit.log" --audit-log-maxsize=1000 --enable-admission-plugins=OwnerReferencesPermissionEnforcement
[ "$name" = etcd ] || [ ! -x "$other" ] || exec "$other" "$@"
exec "$own" child "$name" "$@"`

const auditPolicy = `{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived], rules: [
 {level: None, userGroups: ["system:serviceaccounts:kube-system"]}, {level: Metadata, userGroups: ["system:serviceaccounts"]}]}`

func startKube(t testing.TB, servers string) *kube {
	k := &kube{dir: os.Getenv(isolatedIn)}
	require.NoError(t, node.Furnish(k.dir))
	require.NoError(t, os.WriteFile(filepath.Join(k.dir, "audit.yaml"), []byte("---\n"+auditPolicy), 0o600))
	dir := must(process.Open(t.Context(), filepath.Join(k.dir, "cluster"), "/bin/sh", "-c", launcher, binary(t), cmp.Or(servers, k.dir), k.dir))(t)
	plane := must(dir.Garden(0, slog.New(slog.DiscardHandler)))(t)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	afterAll = append(afterAll, plane.Stop, stop)
	for _, component := range shoot.Components() {
		require.NoError(t, plane.Start(ctx, component))
	}
	k.cluster, k.node = connect(t, plane.Kubeconfig()), &node.Node{Dir: k.dir, Pull: pull(binary(t))}
	require.NoError(t, k.node.Start(ctx, k.config))
	return k
}

// pull has the embedded servers stand in for upstream's images.
func pull(espalier string) func(string) (node.Image, error) {
	return func(reference string) (node.Image, error) {
		image := node.Image{Files: map[string]string{"/espalier": espalier}, Entrypoint: []string{"/espalier"}}
		repository, tag, _ := strings.Cut(reference, ":")
		name, isUpstream := strings.CutPrefix(repository, "registry.k8s.io/")
		switch {
		case repository == espalierImage:
		case isUpstream && slices.Contains(shoot.Components(), shoot.Component(name)):
			image.Rewrite = func(command []string) []string {
				if shoot.Component(name) != shoot.Etcd {
					command = append(command, "--emulated-version="+tag[1:strings.LastIndexByte(tag, '.')])
				}
				if strings.Contains(strings.Join(command, " "), fatalPlugin) {
					command = append(command, unknownFlag)
				}
				return slices.Concat([]string{"/espalier", "child", strings.TrimPrefix(command[0], "/usr/local/bin/")}, command[1:])
			}
		default:
			return image, fmt.Errorf("there is no image %s", reference)
		}
		return image, nil
	}
}

// requests returns those of the ServiceAccounts whose names start alike.
func (k *kube) requests(t testing.TB, prefix string) (events []auditv1.Event) {
	for line := range bytes.Lines(must(os.ReadFile(filepath.Join(k.dir, "audit.log")))(t)) {
		var event auditv1.Event
		if json.Unmarshal(line, &event) == nil && strings.HasPrefix(path.Base(strings.ReplaceAll(event.User.Username, ":", "/")), prefix) {
			events = append(events, event)
		}
	}
	return events
}

// refusedNothing fails if RBAC has refused a request of a release's accounts, also one whose failure nobody would notice.
func (k *kube) refusedNothing(t testing.TB, release string) {
	requests, refused := k.requests(t, release+"-"), map[string]string{}
	assert.NotEmpty(t, requests)
	for _, r := range requests {
		if r.Annotations["authorization.k8s.io/decision"] == "forbid" && r.ObjectRef != nil {
			refused[fmt.Sprint(r.User.Username, " ", r.Verb, " ", r.ObjectRef.Resource, "/", r.ObjectRef.Subresource)] = r.RequestURI
		}
	}
	assert.Empty(t, refused)
}

// explain shows the pods and the end of each one's log if the test has failed.
func (k *kube) explain(t testing.TB) {
	if !t.Failed() {
		return
	}
	t.Log("\n", k.kubectl(t, "get", "pods", "--all-namespaces").succeeds(t))
	for name, log := range must(k.node.Logs())(t) {
		if name != "audit" {
			t.Logf("%s:\n%s", name, log[max(0, len(log)-2000):])
		}
	}
}
