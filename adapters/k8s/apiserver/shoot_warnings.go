package apiserver

import (
	"fmt"

	"github.com/gardener/gardener/pkg/apis/core"

	"github.com/espalier-project/espalier/adapters/controlplane"
)

// shootWarnings warns of a version that a profile may offer, but that no control plane will run.
func shootWarnings(s *core.Shoot) []string {
	if controlplane.CanRun(s.Spec.Kubernetes.Version) {
		return nil
	}
	const warning = "spec.kubernetes.version: Espalier runs only the minors of %v"
	return []string{fmt.Sprintf(warning, controlplane.KubernetesVersions())}
}
