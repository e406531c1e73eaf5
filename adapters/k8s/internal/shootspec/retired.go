package shootspec

import (
	"slices"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

type spec = gardenv1beta1.ShootSpec

// retiredFields are those that the API refuses from some version of Kubernetes on. clear is called only if isSet.
var retiredFields = []struct {
	shoot.RetiredField
	isSet func(spec) bool
	clear func(*spec)
}{
	{
		RetiredField: shoot.RetiredField{Path: "spec.addons", Since: "1.35.0"},
		isSet:        func(s spec) bool { return s.Addons != nil },
		clear:        func(s *spec) { s.Addons = nil },
	},
	{
		RetiredField: shoot.RetiredField{Path: "spec.dns.providers[].secretName", Since: "1.35.0"},
		isSet:        func(s spec) bool { return slices.ContainsFunc(value(s.DNS).Providers, hasSecretName) },
		clear:        replaceSecretNames,
	},
	{
		RetiredField: shoot.RetiredField{
			Path: "spec.kubernetes.kubeAPIServer.enableAnonymousAuthentication", Since: "1.35.0",
		},
		isSet: func(s spec) bool { return value(s.Kubernetes.KubeAPIServer).EnableAnonymousAuthentication != nil },
		clear: func(s *spec) { s.Kubernetes.KubeAPIServer.EnableAnonymousAuthentication = nil },
	},
	{
		RetiredField: shoot.RetiredField{Path: "spec.kubernetes.kubeAPIServer.watchCacheSizes.default", Since: "1.35.0"},
		isSet:        func(s spec) bool { return value(value(s.Kubernetes.KubeAPIServer).WatchCacheSizes).Default != nil },
		clear:        func(s *spec) { s.Kubernetes.KubeAPIServer.WatchCacheSizes.Default = nil },
	},
	{
		RetiredField: shoot.RetiredField{Path: "spec.kubernetes.kubeScheduler.kubeMaxPDVols", Since: "1.35.0"},
		isSet:        func(s spec) bool { return value(s.Kubernetes.KubeScheduler).KubeMaxPDVols != nil },
		clear:        func(s *spec) { s.Kubernetes.KubeScheduler.KubeMaxPDVols = nil },
	},
}

// Retired returns the fields that the Shoot sets, and that some version of Kubernetes forbids.
func Retired(s *gardenv1beta1.Shoot) (set []shoot.RetiredField) {
	for _, field := range retiredFields {
		if field.isSet(s.Spec) {
			set = append(set, field.RetiredField)
		}
	}
	return set
}

// Clear removes some of the fields that Retired returns.
func Clear(s *gardenv1beta1.Shoot, paths []shoot.FieldPath) {
	for _, field := range retiredFields {
		if slices.Contains(paths, field.Path) && field.isSet(s.Spec) {
			field.clear(&s.Spec)
		}
	}
}

func hasSecretName(p gardenv1beta1.DNSProvider) bool { return p.SecretName != nil }

// replaceSecretNames keeps each provider's credentials, in credentialsRef.
func replaceSecretNames(s *spec) {
	for i := range s.DNS.Providers {
		p := &s.DNS.Providers[i]
		if name := value(p.SecretName); name != "" && p.CredentialsRef == nil {
			p.CredentialsRef = &autoscalingv1.CrossVersionObjectReference{
				APIVersion: "v1", Kind: string(object.Secret), Name: name,
			}
		}
		p.SecretName = nil
	}
}
