// Package k8s implements the ports over client-go and controller-runtime, and runs the domain's services as
// controllers on the kit.
//
// The package has only the names that other programs use. The code is in one internal package for each subject, such
// as internal/bindings, internal/projects and internal/shoots, over internal/kube and internal/controller.
package k8s

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/espalier-project/espalier/adapters/k8s/internal/bindings"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
)

// NewScheme returns a scheme with every kind that the adapters use.
func NewScheme() *runtime.Scheme { return kube.NewScheme() }

// CacheOptions keeps what no rule reads out of memory: managed fields, and the last-applied annotation of objects
// that are cached as metadata. On a Secret, that annotation holds the data.
func CacheOptions() cache.Options { return kube.CacheOptions() }

// Cluster is a garden or a Seed as the adapters read and write it.
type Cluster struct {
	kube     *kube.Cluster
	bindings *bindings.Finder
}

// NewCluster wraps a cluster, or a manager, whose scheme has NewScheme's kinds.
func NewCluster(c cluster.Cluster) (*Cluster, error) {
	inner, err := kube.NewCluster(c)
	if err != nil {
		return nil, err
	}
	return wrap(inner), nil
}

func wrap(c *kube.Cluster) *Cluster { return &Cluster{kube: c, bindings: bindings.NewFinder(c)} }

// inner and finder accept nil, so that a program can leave out a cluster that the ports it calls do not use.
func (c *Cluster) inner() *kube.Cluster { return ptr.Deref(c, Cluster{}).kube }

func (c *Cluster) finder() *bindings.Finder { return ptr.Deref(c, Cluster{}).bindings }
