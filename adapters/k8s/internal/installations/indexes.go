package installations

import (
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"

	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
)

type apiInstallation = *gardenv1beta1.ControllerInstallation

var byRegistration = kube.Index[apiInstallation]{
	Name:   "installations-by-registration",
	Blank:  &gardenv1beta1.ControllerInstallation{},
	List:   &gardenv1beta1.ControllerInstallationList{},
	Values: func(i apiInstallation) []string { return []string{i.Spec.RegistrationRef.Name} },
}

var byDeployment = kube.Index[apiInstallation]{
	Name:   "installations-by-deployment",
	Blank:  &gardenv1beta1.ControllerInstallation{},
	List:   &gardenv1beta1.ControllerInstallationList{},
	Values: func(i apiInstallation) []string { return []string{convert.ReferredName(i.Spec.DeploymentRef)} },
}

// registrationsByResource has each registration under "Kind/type" and under "Kind".
var registrationsByResource = kube.Index[*gardenv1beta1.ControllerRegistration]{
	Name:  "registrations-by-resource",
	Blank: &gardenv1beta1.ControllerRegistration{},
	List:  &gardenv1beta1.ControllerRegistrationList{},
	Values: func(r *gardenv1beta1.ControllerRegistration) (values []string) {
		for _, resource := range catalogs.Registration(r).Resources {
			values = append(values, resource.String(), string(resource.Kind))
		}
		return values
	},
}

var registrationsByDeployment = kube.Index[*gardenv1beta1.ControllerRegistration]{
	Name:  "registrations-by-deployment",
	Blank: &gardenv1beta1.ControllerRegistration{},
	List:  &gardenv1beta1.ControllerRegistrationList{},
	Values: func(r *gardenv1beta1.ControllerRegistration) []string {
		return []string{catalogs.Registration(r).Deployment}
	},
}

// deploymentsByResource finds ControllerDeployments by the Secrets and ConfigMaps that they refer to.
var deploymentsByResource = kube.Index[*gardenv1.ControllerDeployment]{
	Name:  "deployments-by-resource",
	Blank: &gardenv1.ControllerDeployment{},
	List:  &gardenv1.ControllerDeploymentList{},
	Values: func(d *gardenv1.ControllerDeployment) []string {
		return convert.Each(convert.Each(d.Resources, resourceOf), object.Ref.String)
	},
}

func resourceOf(r gardenv1.NamedResourceReference) object.Ref {
	key := object.Key{Namespace: constants.GardenNamespace, Name: r.ResourceRef.Name}
	return object.Ref{Kind: object.Kind(r.ResourceRef.Kind), Key: key}
}

// shootsByEitherSeed is for a Gardener landscape, where a Shoot that migrates needs the extensions of two Seeds.
var shootsByEitherSeed = kube.Index[*gardenv1beta1.Shoot]{
	Name:   "shoots-by-either-seed",
	Blank:  &gardenv1beta1.Shoot{},
	List:   &gardenv1beta1.ShootList{},
	Values: func(s *gardenv1beta1.Shoot) []string { return seeds.Names(s.Spec.SeedName, s.Status.SeedName) },
}

var bucketsBySeed = kube.Index[*gardenv1beta1.BackupBucket]{
	Name:   "buckets-by-seed",
	Blank:  &gardenv1beta1.BackupBucket{},
	List:   &gardenv1beta1.BackupBucketList{},
	Values: func(b *gardenv1beta1.BackupBucket) []string { return seeds.Names(b.Spec.SeedName) },
}

var entriesBySeed = kube.Index[*gardenv1beta1.BackupEntry]{
	Name:   "entries-by-seed",
	Blank:  &gardenv1beta1.BackupEntry{},
	List:   &gardenv1beta1.BackupEntryList{},
	Values: func(e *gardenv1beta1.BackupEntry) []string { return seeds.Names(e.Spec.SeedName, e.Status.SeedName) },
}
