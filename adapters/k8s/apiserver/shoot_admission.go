package apiserver

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
)

// shoot checks only what the request changes, so that a Shoot whose version has
// expired, say, can still be hibernated or deleted.
func (r *review) shoot(ctx context.Context, s, old *core.Shoot) {
	r.shootsSize(ctx, s, old)
	if old != nil && sameSpec(s, old) {
		return
	}
	was := value(old).Spec
	r.shootsProject(ctx, s, old)
	r.shootsProfile(ctx, s, was)
	r.shootsBinding(ctx, s, was)
	if s.Spec.SeedName != nil && was.SeedName == nil {
		r.shootsSeed(ctx, s)
	} else if s.Spec.SeedName != nil && value(value(s.Spec.Networking).Services) != value(value(was.Networking).Services) {
		r.shootsNewRange(ctx, s)
	}
	r.shootsDNS(ctx, s, was)
	r.hibernationOfHost(ctx, s, old)
	for i, resource := range s.Spec.Resources {
		if ref := resource.ResourceRef; !slices.Contains(was.Resources, resource) {
			guess, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
			r.mayRead(ctx, guess.Group, guess.Resource, corev1.ObjectReference{Namespace: s.Namespace, Name: ref.Name}, specPath.Child("resources").Index(i))
		}
	}
}

// shootsDNS guards credentials that are copied to the Seed for DNSRecords.
func (r *review) shootsDNS(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	if equality.Semantic.DeepEqual(value(s.Spec.DNS).Providers, value(was.DNS).Providers) {
		return
	}
	from := shootspec.Domain(external(s)).Credentials
	for kind, resource := range credentialsResources {
		if kind.Kind == string(from.Kind) && from.Key.Name != "" {
			r.mayRead(ctx, kind.Group, resource, corev1.ObjectReference{Namespace: s.Namespace, Name: from.Key.Name}, specPath.Child("dns", "providers"))
		}
	}
}

func (r *review) shootsProject(ctx context.Context, s, old *core.Shoot) {
	owner, err := r.projectOf(ctx, s.Namespace)
	if r.ok(err) && old == nil {
		r.newShootOf(owner, s)
	}
	permitted := slices.Concat(value(value(owner).Spec.Tolerations).Whitelist, value(old).Spec.Tolerations)
	r.objections = append(r.objections, validateWhitelisted(s.Spec.Tolerations, permitted, specPath.Child("tolerations"))...)
}

// newShootOf takes nil for a namespace without a Project.
func (r *review) newShootOf(owner *core.Project, s *core.Shoot) {
	namespace, name := field.NewPath("metadata", "namespace"), field.NewPath("metadata", "name")
	switch {
	case owner == nil:
		r.forbid(namespace, "namespace %q belongs to no Project", s.Namespace)
	case owner.DeletionTimestamp != nil:
		r.forbid(namespace, "its Project %q is being deleted", owner.Name)
	case len(validation.IsDNS1123Label(owner.Name)) > 0:
		r.forbid(namespace, "the name of its Project %q cannot be part of a technical ID; use one without a dot", owner.Name)
	case len(owner.Name)+len(s.Name) > maxProjectAndShootName:
		r.forbid(name, "together with the Project's name %q it may have at most %d characters", owner.Name, maxProjectAndShootName)
	}
}

func (r *review) shootsProfile(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	otherProfile := value(s.Spec.CloudProfile) != value(was.CloudProfile)
	otherVersion, otherWorkers := s.Spec.Kubernetes.Version != was.Kubernetes.Version, !equality.Semantic.DeepEqual(s.Spec.Provider.Workers, was.Provider.Workers)
	if !otherProfile && !otherVersion && !otherWorkers {
		return
	}
	profile, err := r.profileOf(ctx, s)
	if !r.exists(specPath.Child("cloudProfile", "name"), s.Spec.CloudProfile.Name, err) {
		return
	}
	if otherProfile {
		r.objections = slices.Concat(r.objections,
			oneOf(s.Spec.Provider.Type, specPath.Child("provider", "type"), profile.Type),
			oneOf(s.Spec.Region, specPath.Child("region"), convert(profile.Regions, func(r gardenv1beta1.Region) string { return r.Name })...))
	}
	versions := usable(shootspec.Offers(profile))
	if was.Kubernetes.Version != "" { // An upgrade may have to pass through an expired minor.
		versions = convert(profile.Kubernetes.Versions, func(v gardenv1beta1.ExpirableVersion) string { return v.Version })
	}
	if otherProfile || otherVersion {
		r.objections = append(r.objections, oneOf(s.Spec.Kubernetes.Version, versionPath, versions...)...)
	}
	if otherProfile || otherWorkers {
		r.objections = append(r.objections, validateMachines(s.Spec.Provider.Workers, was, profile)...)
	}
}

func (r *review) shootsBinding(ctx context.Context, s *core.Shoot, was core.ShootSpec) {
	if name := value(s.Spec.SecretBindingName); name != "" && name != value(was.SecretBindingName) {
		b, err := get[*core.SecretBinding](ctx, r.stores, s.Namespace, name)
		if path := specPath.Child("secretBindingName"); r.exists(path, name, err) {
			r.usableBinding(s, b, path)
		}
	}
	name, before, path := value(s.Spec.CredentialsBindingName), value(was.CredentialsBindingName), specPath.Child("credentialsBindingName")
	if name == "" || name == before {
		return
	}
	b, err := get[*security.CredentialsBinding](ctx, r.stores, s.Namespace, name)
	if !r.exists(path, name, err) {
		return
	}
	r.usableBinding(s, b, path)
	if before == "" {
		return
	}
	// A change moves the cluster to another account.
	r.mayReadCredentials(ctx, b.CredentialsRef, path)
	if old, err := get[*security.CredentialsBinding](ctx, r.stores, s.Namespace, before); r.exists(path, before, err) {
		r.mayReadCredentials(ctx, old.CredentialsRef, path)
	}
}

func (r *review) usableBinding(s *core.Shoot, b apiObject, path *field.Path) {
	if !bindingOf(b).covers(s.Spec.Provider.Type) {
		r.forbid(path, "the binding is not for provider %q", s.Spec.Provider.Type)
	}
	if b.GetDeletionTimestamp() != nil {
		r.forbid(path, "the binding is being deleted")
	}
}

// checkSecondApproval enforces a Project's dualApprovalForDeletion.
func (a *admitter) checkSecondApproval(ctx context.Context, request admission.Attributes) error {
	s, caller := as[*core.Shoot](request.GetOldObject()), request.GetUserInfo().GetName()
	if s == nil || s.Annotations[constants.DeletionConfirmedBy] != caller {
		return nil
	}
	owner, err := a.projectOf(ctx, s.Namespace)
	for _, rule := range value(owner).Spec.DualApprovalForDeletion {
		selector, selectorErr := metav1.LabelSelectorAsSelector(&rule.Selector)
		exempt := strings.HasPrefix(caller, serviceaccount.ServiceAccountUsernamePrefix) && rule.IncludeServiceAccounts != nil && !*rule.IncludeServiceAccounts
		if !exempt && (selectorErr != nil || selector.Matches(labels.Set(s.Labels))) {
			return apierrors.NewForbidden(request.GetResource().GroupResource(), s.Name,
				errors.New("its Project asks for dual approval: whoever confirmed the deletion may not also carry it out"))
		}
	}
	return err
}
