package apiserver

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/gardener/gardener/pkg/apis/security"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	inCore     = []schema.GroupVersion{gardenv1beta1.SchemeGroupVersion}
	inSecurity = []schema.GroupVersion{securityv1alpha1.SchemeGroupVersion}
)

// kinds is the table of everything that the server serves.
func kinds() []kind {
	return []kind{
		define(projects), define(secretBindings), define(credentialsBindings), define(quotas),
		define(internalSecrets), define(workloadIdentities),
		define(shoots), define(shootStates), define(seeds), define(cloudProfiles), define(namespacedCloudProfiles), define(exposureClasses),
		define(controllerRegistrations), define(controllerDeployments), define(controllerInstallations),
		define(backupBuckets), define(backupEntries),
	}
}

var projects = row[*core.Project]{
	plural: "projects", versions: inCore,
	about:  "A Project is a team: one namespace, and the members who may use it.",
	fields: map[string]func(*core.Project) string{core.ProjectNamespace: projectNamespace},
	columns: []column[*core.Project]{
		{name: "Namespace", cell: projectNamespace},
		{name: "Status", cell: func(p *core.Project) string { return string(p.Status.Phase) }},
		{name: "Owner", cell: func(p *core.Project) string { return value(p.Spec.Owner).Name }},
		{name: "Creator", cell: func(p *core.Project) string { return value(p.Spec.CreatedBy).Name }},
	},
	prepare: prepareProject, validate: validateProject,
}

func projectNamespace(p *core.Project) string { return value(p.Spec.Namespace) }

var secretBindings = row[*core.SecretBinding]{
	plural: "secretbindings", shortNames: []string{"sb"}, versions: inCore, namespaced: true,
	about: "A SecretBinding lets a Project's Shoots use a Secret, and keeps that Secret from being deleted.",
	fields: map[string]func(*core.SecretBinding) string{
		core.SecretBindingSecretRefName:      func(b *core.SecretBinding) string { return b.SecretRef.Name },
		core.SecretBindingSecretRefNamespace: func(b *core.SecretBinding) string { return b.SecretRef.Namespace },
	},
	columns: []column[*core.SecretBinding]{
		{name: "Secret", cell: func(b *core.SecretBinding) string { return b.SecretRef.Namespace + "/" + b.SecretRef.Name }},
		{name: "Provider", cell: func(b *core.SecretBinding) string { return value(b.Provider).Type }},
	},
	validate: validateSecretBinding,
}

var credentialsBindings = row[*security.CredentialsBinding]{
	plural: "credentialsbindings", shortNames: []string{"cb"}, versions: inSecurity, namespaced: true,
	about: "A CredentialsBinding lets a Project's Shoots use a Secret, InternalSecret or WorkloadIdentity, and keeps that from being deleted.",
	fields: map[string]func(*security.CredentialsBinding) string{
		security.CredentialsBindingCredentialsRefName:      func(b *security.CredentialsBinding) string { return b.CredentialsRef.Name },
		security.CredentialsBindingCredentialsRefNamespace: func(b *security.CredentialsBinding) string { return b.CredentialsRef.Namespace },
		security.CredentialsBindingCredentialsRefKind:      func(b *security.CredentialsBinding) string { return b.CredentialsRef.Kind },
	},
	columns: []column[*security.CredentialsBinding]{
		{name: "Provider", cell: func(b *security.CredentialsBinding) string { return b.Provider.Type }},
		{name: "Kind", cell: func(b *security.CredentialsBinding) string { return b.CredentialsRef.Kind }},
		{name: "Credentials", cell: func(b *security.CredentialsBinding) string {
			return b.CredentialsRef.Namespace + "/" + b.CredentialsRef.Name
		}},
	},
	validate: validateCredentialsBinding, needsRevision: true,
}

var quotas = row[*core.Quota]{
	plural: "quotas", shortNames: []string{"squota"}, versions: inCore, namespaced: true,
	about: "A Quota states limits for the Shoots that use a binding.",
	columns: []column[*core.Quota]{
		{name: "Scope", cell: func(q *core.Quota) string { return q.Spec.Scope.Kind }},
		{name: "Cluster Lifetime", cell: func(q *core.Quota) string {
			if q.Spec.ClusterLifetimeDays == nil {
				return ""
			}
			return fmt.Sprintf("%dd", *q.Spec.ClusterLifetimeDays)
		}},
	},
	validate: validateQuota,
}

