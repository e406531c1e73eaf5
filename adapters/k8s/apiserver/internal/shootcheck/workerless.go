package shootcheck

import (
	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// fieldUse says whether a spec sets a field.
type fieldUse struct {
	path *field.Path
	set  bool
}

func forbid(uses []fieldUse, why string) field.ErrorList {
	var errs field.ErrorList
	for _, use := range uses {
		errs = append(errs, check.ForbiddenIf(use.set, use.path, why)...)
	}
	return errs
}

func hasWorkers(spec *core.ShootSpec) bool { return len(spec.Provider.Workers) > 0 }

// needsWorkers refuses the fields that mean nothing to a Shoot without workers.
func needsWorkers(spec *core.ShootSpec) field.ErrorList {
	if hasWorkers(spec) {
		return nil
	}
	k, n, m := spec.Kubernetes, check.Value(spec.Networking), check.Value(spec.Maintenance)
	controllers := check.Value(k.KubeControllerManager)
	rotation := check.Value(check.Value(m.AutoRotation).Credentials)
	return forbid([]fieldUse{
		{specPath.Child("addons"), spec.Addons != nil},
		{specPath.Child("systemComponents"), spec.SystemComponents != nil},
		{credentialsBindingPath, spec.CredentialsBindingName != nil && spec.Provider.Type != localProvider},
		{providerPath.Child("infrastructureConfig"), spec.Provider.InfrastructureConfig != nil},
		{providerPath.Child("controlPlaneConfig"), spec.Provider.ControlPlaneConfig != nil},
		{networkingPath.Child("type"), n.Type != nil},
		{networkingPath.Child("providerConfig"), n.ProviderConfig != nil},
		{networkingPath.Child("pods"), n.Pods != nil},
		{networkingPath.Child("nodes"), n.Nodes != nil},
		{maintenancePath.Child("autoUpdate", "machineImageVersion"), check.Value(m.AutoUpdate).MachineImageVersion != nil},
		{rotationPath.Child("sshKeypair"), rotation.SSHKeypair != nil},
		{schedulerPath, k.KubeScheduler != nil},
		{proxyPath, k.KubeProxy != nil},
		{clusterAutoscalerPath, k.ClusterAutoscaler != nil},
		{podAutoscalerPath, k.VerticalPodAutoscaler != nil},
		{maskPath, controllers.NodeCIDRMaskSize != nil},
		{maskIPv6Path, controllers.NodeCIDRMaskSizeIPv6 != nil},
		{controllersPath.Child("horizontalPodAutoscaler"), controllers.HorizontalPodAutoscalerConfig != nil},
		{controllersPath.Child("nodeMonitorGracePeriod"), controllers.NodeMonitorGracePeriod != nil},
	}, "only a Shoot with workers can have it")
}
