package shootcheck

import (
	"slices"
	"strings"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	encryptedResourcesPath = apiServerPath.Child("encryptionConfig", "resources")
	encryptionTypePath     = apiServerPath.Child("encryptionConfig", "provider", "type")
)

func encryptionOf(spec *core.ShootSpec) core.EncryptionConfig {
	return check.Value(check.Value(spec.Kubernetes.KubeAPIServer).EncryptionConfig)
}

func encryption(spec *core.ShootSpec) field.ErrorList {
	config := encryptionOf(spec)
	rotation := check.Value(check.Value(check.Value(spec.Maintenance).AutoRotation).Credentials)
	// A key of AES-GCM is safe only for a limited number of writes.
	wearsOut := check.Value(config.Provider.Type) == core.EncryptionProviderTypeAESGCM
	return slices.Concat(
		check.Distinct(config.Resources, encryptedResourcesPath),
		check.Each(config.Resources, encryptedResourcesPath, func(resource string, at *field.Path) field.ErrorList {
			why := whyNotEncrypted(resource)
			return check.InvalidIf(why != "", at, resource, why)
		}),
		check.OptionalOneOf(config.Provider.Type, encryptionTypePath,
			core.EncryptionProviderTypeAESCBC, core.EncryptionProviderTypeAESGCM, core.EncryptionProviderTypeSecretbox),
		check.ForbiddenIf(wearsOut && periodOf(rotation.ETCDEncryptionKey) == 0, encryptionTypePath,
			"this type needs "+rotationPath.Child("etcdEncryptionKey").String()),
	)
}

// whyNotEncrypted is empty for a resource that may be listed.
func whyNotEncrypted(resource string) string {
	withoutAPI := []string{"apiserveripinfo", "serviceipallocations", "servicenodeportallocations"}
	switch group := schema.ParseGroupResource(resource).Group; {
	case resource != strings.ToLower(resource), strings.HasSuffix(resource, "."), strings.Contains(resource, "*"):
		return "must be one resource in lower case, such as configmaps or deployments.apps"
	case resource == "secrets":
		return "Secrets need not be listed"
	case slices.Contains(withoutAPI, resource), group == "extensions":
		return "kube-apiserver does not serve it"
	case group == "events.k8s.io":
		return "it is stored as events; list that instead"
	}
	return ""
}

// encryptionChange allows one change at a time, and only while there is a cluster that could rewrite its objects.
func encryptionChange(s, old *core.Shoot) field.ErrorList {
	config, was := encryptionOf(&s.Spec), encryptionOf(&old.Spec)
	newResources := !sets.New(config.Resources...).Equal(sets.New(was.Resources...))
	newType := check.Value(config.Provider.Type) != check.Value(was.Provider.Type)
	changes := []fieldUse{{encryptedResourcesPath, newResources}, {encryptionTypePath, newType}}
	switch {
	case !isCreated(old.Status):
		return forbid(changes, "it cannot change until the cluster has been created")
	case hibernates(&s.Spec):
		return forbid(changes, "it cannot change while the Shoot is hibernated")
	}
	return check.ForbiddenIf(newResources && newType, encryptionTypePath, "it cannot change together with the resources")
}

func isCreated(status core.ShootStatus) bool {
	last := status.LastOperation
	return last != nil && (last.Type != core.LastOperationTypeCreate || last.State == core.LastOperationStateSucceeded)
}
