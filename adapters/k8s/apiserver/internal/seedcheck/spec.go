// Package seedcheck has the rules of a Seed's spec that need no other object.
//
// A Seed may leave out its DNS, its ingress and its networks, which Espalier can do without. One that has an ingress is
// written for Gardener, and must complete those of the other two that it has.
package seedcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// The kinds that a Seed may refer to, each with its API version.
const (
	secret           = "v1 Secret"
	configMap        = "v1 ConfigMap"
	workloadIdentity = "security.gardener.cloud/v1alpha1 WorkloadIdentity"
)

var (
	specPath    = field.NewPath("spec")
	backupPath  = specPath.Child("backup")
	ingressPath = specPath.Child("ingress")
	dnsPath     = specPath.Child("dns")
)

// Spec checks a spec by itself.
func Spec(spec core.SeedSpec) field.ErrorList {
	at := specPath.Child("provider")
	return slices.Concat(
		check.Text(spec.Provider.Type, validation.IsValidLabelValue, at.Child("type")),
		check.Required(spec.Provider.Region, at.Child("region")),
		check.Distinct(spec.Provider.Zones, at.Child("zones")),
		networks(spec.Networks),
		dns(spec.DNS),
		ingress(spec),
		backup(spec),
		taints(spec.Taints, specPath.Child("taints")),
		check.Optional(spec.Volume, specPath.Child("volume"), volume),
		extensions(spec.Extensions, specPath.Child("extensions")),
		resources(spec.Resources, specPath.Child("resources")),
		settings(check.Value(spec.Settings), spec.Provider.Zones),
	)
}

// Change checks what an update may change, apart from the networks.
func Change(spec, old core.SeedSpec) field.ErrorList {
	losesDefaults := len(spec.DNS.Defaults) == 0 && len(old.DNS.Defaults) > 0
	errs := slices.Concat(
		check.ForbiddenIf(losesDefaults, dnsPath.Child("defaults"), "the last default domain cannot be removed"),
		check.ForbiddenIf(spec.Ingress == nil && old.Ingress != nil, ingressPath, "it cannot be removed"),
		check.ForbiddenIf(spec.Backup == nil && old.Backup != nil, backupPath, "it cannot be removed"),
	)
	if spec.Ingress != nil && old.Ingress != nil {
		errs = append(errs, check.ImmutableOnceSet(spec.Ingress.Domain, old.Ingress.Domain, ingressPath.Child("domain"))...)
	}
	if spec.Backup != nil && old.Backup != nil {
		errs = slices.Concat(errs,
			check.Immutable(spec.Backup.Provider, old.Backup.Provider, backupPath.Child("provider")),
			check.Immutable(spec.Backup.Region, old.Backup.Region, backupPath.Child("region")))
	}
	return errs
}

func dns(d core.SeedDNS) field.ErrorList {
	internal := check.Value(d.Internal).Domain
	defaults := dnsPath.Child("defaults")
	return slices.Concat(
		check.Optional(d.Provider, dnsPath.Child("provider"), func(p core.SeedDNSProvider, at *field.Path) field.ErrorList {
			return slices.Concat(
				check.Text(p.Type, validation.IsValidLabelValue, at.Child("type")),
				credentials(p.CredentialsRef, at.Child("credentialsRef")))
		}),
		check.Optional(d.Internal, dnsPath.Child("internal"), domain),
		check.Each(d.Defaults, defaults, domain),
		check.Each(d.Defaults, defaults, func(c core.SeedDNSProviderConfig, at *field.Path) field.ErrorList {
			isInternal := internal != "" && c.Domain == internal
			return check.InvalidIf(isInternal, at.Child("domain"), c.Domain, "it is the internal domain; use another")
		}),
		check.Unique(d.Defaults, defaults, func(c core.SeedDNSProviderConfig) string { return c.Domain }),
	)
}

func domain(c core.SeedDNSProviderConfig, at *field.Path) field.ErrorList {
	return slices.Concat(
		check.Text(c.Domain, validation.IsDNS1123Subdomain, at.Child("domain")),
		check.Required(c.Type, at.Child("type")),
		credentials(&c.CredentialsRef, at.Child("credentialsRef")),
	)
}

