// Package k8s implements the ports over client-go and controller-runtime, and
// runs the domain's services as controllers on the kit.
package k8s

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/ports"
)

const fieldOwner = "espalier"

// NewScheme returns a scheme with every kind that the adapters use.
func NewScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		gardenv1beta1.AddToScheme, gardenv1.AddToScheme, securityv1alpha1.AddToScheme, extensionsv1alpha1.AddToScheme, resourcesv1alpha1.AddToScheme,
	)
	utilruntime.Must(kinds.AddToScheme(scheme))
	return scheme
}

// Cluster is a garden or a Seed as the adapters read and write it.
type Cluster struct {
	cluster cluster.Cluster
	// cached is for kinds that a controller watches. Its reads wait for its own
	// writes, so that a pass never repeats the one before.
	cached client.Client
	// live starts no informer.
	live client.Client
	api  *discovery.DiscoveryClient

	// once is set in a Snapshot, and is then both clients.
	once *readOnce

	censuses censuses

	mu      sync.Mutex
	indexed map[string]bool
}

// NewCluster wraps a cluster, or a manager, whose scheme has NewScheme's kinds.
func NewCluster(c cluster.Cluster) (*Cluster, error) {
	for kind := range NewScheme().AllKnownTypes() {
		if !c.GetScheme().Recognizes(kind) {
			return nil, fmt.Errorf("the manager's scheme lacks %s; start from k8s.NewScheme()", kind)
		}
	}
	options := client.Options{HTTPClient: c.GetHTTPClient(), Scheme: c.GetScheme(), Mapper: c.GetRESTMapper(), FieldOwner: fieldOwner}
	live, err := client.New(c.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	options.Cache = &client.CacheOptions{Reader: c.GetCache(), Unstructured: true, EnableReadYourWritesConsistency: new(true)}
	cached, err := client.New(c.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	api, err := discovery.NewDiscoveryClientForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
	return &Cluster{cluster: c, cached: cached, live: live, api: api, indexed: map[string]bool{}}, err
}

func (c *Cluster) cache() cache.Cache { return c.cluster.GetCache() }

func (c *Cluster) reader(fresh ports.Freshness) client.Reader {
	if fresh == ports.Live {
		return c.live
	}
	return c.cached
}

// get leaves into without a UID if there is no such object.
func (c *Cluster) get(ctx context.Context, fresh ports.Freshness, key client.ObjectKey, into client.Object) error {
	if key.Name == "" {
		return nil
	}
	return client.IgnoreNotFound(c.reader(fresh).Get(ctx, key, into))
}

// asConflict marks the errors of a write that lost a race with another writer.
func asConflict(err error) error {
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || isObjectGone(err) {
		return fmt.Errorf("%w: %w", ports.ErrConflict, err)
	}
	return err
}

// isObjectGone is true for a 404 that names an object. One for a path that is not served
// names none, or is no Status at all, and another pass would only get it again.
func isObjectGone(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name != ""
}

// asRefusal marks the errors with which validation, admission or authorisation turn a write down.
func asRefusal(err error) error {
	judged := apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
	// An admission plugin answers Forbidden, in these words, until its caches are filled.
	if !judged || errors.Is(err, ports.ErrConflict) || strings.Contains(err.Error(), "not yet ready to handle request") {
		return err
	}
	return fmt.Errorf("%w: %w", ports.ErrRefused, err)
}

// create takes a 404 for a failure: it is about the namespace or the kind, since the object is not expected to exist.
func create(ctx context.Context, c client.Writer, o client.Object) error {
	err := c.Create(ctx, o)
	if apierrors.IsNotFound(err) {
		return err
	}
	return asConflict(err)
}