var internalSecrets = row[*core.InternalSecret]{
	plural: "internalsecrets", shortNames: []string{"ins"}, versions: inCore, namespaced: true,
	about:  "An InternalSecret is a Secret in a Project's namespace that its members cannot read.",
	fields: map[string]func(*core.InternalSecret) string{core.InternalSecretType: func(s *core.InternalSecret) string { return string(s.Type) }},
	columns: []column[*core.InternalSecret]{
		{name: "Type", cell: func(s *core.InternalSecret) string { return string(s.Type) }},
		{name: "Data", cell: func(s *core.InternalSecret) string { return strconv.Itoa(len(s.Data)) }},
	},
}

var workloadIdentities = row[*security.WorkloadIdentity]{
	plural: "workloadidentities", shortNames: []string{"wi"}, versions: inSecurity, namespaced: true,
	about: "A WorkloadIdentity is an identity that an outside system is set up to trust.",
	columns: []column[*security.WorkloadIdentity]{
		{name: "Type", cell: func(w *security.WorkloadIdentity) string { return w.Spec.TargetSystem.Type }},
		{name: "Audiences", cell: func(w *security.WorkloadIdentity) string { return strings.Join(w.Spec.Audiences, ",") }},
	},
}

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
			return value(value(value(value(s.Spec.Kubernetes.KubeAPIServer).AuditConfig).AuditPolicy).ConfigMapRef).Name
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
		{name: "APIServer", wide: true, cell: func(s *core.Shoot) string { return conditionCell(s.Status.Conditions, core.ShootAPIServerAvailable) }},
		{name: "Description", wide: true, cell: func(s *core.Shoot) string { return value(s.Status.LastOperation).Description }},
	},
	prepare: prepareShoot, holdsBack: confined, warn: ignoredSettings, validate: validateShoot,
}

var shootStates = row[*core.ShootState]{
	plural: "shootstates", versions: inCore, namespaced: true,
	about: "A ShootState holds what it takes to rebuild a Shoot's control plane on another Seed.",
}

var seeds = row[*core.Seed]{
	plural: "seeds", versions: inCore,
	about: "A Seed is a place that hosts Shoots' control planes and extension objects.",
	columns: []column[*core.Seed]{
		{name: "Ready", cell: func(s *core.Seed) string {
			return conditionCell(s.Status.Conditions, core.ConditionType(gardenv1beta1.GardenletReady))
		}},
		{name: "Provider", cell: func(s *core.Seed) string { return s.Spec.Provider.Type }},
		{name: "Region", cell: func(s *core.Seed) string { return s.Spec.Provider.Region }},
		{name: "K8S Version", cell: func(s *core.Seed) string { return value(s.Status.KubernetesVersion) }},
		{name: "Version", wide: true, cell: func(s *core.Seed) string { return value(s.Status.Gardener).Version }},
	},
	prepare: labelSeedsName, validate: validateSeed,
}

var cloudProfiles = row[*core.CloudProfile]{
	plural: "cloudprofiles", shortNames: []string{"cprofile", "cpfl"}, versions: inCore,
	about: "A CloudProfile lists the regions, Kubernetes versions and machines that a provider offers.",
	columns: []column[*core.CloudProfile]{
		{name: "Provider", cell: func(p *core.CloudProfile) string { return p.Spec.Type }},
		{name: "K8S Versions", cell: func(p *core.CloudProfile) string {
			return listCell(p.Spec.Kubernetes.Versions, func(v core.ExpirableVersion) string { return v.Version })
		}},
	},
	validate: validateCloudProfile,
}

var namespacedCloudProfiles = row[*core.NamespacedCloudProfile]{
	plural: "namespacedcloudprofiles", shortNames: []string{"nsprofile", "nscpfl"}, versions: inCore, namespaced: true,
	about:    "A NamespacedCloudProfile is one Project's additions to a CloudProfile.",
	fields:   map[string]func(*core.NamespacedCloudProfile) string{core.NamespacedCloudProfileParentRefName: parentProfile},
	columns:  []column[*core.NamespacedCloudProfile]{{name: "Parent", cell: parentProfile}},
	validate: validateNamespacedCloudProfile,
}

func parentProfile(p *core.NamespacedCloudProfile) string { return p.Spec.Parent.Name }

var exposureClasses = row[*core.ExposureClass]{
	plural: "exposureclasses", shortNames: []string{"expclass", "expcls"}, versions: inCore,
	about:   "An ExposureClass names a way to expose a Shoot's API server.",
	columns: []column[*core.ExposureClass]{{name: "Handler", cell: func(c *core.ExposureClass) string { return c.Handler }}},
}

