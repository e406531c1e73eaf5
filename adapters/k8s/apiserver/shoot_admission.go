package apiserver

import (
	"context"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/security"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkShoot checks only what the request changes, so that a Shoot whose version has
// expired, say, can still be hibernated or deleted.
func (r *review) checkShoot(ctx context.Context, s, old *core.Shoot) {
	r.checkShootSize(ctx, s, old)
	r.checkShootQuotas(ctx, s, old)
	r.checkRestore(ctx, s, value(old))
	r.checkSeedIsOff(ctx, s, value(old))
	r.checkSettingsFiles(ctx, s, old)
	if old != nil && sameSpec(s, old) {
		return
	}
	if old != nil && old.Spec.SeedName != nil && !same(s.Spec.SeedName, old.Spec.SeedName) {
		r.checkMove(ctx, s, old)
		return
	}
	if isScheduling(s, r.request) {
		r.checkScheduling(ctx, s)
		return
	}
	was := value(old).Spec
	r.checkShootProject(ctx, s, old)
	r.checkShootProfile(ctx, s, was)
	r.checkShootSecretBinding(ctx, s, was)
	r.checkShootCredentialsBinding(ctx, s, was)
	r.checkShootSeed(ctx, s, was)
	r.checkShootDomain(ctx, s, was)
	r.checkShootExposureClass(ctx, s, was)
	r.checkHibernationOfSeed(ctx, s, old)
	if r.request.GetSubresource() != "binding" { // A scheduler names none of these, and need not be able to read them.
		r.checkReferences(ctx, s.Namespace, shootReferences(s.Spec), shootReferences(was))
	}
}

// rightOnShoot is the right to use a subresource of one Shoot.
func rightOnShoot(verb, subresource, namespace, name string) right {
	return right{
		Verb:        verb,
		APIGroup:    core.GroupName,
		Resource:    "shoots",
		Subresource: subresource,
		Namespace:   namespace,
		Name:        name,
	}
}

func (r *review) checkShootProject(ctx context.Context, s, old *core.Shoot) {
	owner, err := r.projectOf(ctx, s.Namespace)
	if r.ok(err) && old == nil {
		r.checkProjectTakesShoot(owner, s)
	}
	// A Shoot keeps the tolerations that it has, even if they have left the whitelist.
	permitted := slices.Concat(value(value(owner).Spec.Tolerations).Whitelist, value(old).Spec.Tolerations)
	r.add(validateWhitelisted(s.Spec.Tolerations, permitted, specPath.Child("tolerations")))
}

// checkProjectTakesShoot checks a new Shoot. owner is nil for a namespace without a Project.
func (r *review) checkProjectTakesShoot(owner *core.Project, s *core.Shoot) {
	namespace := field.NewPath("metadata", "namespace")
	switch {
	case owner == nil:
		r.forbid(namespace, "namespace %q belongs to no Project", s.Namespace)
	case owner.DeletionTimestamp != nil:
		r.forbid(namespace, "its Project %q is being deleted", owner.Name)
	case len(validation.IsDNS1123Label(owner.Name)) > 0:
		r.forbid(namespace, "the name of its Project %q cannot be part of a technical ID; use one without a dot",
			owner.Name)
	case len(owner.Name)+len(s.Name) > maxProjectAndShootName:
		r.forbid(namePath, "together with the Project's name %q it may have at most %d characters",
			owner.Name, maxProjectAndShootName)
	}
}

func (r *review) checkShootSecretBinding(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	name, path := value(s.Spec.SecretBindingName), specPath.Child("secretBindingName")
	if name == "" || name == value(was.SecretBindingName) {
		return
	}
	b, err := get[*core.SecretBinding](ctx, r.stores, s.Namespace, name)
	if r.requireFound(path, name, err) {
		r.checkBindingUsable(s, fromSecretBinding(b), path)
	}
}

func (r *review) checkShootCredentialsBinding(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	name, oldName := value(s.Spec.CredentialsBindingName), value(was.CredentialsBindingName)
	if name == "" || name == oldName {
		return
	}
	path := specPath.Child("credentialsBindingName")
	b, err := get[*security.CredentialsBinding](ctx, r.stores, s.Namespace, name)
	if !r.requireFound(path, name, err) {
		return
	}
	r.checkBindingUsable(s, fromCredentialsBinding(b), path)
	if oldName == "" {
		r.checkSameSecret(ctx, b, value(was.SecretBindingName))
		return
	}
	// Another binding moves the cluster to another account, so the caller needs access to both.
	r.requireReadableCredentials(ctx, b.CredentialsRef, path)
	old, err := get[*security.CredentialsBinding](ctx, r.stores, s.Namespace, oldName)
	if r.requireFound(path, oldName, err) {
		r.requireReadableCredentials(ctx, old.CredentialsRef, path)
	}
}

// checkSameSecret keeps a Shoot in its account when a CredentialsBinding replaces its SecretBinding, if it had one.
func (r *review) checkSameSecret(ctx context.Context, b *security.CredentialsBinding, oldName string) {
	if oldName == "" {
		return
	}
	old, err := get[*core.SecretBinding](ctx, r.stores, b.Namespace, oldName)
	if !r.requireFound(specPath.Child("secretBindingName"), oldName, err) {
		return
	}
	secret := fromSecretBinding(old).credentials
	if b.CredentialsRef.Kind != secret.Kind || keyOf(b.CredentialsRef) != keyOf(secret) {
		r.forbid(specPath.Child("credentialsBindingName"),
			"to replace SecretBinding %q, it must refer to the same Secret, %s", oldName, keyOf(secret))
	}
}

func (r *review) checkBindingUsable(s *core.Shoot, b anyBinding, path *field.Path) {
	if !b.isForProvider(s.Spec.Provider.Type) {
		r.forbid(path, "the binding is not for provider %q", s.Spec.Provider.Type)
	}
	if b.GetDeletionTimestamp() != nil {
		r.forbid(path, "the binding is being deleted")
	}
}
