package k8s

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/ports"
)

// isTooLarge recognises the API server's own limit, and those of etcd and its client, which it passes on as text.
func isTooLarge(err error) bool {
	if err == nil {
		return false
	}
	return apierrors.IsRequestEntityTooLargeError(err) ||
		strings.Contains(err.Error(), "etcdserver: request is too large") ||
		strings.Contains(err.Error(), "message larger than max")
}

// describeDeletion tells extensions of the deletion of a Shoot that does not fit into its Cluster object.
// They get the spec that they last acted on or, if even that no longer fits, its outline.
func (s shootObjects) describeDeletion(ctx context.Context, of *gardenv1beta1.Shoot, key client.ObjectKey, sum string) error {
	before := &extensionsv1alpha1.Cluster{}
	if err := s.seed.get(ctx, ports.Live, key, before); err != nil {
		return err
	}
	if before.UID == "" { // No extension has ever been asked for anything.
		return nil
	}
	last := &gardenv1beta1.Shoot{}
	if err := json.Unmarshal(before.Spec.Shoot.Raw, last); err != nil {
		return fmt.Errorf("reading the Shoot in Cluster %s: %w", key.Name, err)
	}
	describe := func(described *gardenv1beta1.Shoot) error {
		cluster := before.DeepCopy()
		addAnnotations(cluster, map[string]string{digestAnnotation: sum})
		cluster.Spec.Shoot = embed(described, "Shoot")
		return asConflict(s.seed.live.Patch(ctx, cluster, lockedPatch(before)))
	}
	described := of.DeepCopy()
	described.Spec = last.Spec
	if err := describe(described); !isTooLarge(err) {
		return err
	}
	return describe(outlineOf(described))
}

// outlineOf drops all that a user can make large. Each extension object has its own copy of its configuration.
func outlineOf(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot {
	outline := s.DeepCopy()
	outline.Labels, outline.Annotations = nil, map[string]string{}
	const force = constants.AnnotationConfirmationForceDeletion
	mirror(outline.Annotations, force, s.Annotations, force)
	outline.Spec = gardenv1beta1.ShootSpec{
		CloudProfile: s.Spec.CloudProfile,
		Region:       s.Spec.Region,
		SeedName:     s.Spec.SeedName,
		Provider:     gardenv1beta1.Provider{Type: s.Spec.Provider.Type},
		Kubernetes:   gardenv1beta1.Kubernetes{Version: s.Spec.Kubernetes.Version},
	}
	if s.Spec.Networking != nil {
		outline.Spec.Networking = s.Spec.Networking.DeepCopy()
		outline.Spec.Networking.ProviderConfig = nil
	}
	// Extensions take a Shoot without pools for one that has never had machines.
	for _, pool := range s.Spec.Provider.Workers {
		worker := gardenv1beta1.Worker{Name: pool.Name, Machine: gardenv1beta1.Machine{Type: pool.Machine.Type}}
		outline.Spec.Provider.Workers = append(outline.Spec.Provider.Workers, worker)
	}
	return outline
}
