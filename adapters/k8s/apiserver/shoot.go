package apiserver

import (
	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/registry/generic/registry"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/shootcheck"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
)

var shoots = row[*core.Shoot]{
	plural: "shoots", versions: inCore, namespaced: true,
	about: "A Shoot is a Kubernetes cluster that a Project has ordered.",
	fields: map[string]func(*core.Shoot) string{
		core.ShootSeedName:            func(s *core.Shoot) string { return value(s.Spec.SeedName) },
		core.ShootStatusSeedName:      func(s *core.Shoot) string { return value(s.Status.SeedName) },
		core.ShootCloudProfileName:    func(s *core.Shoot) string { return value(s.Spec.CloudProfileName) },
		core.ShootCloudProfileRefName: func(s *core.Shoot) string { return value(s.Spec.CloudProfile).Name },
		core.ShootCloudProfileRefKind: func(s *core.Shoot) string { return value(s.Spec.CloudProfile).Kind },
		core.ShootAuditPolicyConfigMapName: func(s *core.Shoot) string {
			audit := value(value(s.Spec.Kubernetes.KubeAPIServer).AuditConfig)
			return value(value(audit.AuditPolicy).ConfigMapRef).Name
		},
		core.ShootAuthenticationConfigMapName: func(s *core.Shoot) string {
			return value(value(s.Spec.Kubernetes.KubeAPIServer).StructuredAuthentication).ConfigMapName
		},
		core.ShootAuthorizationConfigMapName: func(s *core.Shoot) string {
			return value(value(s.Spec.Kubernetes.KubeAPIServer).StructuredAuthorization).ConfigMapName
		},
	},
	columns: []column[*core.Shoot]{
		{name: "CloudProfile", cell: func(s *core.Shoot) string { return value(s.Spec.CloudProfile).Name }},
		{name: "Provider", cell: func(s *core.Shoot) string { return s.Spec.Provider.Type }},
		{name: "Region", cell: func(s *core.Shoot) string { return s.Spec.Region }},
		{name: "Seed", cell: func(s *core.Shoot) string { return value(s.Spec.SeedName) }},
		{name: "K8S Version", cell: func(s *core.Shoot) string { return s.Spec.Kubernetes.Version }},
		{name: "Hibernation", cell: hibernationCell},
		{name: "Last Operation", cell: func(s *core.Shoot) string { return operationCell(s.Status.LastOperation) }},
		{name: "Status", cell: func(s *core.Shoot) string { return s.Labels[constants.ShootStatus] }},
		{name: "APIServer", wide: true, cell: func(s *core.Shoot) string {
			return conditionCell(s.Status.Conditions, core.ShootAPIServerAvailable)
		}},
		{name: "Description", wide: true, cell: func(s *core.Shoot) string {
			return value(s.Status.LastOperation).Description
		}},
	},
	subresources:  shootSubresources,
	mutate:        (*admitter).mutateShoot,
	prepare:       prepareShoot,
	setGeneration: setShootGeneration,
	validateSpec:  validateShootSpec,
	validate:      validateShoot,
	warn:          shootWarnings,
	review:        (*review).checkShoot,
	checkDeletion: (*admitter).checkShootDeletion,
}

func shootSubresources(s *stores, main *registry.Store, auth authorizer.Authorizer) map[string]rest.Storage {
	return map[string]rest.Storage{
		"binding":          newSubresource(main, bindShoot, "status"),
		"adminkubeconfig":  adminKubeconfigs(s, auth),
		"viewerkubeconfig": viewerKubeconfigs(s, auth),
		logSubresource:     logs{stores: s, auth: auth},
	}
}

func prepareShoot(s, old *core.Shoot) {
	labelWithSeed(s)
	delete(s.Labels, constants.ShootIsSelfHosted) // Other programs trust it, and no Shoot here hosts itself.
	shootcheck.CompleteDNSCredentials(&s.Spec, value(old).Spec)
	recordHibernationChange(s, value(old))
	recordUpgradeHealth(s, old)
	confirmAvailability(s, old)
	confirmSettings(s, old)
	acceptRotations(s, old)
	addTasks(s, old)
}

// addTasks annotates the Shoot with the costly steps that an ordinary reconciliation skips, if the write needs them.
func addTasks(s, old *core.Shoot) {
	was := value(old).Spec
	needsAll := old == nil || hibernationEnabled(old) && !hibernationEnabled(s)
	infrastructureChanged := !same(s.Spec.Provider.InfrastructureConfig, was.Provider.InfrastructureConfig) ||
		allowsSSH(s.Spec) != allowsSSH(was) ||
		len(value(s.Spec.Networking).IPFamilies) > len(value(was.Networking).IPFamilies)
	var due []shoot.Task
	if needsAll || infrastructureChanged {
		due = append(due, shoot.InfrastructureTask)
	}
	if needsAll || !same(s.Spec.DNS, was.DNS) {
		due = append(due, shoot.DNSTasks()...)
	}
	if len(due) > 0 {
		tasks := shootspec.WithTasks(s.Annotations[constants.ShootTasks], due...)
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, constants.ShootTasks, tasks)
	}
}

func allowsSSH(spec core.ShootSpec) bool {
	return value(value(spec.Provider.WorkersSettings).SSHAccess).Enabled
}

// setAnnotation sets or removes an annotation, whatever the caller has written there.
func setAnnotation(s *core.Shoot, key, value string, present bool) {
	if present {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, key, value)
	} else {
		delete(s.Annotations, key)
	}
}

// external returns a copy in v1beta1, the version that clients and the package shootspec use.
func external(s *core.Shoot) *gardenv1beta1.Shoot {
	converted := &gardenv1beta1.Shoot{}
	utilruntime.Must(gardenv1beta1.Convert_core_Shoot_To_v1beta1_Shoot(s.DeepCopy(), converted, nil))
	return converted
}
