package shootcheck

import (
	"github.com/Masterminds/semver/v3"
	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var versionPath = kubernetesPath.Child("version")

func isVersion(text string) []string {
	_, err := semver.StrictNewVersion(text)
	return problemIf(err != nil, "must be a version such as 1.37.2")
}

// allowsRetiredFields reports whether a Kubernetes version is older than 1.35, from which several fields are gone.
func allowsRetiredFields(version string) bool {
	const retiredIn = 35
	parsed, err := semver.NewVersion(version)
	return err != nil || parsed.Major() < 1 || parsed.Major() == 1 && parsed.Minor() < retiredIn
}

// retiredFields refuses what a Shoot cannot have from Kubernetes 1.35 on. Maintenance clears the same fields when
// it takes a Shoot there, so a field that is added here must be added there.
func retiredFields(spec *core.ShootSpec) field.ErrorList {
	if allowsRetiredFields(spec.Kubernetes.Version) {
		return nil
	}
	const why = "it is gone from Kubernetes 1.35 on; "
	api := check.Value(spec.Kubernetes.KubeAPIServer)
	errs := forbid([]fieldUse{
		{specPath.Child("addons"), spec.Addons != nil},
		{apiServerPath.Child("enableAnonymousAuthentication"), api.EnableAnonymousAuthentication != nil},
		{watchCachePath.Child("default"), check.Value(api.WatchCacheSizes).Default != nil},
		{schedulerPath.Child("kubeMaxPDVols"), check.Value(spec.Kubernetes.KubeScheduler).KubeMaxPDVols != nil},
	}, why+"remove it")
	for i, p := range check.Value(spec.DNS).Providers {
		path := dnsProvidersPath.Index(i).Child("secretName")
		errs = append(errs, check.ForbiddenIf(p.SecretName != nil, path, why+"name the Secret in credentialsRef alone")...)
	}
	return errs
}

func versionChange(version, old string) field.ErrorList {
	to, err := semver.NewVersion(version)
	from, oldErr := semver.NewVersion(old)
	switch {
	case err != nil || oldErr != nil: // The check of the spec reports a malformed version.
	case to.LessThan(from):
		return check.Invalid(versionPath, version, []string{"cannot go back from " + old})
	case to.Major() != from.Major() || to.Minor() > from.Minor()+1:
		return check.Invalid(versionPath, version, []string{"cannot skip a minor version after " + old})
	}
	return nil
}
