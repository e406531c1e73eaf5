package shootobjects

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

	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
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

// announceDeletion tells extensions of the deletion of a Shoot that does not fit into its Cluster object.
// They get the spec that they last acted on or, if even that no longer fits, its outline.
func (p port) announceDeletion(ctx context.Context, of *gardenv1beta1.Shoot, key client.ObjectKey, sum string) error {
	before := &extensionsv1alpha1.Cluster{}
	if err := p.seed.Get(ctx, ports.Live, key, before); err != nil {
		return err
	}
	if before.UID == "" { // No extension has ever been asked for anything.
		return nil
	}
	last := &gardenv1beta1.Shoot{}
	if err := json.Unmarshal(before.Spec.Shoot.Raw, last); err != nil {
		return fmt.Errorf("reading the Shoot in Cluster %s: %w", key.Name, err)
	}
	put := func(s *gardenv1beta1.Shoot) error {
		after := before.DeepCopy()
		kube.AddAnnotations(after, map[string]string{kube.DigestAnnotation: sum})
		after.Spec.Shoot = embed(s, "Shoot")
		return kube.AsConflict(p.seed.Live.Patch(ctx, after, kube.LockedPatch(before)))
	}
	withLastSpec := of.DeepCopy()
	withLastSpec.Spec = last.Spec
	if err := put(withLastSpec); !isTooLarge(err) {
		return err
	}
	return put(outlineOf(withLastSpec))
}

// outlineOf drops all that a user can make large. Each extension object has its own copy of its configuration.
func outlineOf(s *gardenv1beta1.Shoot) *gardenv1beta1.Shoot {
	outline := s.DeepCopy()
	outline.Labels = nil
	outline.Annotations = map[string]string{}
	const force = constants.AnnotationConfirmationForceDeletion
	kube.CopyEntry(outline.Annotations, force, s.Annotations, force)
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