func credentials(ref *corev1.ObjectReference, at *field.Path) field.ErrorList {
	if check.Value(ref) == (corev1.ObjectReference{}) {
		return field.ErrorList{field.Required(at, "name a Secret or a WorkloadIdentity")}
	}
	return slices.Concat(
		check.OneOf(ref.APIVersion+" "+ref.Kind, at, secret, workloadIdentity),
		check.Text(ref.Namespace, validation.IsDNS1123Subdomain, at.Child("namespace")),
		check.Text(ref.Name, validation.IsDNS1123Subdomain, at.Child("name")),
	)
}

func ingress(spec core.SeedSpec) field.ErrorList {
	if spec.Ingress == nil {
		return nil
	}
	const why = "a Seed with an ingress needs it"
	n := spec.Networks
	hasDNS := !check.Same(spec.DNS, core.SeedDNS{})
	hasNetworks := !check.Same(n, core.SeedNetworks{IPFamilies: n.IPFamilies})
	return slices.Concat(
		check.Text(spec.Ingress.Domain, validation.IsDNS1123Subdomain, ingressPath.Child("domain")),
		check.OneOf(spec.Ingress.Controller.Kind, ingressPath.Child("controller", "kind"), constants.IngressKindNginx),
		check.RequiredIf(hasDNS && spec.DNS.Provider == nil, dnsPath.Child("provider"), why),
		check.RequiredIf(hasDNS && spec.DNS.Internal == nil, dnsPath.Child("internal"), why),
		check.RequiredIf(hasNetworks && n.Pods == "", networksPath.Child("pods"), why),
		check.RequiredIf(hasNetworks && n.Services == "", networksPath.Child("services"), why),
	)
}

func backup(spec core.SeedSpec) field.ErrorList {
	b := spec.Backup
	if b == nil {
		return nil
	}
	lacksRegion := b.Provider != spec.Provider.Type && check.Value(b.Region) == ""
	return slices.Concat(
		check.Text(b.Provider, validation.IsValidLabelValue, backupPath.Child("provider")),
		check.RequiredIf(lacksRegion, backupPath.Child("region"), "the Seed's own region is one of another provider"),
		credentials(b.CredentialsRef, backupPath.Child("credentialsRef")),
	)
}

func taints(all []core.SeedTaint, path *field.Path) field.ErrorList {
	return slices.Concat(
		check.Each(all, path, func(t core.SeedTaint, at *field.Path) field.ErrorList {
			return check.Required(t.Key, at.Child("key"))
		}),
		check.Unique(all, path, func(t core.SeedTaint) string { return t.Key + "=" + check.Value(t.Value) }),
	)
}

func volume(v core.SeedVolume, path *field.Path) field.ErrorList {
	providers := path.Child("providers")
	return slices.Concat(
		check.NotNegative(v.MinimumSize, path.Child("minimumSize")),
		check.Each(v.Providers, providers, func(p core.SeedVolumeProvider, at *field.Path) field.ErrorList {
			return slices.Concat(check.Required(p.Purpose, at.Child("purpose")), check.Required(p.Name, at.Child("name")))
		}),
		check.Unique(v.Providers, providers, func(p core.SeedVolumeProvider) string { return p.Purpose }),
	)
}

func extensions(all []core.Extension, path *field.Path) field.ErrorList {
	return slices.Concat(
		check.Each(all, path, func(e core.Extension, at *field.Path) field.ErrorList {
			return check.Text(e.Type, validation.IsDNS1123Label, at.Child("type"))
		}),
		check.Unique(all, path, func(e core.Extension) string { return e.Type }),
	)
}

func resources(all []core.NamedResourceReference, path *field.Path) field.ErrorList {
	return slices.Concat(
		check.Each(all, path, func(r core.NamedResourceReference, at *field.Path) field.ErrorList {
			ref := r.ResourceRef
			return slices.Concat(
				check.Required(r.Name, at.Child("name")),
				check.OneOf(ref.APIVersion+" "+ref.Kind, at.Child("resourceRef"), configMap, secret, workloadIdentity),
				check.Required(ref.Name, at.Child("resourceRef", "name")))
		}),
		check.Unique(all, path, func(r core.NamedResourceReference) string { return r.Name }),
	)
}