var controllerRegistrations = row[*core.ControllerRegistration]{
	plural: "controllerregistrations", shortNames: []string{"ctrlreg"}, versions: inCore,
	about: "A ControllerRegistration says which kinds and types of object an extension serves.",
	columns: []column[*core.ControllerRegistration]{{name: "Resources", cell: func(r *core.ControllerRegistration) string {
		return listCell(r.Spec.Resources, pairOf)
	}}},
	validate: validateRegistration,
}

var controllerDeployments = row[*core.ControllerDeployment]{
	plural: "controllerdeployments", shortNames: []string{"ctrldeploy"},
	versions: []schema.GroupVersion{gardenv1.SchemeGroupVersion, gardenv1beta1.SchemeGroupVersion},
	about:    "A ControllerDeployment is the Helm chart that installs an extension.",
	validate: validateDeployment,
}

var controllerInstallations = row[*core.ControllerInstallation]{
	plural: "controllerinstallations", shortNames: []string{"ctrlinst"}, versions: inCore,
	about: "A ControllerInstallation puts a registered extension on one Seed.",
	fields: map[string]func(*core.ControllerInstallation) string{
		core.RegistrationRefName: func(i *core.ControllerInstallation) string { return i.Spec.RegistrationRef.Name },
		core.SeedRefName:         func(i *core.ControllerInstallation) string { return value(i.Spec.SeedRef).Name },
		core.ShootRefName:        func(i *core.ControllerInstallation) string { return value(i.Spec.ShootRef).Name },
		core.ShootRefNamespace:   func(i *core.ControllerInstallation) string { return value(i.Spec.ShootRef).Namespace },
	},
	columns: []column[*core.ControllerInstallation]{
		{name: "Registration", cell: func(i *core.ControllerInstallation) string { return i.Spec.RegistrationRef.Name }},
		{name: "Seed", cell: func(i *core.ControllerInstallation) string { return value(i.Spec.SeedRef).Name }},
		installationColumn("Required"), installationColumn("Valid"), installationColumn("Installed"), installationColumn("Healthy"), installationColumn("Progressing"),
	},
	validate: validateInstallation,
}

func installationColumn(condition core.ConditionType) column[*core.ControllerInstallation] {
	return column[*core.ControllerInstallation]{name: string(condition), cell: func(i *core.ControllerInstallation) string {
		return conditionCell(i.Status.Conditions, condition)
	}}
}

var backupBuckets = row[*core.BackupBucket]{
	plural: "backupbuckets", shortNames: []string{"bbc"}, versions: inCore,
	about: "A BackupBucket is an object store for the backups of a Seed's Shoots.",
	fields: map[string]func(*core.BackupBucket) string{
		core.BackupBucketSeedName:          func(b *core.BackupBucket) string { return value(b.Spec.SeedName) },
		core.BackupBucketShootRefName:      func(b *core.BackupBucket) string { return value(b.Spec.ShootRef).Name },
		core.BackupBucketShootRefNamespace: func(b *core.BackupBucket) string { return value(b.Spec.ShootRef).Namespace },
	},
	columns: []column[*core.BackupBucket]{
		{name: "Provider", cell: func(b *core.BackupBucket) string { return b.Spec.Provider.Type }},
		{name: "Seed", cell: func(b *core.BackupBucket) string { return value(b.Spec.SeedName) }},
		{name: "Last Operation", cell: func(b *core.BackupBucket) string { return operationCell(b.Status.LastOperation) }},
	},
}

var backupEntries = row[*core.BackupEntry]{
	plural: "backupentries", shortNames: []string{"bec"}, versions: inCore, namespaced: true,
	about: "A BackupEntry is one Shoot's share of a BackupBucket.",
	fields: map[string]func(*core.BackupEntry) string{
		core.BackupEntrySeedName:          func(e *core.BackupEntry) string { return value(e.Spec.SeedName) },
		core.BackupEntryBucketName:        func(e *core.BackupEntry) string { return e.Spec.BucketName },
		core.BackupEntryShootRefName:      func(e *core.BackupEntry) string { return value(e.Spec.ShootRef).Name },
		core.BackupEntryShootRefNamespace: func(e *core.BackupEntry) string { return value(e.Spec.ShootRef).Namespace },
	},
	columns: []column[*core.BackupEntry]{
		{name: "Bucket", cell: func(e *core.BackupEntry) string { return e.Spec.BucketName }},
		{name: "Seed", cell: func(e *core.BackupEntry) string { return value(e.Spec.SeedName) }},
		{name: "Last Operation", cell: func(e *core.BackupEntry) string { return operationCell(e.Status.LastOperation) }},
	},
}

// value reads an optional field, which is the zero value if unset.
func value[T any](optional *T) (v T) {
	if optional == nil {
		return v
	}
	return *optional
}
