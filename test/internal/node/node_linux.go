package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

const name = "test-node"

// Image is what a container's image holds.
type Image struct {
	// Files has this machine's file for each path.
	Files      map[string]string
	Entrypoint []string
	Env        []string
	// Rewrite, if set, turns a command line into that of the program that stands in for the image's.
	Rewrite func(command []string) []string
}

// Node runs a cluster's pods. Start it in a process that has been isolated, and has called Prepare.
type Node struct {
	// Dir holds the pods and the volumes.
	Dir  string
	Pull func(reference string) (Image, error)

	cached, live client.Client
	mu           sync.Mutex
	pods         map[types.NamespacedName]*pod
	proxies      map[types.NamespacedName]*proxy
	addresses    int
}

// Start returns once the node works, which it does until the context ends.
func (n *Node) Start(ctx context.Context, cluster *rest.Config) error {
	m, err := manager.New(cluster, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	n.cached, n.pods, n.proxies = m.GetClient(), map[types.NamespacedName]*pod{}, map[types.NamespacedName]*proxy{}
	if n.live, err = client.New(cluster, client.Options{}); err != nil {
		return err
	}
	self := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: n.serveKubeletAPI(ctx)}
	if err := n.live.Create(ctx, self); err != nil {
		return err
	}
	passes := map[client.Object]func(context.Context, types.NamespacedName) error{
		&corev1.Pod{}:     n.syncPod,
		&corev1.Service{}: n.syncService,
	}
	for kind, pass := range passes {
		_, err := kit.New(m, kit.Options[types.NamespacedName]{
			Name: name, Workers: 10, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil)),
			Reconcile: func(_ context.Context, key types.NamespacedName) (kit.Result, error) {
				return kit.Result{}, pass(ctx, key)
			},
		}, kit.Self[types.NamespacedName](m.GetCache(), kind))
		if err != nil {
			return err
		}
	}
	go m.Start(ctx) //nolint:errcheck // No pod would run.
	m.GetCache().WaitForCacheSync(ctx)
	return n.serveDNS(ctx)
}

// newAddress returns one in 10.NETWORK.0.0/16.
func (n *Node) newAddress(network int) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.addresses++
	return fmt.Sprintf("10.%d.%d.%d", network, n.addresses/250, 1+n.addresses%250)
}

func (n *Node) pod(key types.NamespacedName) *pod {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.pods[key]
}

func (n *Node) syncPod(ctx context.Context, key types.NamespacedName) error {
	stored := &corev1.Pod{}
	if err := n.cached.Get(ctx, key, stored); client.IgnoreNotFound(err) != nil {
		return err
	}
	running := n.pod(key)
	if running != nil && (running.spec.UID != stored.UID || stored.DeletionTimestamp != nil) {
		running.stop()
		running = nil
	}
	switch {
	case stored.UID == "":
	case stored.DeletionTimestamp != nil:
		return client.IgnoreNotFound(n.live.Delete(ctx, stored, client.GracePeriodSeconds(0),
			client.Preconditions{UID: &stored.UID}))
	case stored.Spec.NodeName == "":
		return n.live.SubResource("binding").Create(ctx, stored, &corev1.Binding{Target: corev1.ObjectReference{Name: name}})
	case running == nil:
		running = n.run(ctx, stored)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.pods[key] = running
	}
	return nil
}

// Signal sends one to the process of a pod.
func (n *Node) Signal(key types.NamespacedName, signal os.Signal) error {
	if p := n.pod(key); p != nil && p.process.Load() != nil {
		return p.process.Load().Signal(signal)
	}
	return fmt.Errorf("pod %s has no process", key)
}

// Logs returns the output of every pod that there has been, by name.
func (n *Node) Logs() (map[string]string, error) {
	paths, err := filepath.Glob(filepath.Join(n.Dir, "*.log"))
	logs := map[string]string{}
	for _, path := range paths {
		text, readErr := os.ReadFile(path)
		logs[strings.TrimSuffix(filepath.Base(path), ".log")], err = string(text), errors.Join(err, readErr)
	}
	return logs, err
}
