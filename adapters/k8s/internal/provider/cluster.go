package provider

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubelets"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootclusters"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

const requestTimeout = 30 * time.Second

// clusters has a connection to the Shoot of each Worker that needs one.
type clusters struct {
	seed    *kube.Cluster
	manager manager.Manager

	mu sync.Mutex
	// running and changed are set before the first pass.
	running  context.Context
	changed  func(object.Key)
	byWorker map[object.Key]*cluster
}

// cluster is the connection to one Shoot. Only the passes over its Worker use it, so one at a time.
type cluster struct {
	kubeconfig []byte
	live       client.Client
	cached     cache.Cache
	stop       context.CancelFunc
	synced     atomic.Bool
	// balancing is true if the last pass found a Service of type LoadBalancer. Endpoints matter only then.
	balancing atomic.Bool

	access   machine.Access
	prepared time.Time
	// kubelets is nil unless the Shoot's nodes are simulated.
	kubelets *kubelets.Kubelets
}

func (c *cluster) isSimulated() bool { return c.kubelets != nil }

func (all *clusters) subscribe(ctx context.Context, changed func(object.Key)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.running, all.changed, all.byWorker = ctx, changed, map[object.Key]*cluster{}
}

func (all *clusters) find(worker object.Key) (*cluster, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.byWorker[worker]; c != nil {
		return c, nil
	}
	return nil, errors.New("there is no connection to the cluster")
}

func (all *clusters) disconnect(worker object.Key) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if c := all.byWorker[worker]; c != nil {
		c.stop()
		delete(all.byWorker, worker)
	}
}

// connect returns the connection to a Worker's Shoot. It reads the credentials again whenever the Worker is asked to
// reconcile, because Espalier renews them just before it asks.
func (all *clusters) connect(ctx context.Context, w scriptedWorker) (*cluster, error) {
	c, _ := all.find(w.Key)
	if c == nil || w.Request != nil {
		var err error
		c, err = all.renew(ctx, w, c)
		if err != nil {
			return nil, err
		}
	}
	if c.isSimulated() {
		return c, c.kubelets.Follow(ctx, w.script)
	}
	return c, nil
}

// renew returns the connection c, unless that is nil or its credentials have changed.
func (all *clusters) renew(ctx context.Context, w scriptedWorker, c *cluster) (*cluster, error) {
	admin, nodes := &corev1.Secret{}, &corev1.Secret{}
	secrets := map[string]*corev1.Secret{constants.SecretNameGardener: admin}
	if w.Simulation == nil {
		secrets[shootclusters.NodeAccessSecret] = nodes
	}
	for name, secret := range secrets {
		if err := all.seed.Live.Get(ctx, client.ObjectKey{Namespace: w.Key.Namespace, Name: name}, secret); err != nil {
			return nil, err
		}
	}
	if c == nil || !bytes.Equal(c.kubeconfig, admin.Data[kubeconfig.Key]) {
		all.disconnect(w.Key)
		var err error
		c, err = all.open(w, admin.Data[kubeconfig.Key])
		if err != nil {
			return nil, err
		}
	}
	c.access.ClientCA = string(nodes.Data[shootclusters.ClientCAKey])
	c.access.Tunnel = shoot.TunnelAccess{
		Address: string(nodes.Data[shootclusters.TunnelAddressKey]),
		Cert:    string(nodes.Data[corev1.TLSCertKey]),
		Key:     string(nodes.Data[corev1.TLSPrivateKeyKey]),
	}
	return c, nil
}

func (all *clusters) open(w scriptedWorker, text []byte) (*cluster, error) {
	config, err := kubeconfig.Stored(text)
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", constants.SecretNameGardener, err)
	}
	server, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	config.UserAgent = all.manager.GetConfig().UserAgent
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	c := &cluster{kubeconfig: text, access: machine.Access{APIServer: server.Host, ClusterCA: string(config.CAData)}}
	limited := rest.CopyConfig(config)
	limited.Timeout = requestTimeout
	c.live, err = client.New(limited, client.Options{FieldOwner: kube.FieldOwner})
	if err != nil {
		return nil, err
	}
	options := cache.Options{Mapper: c.live.RESTMapper(), DefaultTransform: cache.TransformStripManagedFields()}
	c.cached, err = cache.New(config, options)
	if err != nil {
		return nil, err
	}
	running, stop := context.WithCancel(all.running)
	changed := func() { all.changed(w.Key) }
	if w.Simulation != nil {
		played := kubelets.Cluster{
			Server: server, Client: c.live, Cache: c.cached, ProviderIDPrefix: providerIDPrefix, ProblemChanged: changed,
		}
		c.kubelets, err = kubelets.Start(running, all.manager, played, w.script)
	}
	if err == nil {
		err = c.watch(running, changed)
	}
	if err != nil {
		stop()
		return nil, err
	}
	c.stop = stop
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byWorker[w.Key] = c
	return c, nil
}

// watch fails while the API server does not answer.
func (c *cluster) watch(ctx context.Context, changed func()) error {
	handler := toolscache.FilteringResourceEventHandler{
		FilterFunc: c.matters,
		Handler: toolscache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(_, _ any) { changed() },
			DeleteFunc: func(any) { changed() },
		},
	}
	kinds := []client.Object{
		&corev1.Node{}, &corev1.PersistentVolumeClaim{}, &corev1.PersistentVolume{}, &corev1.Service{},
	}
	if c.isSimulated() {
		kinds = append(kinds, &corev1.Pod{}, &policyv1.PodDisruptionBudget{})
	} else {
		kinds = append(kinds, &certificatesv1.CertificateSigningRequest{}, &discoveryv1.EndpointSlice{})
	}
	for _, kind := range kinds {
		informer, err := c.cached.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return err
		}
	}
	go c.cached.Start(ctx) //nolint:errcheck // It fails only if it is started twice.
	go func() {
		c.synced.Store(c.cached.WaitForCacheSync(ctx))
		changed()
	}()
	return nil
}

func (c *cluster) matters(o any) bool {
	switch o := o.(type) {
	case *corev1.Service:
		return isBalanced(o)
	case *discoveryv1.EndpointSlice:
		return c.balancing.Load()
	case *corev1.Pod:
		return isUnschedulable(o)
	case *policyv1.PodDisruptionBudget: // Only a grown pool reads them, and its passes repeat.
		return false
	}
	return true
}

func (c *cluster) facts(ctx context.Context, w machine.Worker, fresh ports.Freshness) (machine.Cluster, error) {
	if !c.synced.Load() {
		return machine.Cluster{}, errors.New("its objects are being listed")
	}
	var volumes client.Reader = c.cached
	if fresh == ports.Live {
		volumes = c.live
	}
	f := machine.Cluster{Prepared: c.prepared, Access: c.access}
	var failures [5]error
	f.Nodes, failures[0] = c.nodes(ctx, w.Inventory)
	if c.isSimulated() {
		f.KubeletProblem = c.kubelets.Problem()
		f.Demands, failures[1] = c.demands(ctx, w)
	} else {
		f.Requests, failures[1] = c.requests(ctx)
	}
	f.Claims, failures[2] = c.claims(ctx)
	f.Volumes, failures[3] = readVolumes(ctx, volumes)
	f.Balancers, failures[4] = c.balancedServices(ctx)
	return f, errors.Join(failures[:]...)
}
