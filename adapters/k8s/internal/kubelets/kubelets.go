// Package kubelets plays the kubelets of a Shoot's simulated nodes, by the rules of domain/kubelet.
//
//   - kubelets.go: the two controllers of one cluster.
//   - node.go: a Node's status and Lease.
//   - pod.go: a pass over a Pod. pod_status.go translates its status, and addresses.go gives it an IP address.
//   - server.go: the answer to `kubectl logs` and `exec`.
package kubelets

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s/internal/controller"
	"github.com/espalier-project/espalier/adapters/k8s/internal/filter"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/simulator"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

// Cluster is the Shoot's cluster in which the kubelets are simulated.
type Cluster struct {
	// Server is its API server's address.
	Server *url.URL
	Client client.Client
	// Cache has not been started yet.
	Cache cache.Cache
	// ProviderIDPrefix, followed by its name, is the providerID of each Node that is to be played.
	ProviderIDPrefix string
	// ProblemChanged is called when Kubelets.Problem may answer differently. It must not block.
	ProblemChanged func()
}

// Kubelets simulates the kubelets of one cluster. Each cluster has its own queues, so that a slow API server does not
// delay the renewal of another cluster's Leases.
type Kubelets struct {
	cluster     Cluster
	endpoint    netip.AddrPort
	script      atomic.Pointer[simulator.Script]
	nodes, pods *kit.Controller[object.Key]
	// renewed has the time.Time of the last renewal of each Node's Lease, by the Node's name.
	renewed   sync.Map
	addresses addresses
	failures  machine.Failures
}

// Start plays the cluster's kubelets until the context ends. It fails while the API server does not answer.
func Start(ctx context.Context, mgr manager.Manager, cluster Cluster, script simulator.Script) (*Kubelets, error) {
	k := &Kubelets{cluster: cluster}
	k.script.Store(&script)
	nodeOf := func(p client.Object) []string { return []string{p.(*corev1.Pod).Spec.NodeName} }
	err := cluster.Cache.IndexField(ctx, &corev1.Pod{}, kube.NodeNameField, nodeOf)
	if err != nil {
		return nil, err
	}
	k.endpoint, err = serve(ctx, cluster.Server)
	if err != nil {
		return nil, err
	}
	runner := immediateManager{Manager: mgr, ctx: ctx}
	var nodesErr, podsErr error
	k.nodes, nodesErr = kit.New(runner, k.options(simulator.Node, k.reconcileNode),
		kit.Self[object.Key](cluster.Cache, &corev1.Node{}))
	k.pods, podsErr = kit.New(runner, k.options(simulator.Pod, k.reconcilePod),
		kit.Self[object.Key](cluster.Cache, &corev1.Pod{}),
		kit.Map(cluster.Cache, &corev1.Node{}, k.podKeysOn, filter.Updates(affectsPods)))
	return k, errors.Join(nodesErr, podsErr)
}

func (k *Kubelets) options(kind simulator.Kind, pass controller.Pass[object.Key]) kit.Options[object.Key] {
	return kit.Options[object.Key]{
		Name:    "simulator-" + strings.ToLower(string(kind)) + "s",
		Workers: 8,
		Reconcile: func(ctx context.Context, key object.Key) (kit.Result, error) {
			again, err := pass(ctx, key)
			err = client.IgnoreNotFound(err)
			about := object.Ref{Kind: object.Kind(kind), Key: key}
			if !apierrors.IsConflict(err) && k.failures.Note(about, err, time.Now()) {
				k.cluster.ProblemChanged()
			}
			return kit.Result{Again: again}, err
		},
		// Problem reports what lasts. An API server that restarts would otherwise log a line for each node.
		Routine:     func(error) bool { return true },
		SyncTimeout: math.MaxInt64,
		MaxBackoff:  5 * time.Second,
		GracePeriod: time.Millisecond,
	}
}

// immediateManager starts each controller as it is added, and stops it when ctx ends. The real manager would keep it
// running for the life of the process.
type immediateManager struct {
	manager.Manager
	ctx context.Context
}

func (m immediateManager) Add(r manager.Runnable) error {
	go func() {
		if err := r.Start(m.ctx); err != nil {
			m.GetLogger().Error(err, "The simulated kubelets have stopped")
		}
	}()
	return nil
}

// Problem says what has kept failing for the longest, or returns "".
func (k *Kubelets) Problem() string {
	about, cause := k.failures.Oldest(time.Now())
	if cause == "" {
		return ""
	}
	return fmt.Sprintf("The simulated kubelet keeps failing for %s: %s", about, cause)
}

// Follow gives the kubelets the script of their Shoot.
func (k *Kubelets) Follow(ctx context.Context, script simulator.Script) error {
	if maps.Equal(script, *k.script.Swap(&script)) {
		return nil
	}
	nodes, nodesErr := kube.ListKeys(ctx, k.cluster.Cache, &corev1.NodeList{})
	for _, key := range nodes {
		k.nodes.Enqueue(key)
	}
	pods, podsErr := kube.ListKeys(ctx, k.cluster.Cache, &corev1.PodList{})
	for _, key := range pods {
		k.pods.Enqueue(key)
	}
	return errors.Join(nodesErr, podsErr)
}

func (k *Kubelets) podKeysOn(ctx context.Context, n *corev1.Node) ([]object.Key, error) {
	return kube.ListKeys(ctx, k.cluster.Cache, &corev1.PodList{}, client.MatchingFields{kube.NodeNameField: n.Name})
}

func affectsPods(before, after *corev1.Node) bool {
	sameScript := before.Annotations[simulator.Annotation] == after.Annotations[simulator.Annotation]
	return isReady(before) != isReady(after) || !sameScript
}
