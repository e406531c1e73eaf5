package k8s

import (
	"context"
	"fmt"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

// CheckGarden fails, with the cause and its cure, unless the cluster is a garden.
func CheckGarden(ctx context.Context, config *rest.Config) error {
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return fmt.Errorf("the kubeconfig for %s is unusable (%w); correct it", config.Host, err)
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	for _, version := range []schema.GroupVersion{gardenv1beta1.SchemeGroupVersion, securityv1alpha1.SchemeGroupVersion} {
		_, err := api.ServerResourcesForGroupVersionWithContext(ctx, version.String())
		switch {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("the cluster at %s is not a garden: it does not serve %s; "+
				"point KUBECONFIG at a garden, or start one with `espalier up`", config.Host, version)
		case apierrors.IsServiceUnavailable(err):
			return fmt.Errorf("the cluster at %s cannot reach its API server for %s (%w); "+
				"check that it runs", config.Host, version, err)
		case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
			return fmt.Errorf("the cluster at %s refuses the credentials (%w); "+
				"get a current kubeconfig for it", config.Host, err)
		case err != nil:
			return fmt.Errorf("cannot reach the cluster at %s (%w); "+
				"start it, or point KUBECONFIG at a running garden", config.Host, err)
		}
	}
	return nil
}
