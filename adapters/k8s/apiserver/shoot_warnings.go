package apiserver

import (
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

// shootWarnings warns of a version that a profile may offer, but that no control plane will run, and of what is
// still to be confirmed.
func shootWarnings(s *core.Shoot) (warnings []string) {
	if !controlplane.CanRun(s.Spec.Kubernetes.Version) {
		const warning = "spec.kubernetes.version: Espalier runs only the minors of %v"
		warnings = append(warnings, fmt.Sprintf(warning, controlplane.KubernetesVersions()))
	}
	if unconfirmed := availabilityOf(s).Unconfirmed(); unconfirmed != "" {
		warnings = append(warnings, unconfirmed)
	}
	if unconfirmed := confirmationOf(s).Warning(); unconfirmed != "" {
		warnings = append(warnings, unconfirmed)
	}
	return warnings
}

// addDefaultsOfAdmission is defaultNewShoot for the served version. Some of those defaults have no effect, and must
// give no warning all the same.
func addDefaultsOfAdmission(s *gardenv1beta1.Shoot) {
	var internal core.Shoot
	utilruntime.Must(gardenv1beta1.Convert_v1beta1_ShootSpec_To_core_ShootSpec(&s.Spec, &internal.Spec, nil))
	defaultNewShoot(&internal)
	s.Spec = gardenv1beta1.ShootSpec{}
	utilruntime.Must(gardenv1beta1.Convert_core_ShootSpec_To_v1beta1_ShootSpec(&internal.Spec, &s.Spec, nil))
}
