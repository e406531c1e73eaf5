package kube

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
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
	"github.com/espalier-project/espalier/test/internal/harness"
	"github.com/espalier-project/espalier/test/internal/node"
)

// EspalierImage is the repository from which the test node pulls this checkout's binary.
const EspalierImage = "example.invalid/espalier"

// Run gives a top-level test a cluster of its own. If servers names a directory, its kube-apiserver and
// kube-controller-manager run in place of the embedded ones.
func Run(t *testing.T, servers string, test func(*Kube)) {
	t.Helper()
	if servers != "" {
		require.FileExists(t, filepath.Join(servers, "kube-apiserver"))
	}
	Isolate(t, func(dir string) {
		k := start(t, dir, servers)
		t.Cleanup(func() { k.logPodsOnFailure(t) })
		test(k)
	})
}

// Kube is a plain Kubernetes cluster with the test node.
type Kube struct {
	harness.Cluster
	Node *node.Node
	dir  string
}

// launcher is a shell script that starts one component. Its arguments are espalier's path, the directory of other
// servers, the directory of the audit log, and the component's name and flags.
const launcher = `
export ` + harness.RareGC + `
own=$0 other=$1/$3 audit=$2 name=$3; shift 3
[ "$name" != kube-apiserver ] || set -- "$@" \
  --audit-policy-file="$audit/audit.yaml" --audit-log-path="$audit/audit.log" \
  --audit-log-maxsize=1000 --enable-admission-plugins=OwnerReferencesPermissionEnforcement
[ "$name" = etcd ] || [ ! -x "$other" ] || exec "$other" "$@"
exec "$own" child "$name" "$@"`

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, userGroups: ["system:serviceaccounts:kube-system"]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}`

func start(t testing.TB, home, servers string) *Kube {
	k := &Kube{dir: home}
	require.NoError(t, os.WriteFile(filepath.Join(k.dir, "audit.yaml"), []byte(auditPolicy), 0o600))
	command := []string{"/bin/sh", "-c", launcher, harness.Binary(t), cmp.Or(servers, home), home}
	dir := harness.Must(process.Open(t.Context(), filepath.Join(home, "cluster"), command...))(t)
	plane := harness.Must(dir.Garden(0, slog.New(slog.DiscardHandler)))(t)
	ctx, stop := context.WithCancel(context.WithoutCancel(t.Context()))
	harness.AfterAll(plane.Stop)
	harness.AfterAll(stop)
	for _, component := range shoot.Components() {
		require.NoError(t, plane.Start(ctx, component))
	}
	k.Cluster, k.Node = harness.Connect(t, plane.Kubeconfig()), &node.Node{Dir: k.dir, Pull: pull(harness.Binary(t))}
	require.NoError(t, k.Node.Start(ctx, k.Config))
	return k
}

// pull has the embedded servers stand in for upstream's images.
func pull(espalier string) func(string) (node.Image, error) {
	return func(reference string) (node.Image, error) {
		image := node.Image{
			Files:      map[string]string{"/espalier": espalier},
			Entrypoint: []string{"/espalier"},
			Env:        []string{harness.RareGC},
		}
		repository, tag, _ := strings.Cut(reference, ":")
		name, isUpstream := strings.CutPrefix(repository, "registry.k8s.io/")
		switch {
		case repository == EspalierImage:
		case isUpstream && slices.Contains(shoot.AllComponents(), shoot.Component(name)):
			image.Rewrite = func(command []string) []string {
				if shoot.Component(name) != shoot.Etcd {
					command = append(command, "--emulated-version="+tag[1:strings.LastIndexByte(tag, '.')])
				}
				if strings.Contains(strings.Join(command, " "), harness.FatalPlugin) {
					command = append(command, harness.UnknownFlag)
				}
				return slices.Concat([]string{"/espalier", "child", strings.TrimPrefix(command[0], "/usr/local/bin/")}, command[1:])
			}
		default:
			return image, fmt.Errorf("there is no image %s", reference)
		}
		return image, nil
	}
}

// requests returns the audit events of the ServiceAccounts whose names have the prefix.
func (k *Kube) requests(t testing.TB, prefix string) (events []auditv1.Event) {
	for line := range bytes.Lines(harness.Must(os.ReadFile(filepath.Join(k.dir, "audit.log")))(t)) {
		var event auditv1.Event
		err := json.Unmarshal(line, &event) // The last line may be incomplete.
		account := path.Base(strings.ReplaceAll(event.User.Username, ":", "/"))
		if err == nil && strings.HasPrefix(account, prefix) {
			events = append(events, event)
		}
	}
	return events
}

// AssertNothingRefused fails if RBAC has refused any request of a Helm release's accounts, even one whose failure
// nobody would notice.
func (k *Kube) AssertNothingRefused(t testing.TB, release string) {
	requests, refused := k.requests(t, release+"-"), map[string]string{}
	assert.NotEmpty(t, requests)
	for _, r := range requests {
		if r.Annotations["authorization.k8s.io/decision"] == "forbid" && r.ObjectRef != nil {
			right := fmt.Sprint(r.User.Username, " ", r.Verb, " ", r.ObjectRef.Resource, "/", r.ObjectRef.Subresource)
			refused[right] = r.RequestURI
		}
	}
	assert.Empty(t, refused)
}

// logPodsOnFailure shows the pods and the end of each one's log if the test has failed.
func (k *Kube) logPodsOnFailure(t testing.TB) {
	if !t.Failed() {
		return
	}
	t.Log("\n", k.Kubectl(t, "get", "pods", "--all-namespaces").Succeeds(t))
	for name, log := range harness.Must(k.Node.Logs())(t) {
		if name != "audit" {
			t.Logf("%s:\n%s", name, log[max(0, len(log)-2000):])
		}
	}
}
