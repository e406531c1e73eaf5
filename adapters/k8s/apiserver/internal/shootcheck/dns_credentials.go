package shootcheck

import (
	"github.com/gardener/gardener/pkg/apis/core"
	autoscalingv1 "k8s.io/api/autoscaling/v1"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// CompleteDNSCredentials gives each DNS provider that names a Secret both fields for it, as long as the Shoot's version
// has both. It leaves providers alone that the write has not touched. For a new Shoot, was is empty.
func CompleteDNSCredentials(spec *core.ShootSpec, was core.ShootSpec) {
	providers := check.Value(spec.DNS).Providers
	if !allowsRetiredFields(spec.Kubernetes.Version) || check.Same(providers, check.Value(was.DNS).Providers) {
		return
	}
	for i := range providers {
		p := &providers[i]
		p.CredentialsRef = credentialsOf(*p)
		if ref := check.Value(p.CredentialsRef); p.SecretName == nil && kindOf(ref) == secretKind {
			p.SecretName = &ref.Name
		}
	}
}

// credentialsOf reads a DNS provider's credentialsRef, or else its older field secretName.
func credentialsOf(p core.DNSProvider) *autoscalingv1.CrossVersionObjectReference {
	if p.CredentialsRef == nil && p.SecretName != nil {
		return secretRef(*p.SecretName)
	}
	return p.CredentialsRef
}

func secretRef(name string) *autoscalingv1.CrossVersionObjectReference {
	return &autoscalingv1.CrossVersionObjectReference{APIVersion: "v1", Kind: "Secret", Name: name}
}
