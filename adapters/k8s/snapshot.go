package k8s

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// A Seed that does not answer must not hold a report up for long.
const seedPatience = 5 * time.Second

// Snapshot is a garden as one caller may read it, for a report. It starts no watch, reads each thing
// once, and cannot write. What the caller may not read counts as absent, and is listed by Hidden.
// It answers only for ports.Cached, and is not for concurrent use.
type Snapshot struct {
	// Cluster is for the constructors of the garden's ports.
	Cluster *Cluster
	hidden  []object.Ref
	sites   map[seed.Name]func() (ports.Site, error)
}

// SnapshotOptions say what a report is about.
type SnapshotOptions struct {
	// Namespace is read in place of all, if the caller may not list a kind in all.
	Namespace string
	// Whole lists each kind at once, which is quicker for a report on many objects.
	Whole bool
}

// NewSnapshot reads nothing yet.
func NewSnapshot(garden *rest.Config, options SnapshotOptions) (s *Snapshot, err error) {
	s = &Snapshot{sites: map[seed.Name]func() (ports.Site, error){}}
	s.Cluster, err = s.open(garden, options)
	return s, err
}

func (s *Snapshot) open(config *rest.Config, options SnapshotOptions) (*Cluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandlerWithContext = -1, rest.NoWarnings{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return fence{next, func() error { return errors.New("a snapshot cannot write") }}
	})
	unstarted, err := cluster.New(config, func(o *cluster.Options) { o.Scheme, o.Logger = NewScheme(), logr.Discard() })
	if err != nil {
		return nil, err
	}
	c, err := NewCluster(unstarted)
	if err == nil {
		c.once = &readOnce{Client: c.live, SnapshotOptions: options, hidden: &s.hidden, lists: map[listKey]*listing{}, indexes: map[indexKey]byValue{}}
		c.cached, c.live = c.once, c.once
	}
	return c, err
}

// Hidden returns what has been refused so far, in order and with repeats. A reference without a name stands for a list.
func (s *Snapshot) Hidden() []object.Ref { return slices.Clip(s.hidden) }

// Site returns a Seed's ports, without ControlPlanes. It reaches the Seed through
// its Secret, if the caller may read that, or else takes it to be in the garden's cluster.
func (s *Snapshot) Site(ctx context.Context, of seed.Seed) (ports.Site, error) {
	if s.sites[of.Name()] == nil {
		s.sites[of.Name()] = sync.OnceValues(func() (ports.Site, error) {
			c, err := s.clusterOf(ctx, of)
			return NewSite(s.Cluster, c, nil, 0), err
		})
	}
	return s.sites[of.Name()]()
}

func (s *Snapshot) clusterOf(ctx context.Context, of seed.Seed) (*Cluster, error) {
	secret, api := &corev1.Secret{}, s.Cluster.once.Client
	err := api.Get(ctx, secretOfSeed(string(of.Name())), secret)
	if err != nil {
		if s.isInGarden(ctx, of) {
			return s.Cluster, nil
		} else if apierrors.IsForbidden(err) {
			return nil, errors.New("you may not read the way to it")
		}
		return nil, fmt.Errorf("it is not the garden's, and %w", err)
	}
	config, err := kubeconfig.Stored(secret.Data[kubeconfigKey])
	if err != nil {
		return nil, fmt.Errorf("its kubeconfig is refused: %w", err)
	}
	config.UserAgent, config.Timeout = s.Cluster.cluster.GetConfig().UserAgent, seedPatience
	c, err := s.open(config, SnapshotOptions{})
	if err != nil {
		return nil, err
	}
	if err := c.ping(ctx); err != nil {
		return c, err
	}
	return c, c.checkIsClusterOf(ctx, of)
}

// isInGarden goes by as much of the garden's identity as the caller may read.
func (s *Snapshot) isInGarden(ctx context.Context, of seed.Seed) bool {
	api := s.Cluster.once.Client // Its refusals are not for Hidden.
	identity, system := &corev1.ConfigMap{}, &corev1.Namespace{}
	_ = api.Get(ctx, identityKey, identity)
	_ = api.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system)
	found := seed.Cluster{
		Identity: cmp.Or(identity.Data[constants.ClusterIdentity], string(system.UID)),
		UID:      object.UID(system.UID),
	}
	return found.Identity != "" && of.Status.Cluster.Identity != "" && of.CheckCluster(found) == nil
}
