package installations

import (
	"context"
	"errors"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/internal/digest"
	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shoots"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/ports"
)

// Demand gathers the facts from which domain/installation decides which installations a Seed needs.
func (p port) Demand(ctx context.Context, name seed.Name, fresh ports.Freshness) (installation.Demand, error) {
	catalog, err := catalogs.Read(ctx, p.garden, name, fresh)
	demand := installation.Demand{Catalog: catalog.Catalog()}
	if err != nil || !demand.Seed.Exists() {
		return demand, err
	}
	for _, r := range catalog.Registrations {
		deployment := r.Spec.Deployment
		if deployment != nil && !kube.Selects(deployment.SeedSelector, catalog.Seed.Labels) {
			demand.Deselected = append(demand.Deselected, r.Name)
		}
	}
	if demand.Outdated, err = p.outdated(ctx, catalog); err != nil {
		return demand, err
	}
	if demand.Backups, err = p.backupTypes(ctx, name, fresh); err != nil {
		return demand, err
	}
	hosted, err := shootsByEitherSeed.Find(ctx, p.garden, fresh, string(name))
	demand.Shoots = convert.Each(hosted, shoots.FromAPI)
	return demand, err
}

// backupTypes returns the types of extension that a Seed's BackupBuckets and BackupEntries need.
func (p port) backupTypes(ctx context.Context, on seed.Name, fresh ports.Freshness) ([]extension.Resource, error) {
	buckets, err := bucketsBySeed.Find(ctx, p.garden, fresh, string(on))
	if err != nil {
		return nil, err
	}
	var needs []extension.Resource
	for _, bucket := range buckets {
		needs = append(needs, extension.Resource{Kind: extension.BackupBucket, Type: bucket.Spec.Provider.Type})
	}
	entries, err := entriesBySeed.Find(ctx, p.garden, fresh, string(on))
	if err != nil {
		return nil, err
	}
	bucketNames := convert.Each(entries, func(e *gardenv1beta1.BackupEntry) string { return e.Spec.BucketName })
	slices.Sort(bucketNames)
	for _, name := range slices.Compact(bucketNames) {
		bucket := &gardenv1beta1.BackupBucket{}
		if err := p.garden.Get(ctx, fresh, client.ObjectKey{Name: name}, bucket); err != nil {
			return nil, err
		}
		needs = append(needs, extension.Resource{Kind: extension.BackupEntry, Type: bucket.Spec.Provider.Type})
	}
	return needs, nil
}

// outdated returns the names of the installations that refer to an earlier state of what they are made from.
func (p port) outdated(ctx context.Context, catalog catalogs.Stored) ([]string, error) {
	var names []string
	for _, i := range catalog.Installations {
		registration := object.First(catalog.Registrations, func(r *gardenv1beta1.ControllerRegistration) bool {
			return r.Name == i.Spec.RegistrationRef.Name
		})
		if registration == nil {
			continue
		}
		refs, err := p.currentReferences(ctx, catalog.Seed, registration)
		if err != nil {
			return nil, err
		}
		current := i.DeepCopy()
		refs.applyTo(current)
		// A Seed's revision also moves with its status. The label with its digest tells whether the spec has changed.
		current.Spec.SeedRef = i.Spec.SeedRef
		if !equality.Semantic.DeepEqual(current, i) {
			names = append(names, i.Name)
		}
	}
	return names, nil
}

func (p port) put(ctx context.Context, i extension.Installation) error {
	on, registration := &gardenv1beta1.Seed{}, &gardenv1beta1.ControllerRegistration{}
	err := errors.Join(
		p.garden.Cached.Get(ctx, client.ObjectKey{Name: string(i.Seed)}, on),
		p.garden.Cached.Get(ctx, client.ObjectKey{Name: i.Registration}, registration),
	)
	if err != nil {
		return kube.AsConflict(err)
	}
	refs, err := p.currentReferences(ctx, on, registration)
	if err != nil {
		return err
	}
	named := &gardenv1beta1.ControllerInstallation{ObjectMeta: convert.ObjectMeta(i.Key)}
	return kube.PutAsSeen(ctx, p.garden, named, i.Meta, refs.applyTo)
}

// references point an installation at one state of all that it is made from.
type references struct {
	spec gardenv1beta1.ControllerInstallationSpec
	// digests become labels.
	digests                 map[string]string
	registrationAnnotations map[string]string
}

func (r references) applyTo(i apiInstallation) {
	i.Spec = r.spec
	kube.AddLabels(i, r.digests)
	kube.CopyEntry(i.Labels, catalogs.DeploymentHash, r.digests, catalogs.DeploymentHash)
	kube.AddAnnotations(i, nil) // CopyEntry needs a map.
	const podSecurity = constants.AnnotationPodSecurityEnforce
	kube.CopyEntry(i.Annotations, podSecurity, r.registrationAnnotations, podSecurity)
}

func (p port) currentReferences(
	ctx context.Context, on *gardenv1beta1.Seed, registration *gardenv1beta1.ControllerRegistration,
) (references, error) {
	refs := references{
		spec: gardenv1beta1.ControllerInstallationSpec{
			RegistrationRef: referenceTo(registration.Name, registration),
			SeedRef:         new(referenceTo(on.Name, on)),
		},
		digests: map[string]string{
			catalogs.SeedHash:         digest.Of(on.Spec),
			catalogs.RegistrationHash: digest.Of(registration.Spec),
		},
		registrationAnnotations: registration.Annotations,
	}
	name := catalogs.Registration(registration).Deployment
	if name == "" {
		return refs, nil
	}
	d := &gardenv1.ControllerDeployment{}
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: name}, d); err != nil {
		return references{}, err
	}
	refs.spec.DeploymentRef = new(referenceTo(name, d))
	refs.digests[catalogs.DeploymentHash] = digest.Of(d.Helm, d.InjectGardenKubeconfig, d.Resources)
	for _, ref := range convert.Each(d.Resources, resourceOf) {
		referred := kube.Metadata(ref.Kind)
		if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey(ref.Key), referred); err != nil {
			return references{}, err
		}
		reference := referenceTo(ref.Key.Name, referred)
		reference.APIVersion, reference.Kind = "v1", string(ref.Kind)
		refs.spec.ResourceRefs = append(refs.spec.ResourceRefs, reference)
	}
	return refs, nil
}

// referenceTo takes the name separately, because an object that does not exist has none.
func referenceTo(name string, o client.Object) corev1.ObjectReference {
	return corev1.ObjectReference{Name: name, ResourceVersion: o.GetResourceVersion()}
}
