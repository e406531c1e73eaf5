package k8s

import (
	"context"
	"errors"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// The labels of an installation.
const (
	seedHash         = "seed-spec-hash"
	registrationHash = "registration-spec-hash"
	deploymentHash   = "deployment-hash"
)

var (
	// On a Gardener landscape, a Shoot that migrates needs the extensions of two Seeds.
	shootsByEitherSeed = index[*gardenv1beta1.Shoot]{
		name: "shoots-by-either-seed", blank: &gardenv1beta1.Shoot{}, list: &gardenv1beta1.ShootList{},
		values: func(s *gardenv1beta1.Shoot) []string { return seedNames(s.Spec.SeedName, s.Status.SeedName) },
	}
	bucketsBySeed = index[*gardenv1beta1.BackupBucket]{
		name: "buckets-by-seed", blank: &gardenv1beta1.BackupBucket{}, list: &gardenv1beta1.BackupBucketList{},
		values: func(b *gardenv1beta1.BackupBucket) []string { return seedNames(b.Spec.SeedName) },
	}
	entriesBySeed = index[*gardenv1beta1.BackupEntry]{
		name: "entries-by-seed", blank: &gardenv1beta1.BackupEntry{}, list: &gardenv1beta1.BackupEntryList{},
		values: func(e *gardenv1beta1.BackupEntry) []string { return seedNames(e.Spec.SeedName, e.Status.SeedName) },
	}
	deploymentsByResource = index[*gardenv1.ControllerDeployment]{
		name: "deployments-by-resource", blank: &gardenv1.ControllerDeployment{}, list: &gardenv1.ControllerDeploymentList{},
		values: func(d *gardenv1.ControllerDeployment) []string {
			return convert(d.Resources, func(r gardenv1.NamedResourceReference) string { return resourceOf(r).String() })
		},
	}
)

func seedNames(optional ...*string) []string {
	names := convert(optional, func(name *string) string { return ptr.Deref(name, "") })
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}

func resourceOf(r gardenv1.NamedResourceReference) object.Ref {
	return object.Ref{Kind: object.Kind(r.ResourceRef.Kind), Key: object.Key{Namespace: constants.GardenNamespace, Name: r.ResourceRef.Name}}
}

func (g installations) Demand(ctx context.Context, name seed.Name, fresh ports.Freshness) (installation.Demand, error) {
	stored, err := g.storedCatalog(ctx, name, fresh)
	demand := installation.Demand{Catalog: stored.catalog()}
	if err != nil || !demand.Seed.Exists() {
		return demand, err
	}
	for _, r := range stored.registrations {
		if d := r.Spec.Deployment; d != nil && !selects(d.SeedSelector, stored.seed.Labels) {
			demand.Deselected = append(demand.Deselected, r.Name)
		}
	}
	if demand.Outdated, err = g.outdated(ctx, stored); err != nil {
		return demand, err
	}
	if demand.Backups, err = g.backups(ctx, name, fresh); err != nil {
		return demand, err
	}
	hosted, err := shootsByEitherSeed.find(ctx, g.Cluster, fresh, "", string(name))
	demand.Shoots = convert(hosted, shootOf)
	return demand, err
}

func (g installations) backups(ctx context.Context, on seed.Name, fresh ports.Freshness) (needs []extension.Resource, err error) {
	buckets, err := bucketsBySeed.find(ctx, g.Cluster, fresh, "", string(on))
	if err != nil {
		return nil, err
	}
	for _, bucket := range buckets {
		needs = append(needs, extension.Resource{Kind: extension.BackupBucket, Type: bucket.Spec.Provider.Type})
	}
	entries, err := entriesBySeed.find(ctx, g.Cluster, fresh, "", string(on))
	names := convert(entries, func(e *gardenv1beta1.BackupEntry) string { return e.Spec.BucketName })
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		bucket := &gardenv1beta1.BackupBucket{}
		if err := g.get(ctx, fresh, client.ObjectKey{Name: name}, bucket); err != nil {
			return nil, err
		}
		needs = append(needs, extension.Resource{Kind: extension.BackupEntry, Type: bucket.Spec.Provider.Type})
	}
	return needs, err
}

func (g installations) outdated(ctx context.Context, stored storedCatalog) (names []string, err error) {
	for _, i := range stored.installations {
		r := object.First(stored.registrations, func(r *gardenv1beta1.ControllerRegistration) bool { return r.Name == i.Spec.RegistrationRef.Name })
		if r == nil {
			continue
		}
		refer, err := g.references(ctx, stored.seed, r)
		if err != nil {
			return nil, err
		}
		current := i.DeepCopy()
		refer(current)
		// A Seed's revision moves with its status; its hash tells whether the spec has.
		if current.Spec.SeedRef = i.Spec.SeedRef; !equality.Semantic.DeepEqual(current, i) {
			names = append(names, i.Name)
		}
	}
	return names, nil
}

func referenceTo(name string, o client.Object) corev1.ObjectReference {
	return corev1.ObjectReference{Name: name, ResourceVersion: o.GetResourceVersion()}
}

// references returns a function that points an installation at the present state of all that it is made from.
func (g installations) references(ctx context.Context, on *gardenv1beta1.Seed, r *gardenv1beta1.ControllerRegistration) (func(*gardenv1beta1.ControllerInstallation), error) {
	spec := gardenv1beta1.ControllerInstallationSpec{RegistrationRef: referenceTo(r.Name, r), SeedRef: new(referenceTo(on.Name, on))}
	hashes := map[string]string{seedHash: digest.Of(on.Spec), registrationHash: digest.Of(r.Spec)}
	d := &gardenv1.ControllerDeployment{}
	if name := registrationOf(r).Deployment; name != "" {
		if err := g.get(ctx, ports.Cached, client.ObjectKey{Name: name}, d); err != nil {
			return nil, err
		}
		spec.DeploymentRef, hashes[deploymentHash] = new(referenceTo(name, d)), digest.Of(d.Helm, d.InjectGardenKubeconfig, d.Resources)
	}
	for _, ref := range convert(d.Resources, resourceOf) {
		resource := metadataOf(gvkOf(ref.Kind))
		if err := g.get(ctx, ports.Cached, client.ObjectKey(ref.Key), resource); err != nil {
			return nil, err
		}
		spec.ResourceRefs = append(spec.ResourceRefs, corev1.ObjectReference{APIVersion: "v1", Kind: string(ref.Kind), Name: ref.Key.Name, ResourceVersion: resource.ResourceVersion})
	}
	return func(i *gardenv1beta1.ControllerInstallation) {
		i.Spec = spec
		addLabels(i, hashes)
		addAnnotations(i, nil)
		mirror(i.Labels, deploymentHash, hashes, deploymentHash)
		mirror(i.Annotations, constants.AnnotationPodSecurityEnforce, r.Annotations, constants.AnnotationPodSecurityEnforce)
	}, nil
}

func (g installations) put(ctx context.Context, i extension.Installation) error {
	on, r := &gardenv1beta1.Seed{}, &gardenv1beta1.ControllerRegistration{}
	if err := errors.Join(g.cached.Get(ctx, client.ObjectKey{Name: string(i.Seed)}, on), g.cached.Get(ctx, client.ObjectKey{Name: i.Registration}, r)); err != nil {
		return asConflict(err)
	}
	refer, err := g.references(ctx, on, r)
	if err != nil {
		return err
	}
	return putAsSeen(ctx, g.Cluster, &gardenv1beta1.ControllerInstallation{ObjectMeta: named(i.Key)}, i.Meta, refer)
}
