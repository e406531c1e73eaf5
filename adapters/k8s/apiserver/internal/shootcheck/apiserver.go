package shootcheck

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

var (
	apiServerPath  = kubernetesPath.Child("kubeAPIServer")
	watchCachePath = apiServerPath.Child("watchCacheSizes")

	// pluginsWithKubeconfig are the admission plugins that call a webhook.
	pluginsWithKubeconfig = []string{"ImagePolicyWebhook", "MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"}
)

// apiServer checks the settings of kube-apiserver, but for those that the package controlplane knows.
func apiServer(spec *core.ShootSpec) field.ErrorList {
	api, at := check.Value(spec.Kubernetes.KubeAPIServer), apiServerPath.Child
	logging, requests := check.Value(api.Logging), check.Value(api.Requests)
	policy := check.Value(check.Value(api.AuditConfig).AuditPolicy)
	return slices.Concat(
		pluginKubeconfigs(api.AdmissionPlugins, spec.Resources),
		audiences(api.APIAudiences),
		check.Optional(policy.ConfigMapRef, at("auditConfig", "auditPolicy", "configMapRef"), auditPolicy),
		serviceAccounts(check.Value(api.ServiceAccountConfig)),
		structuredAccess(api),
		check.AtLeast(check.Value(api.WatchCacheSizes).Default, 0, watchCachePath.Child("default")),
		check.Each(check.Value(api.WatchCacheSizes).Resources, watchCachePath.Child("resources"), watchCache),
		check.Between(requests.MaxNonMutatingInflight, 0, 5000, at("requests", "maxNonMutatingInflight")),
		check.Between(requests.MaxMutatingInflight, 0, 2500, at("requests", "maxMutatingInflight")),
		check.DurationBetween(api.EventTTL, 0, 24*time.Hour, at("eventTTL")),
		check.AtLeast(logging.Verbosity, 0, at("logging", "verbosity")),
		check.AtLeast(logging.HTTPAccessVerbosity, 0, at("logging", "httpAccessVerbosity")),
		check.AtLeast(api.DefaultNotReadyTolerationSeconds, 0, at("defaultNotReadyTolerationSeconds")),
		check.AtLeast(api.DefaultUnreachableTolerationSeconds, 0, at("defaultUnreachableTolerationSeconds")),
		check.OptionalOneOf(api.TLSMinVersion, at("tlsMinVersion"), "VersionTLS12", "VersionTLS13"),
		autoscaling(api.Autoscaling, floor{cpu: "20m", memory: "200M"}, at("autoscaling")),
	)
}

func pluginKubeconfigs(plugins []core.AdmissionPlugin, resources []core.NamedResourceReference) field.ErrorList {
	secrets := map[string]bool{}
	for _, r := range resources {
		if kindOf(r.ResourceRef) == secretKind {
			secrets[r.ResourceRef.Name] = true
		}
	}
	path := apiServerPath.Child("admissionPlugins")
	return check.Each(plugins, path, func(plugin core.AdmissionPlugin, at *field.Path) field.ErrorList {
		if plugin.KubeconfigSecretName == nil {
			return nil
		}
		name, at := *plugin.KubeconfigSecretName, at.Child("kubeconfigSecretName")
		return slices.Concat(
			check.ForbiddenIf(!slices.Contains(pluginsWithKubeconfig, plugin.Name), at,
				"only these plugins take one: "+strings.Join(pluginsWithKubeconfig, ", ")),
			check.InvalidIf(!secrets[name], at, name, "must be a Secret that spec.resources refers to"),
		)
	})
}

func audiences(list []string) field.ErrorList {
	path := apiServerPath.Child("apiAudiences")
	return slices.Concat(
		check.Distinct(list, path),
		check.Each(list, path, func(audience string, at *field.Path) field.ErrorList {
			return check.InvalidIf(strings.Contains(audience, ","), at, audience, "must not have a comma")
		}),
	)
}

func auditPolicy(ref corev1.ObjectReference, at *field.Path) field.ErrorList {
	errs := check.Text(ref.Name, validation.IsDNS1123Subdomain, at.Child("name"))
	if ref.Namespace != "" {
		errs = append(errs, check.Text(ref.Namespace, validation.IsDNS1123Label, at.Child("namespace"))...)
	}
	return errs
}

func serviceAccounts(config core.ServiceAccountConfig) field.ErrorList {
	const day = 24 * time.Hour
	at := apiServerPath.Child("serviceAccountConfig").Child
	errs := slices.Concat(
		optionalText(config.Issuer, isIssuer, at("issuer")),
		eachText(config.AcceptedIssuers, isIssuer, at("acceptedIssuers")),
	)
	if i := slices.Index(config.AcceptedIssuers, check.Value(config.Issuer)); i >= 0 && config.Issuer != nil {
		errs = append(errs, field.Invalid(at("acceptedIssuers").Index(i), *config.Issuer, "the issuer is always accepted"))
	}
	if check.Value(config.MaxTokenExpiration).Duration != 0 { // Zero sets no limit.
		errs = append(errs, check.DurationBetween(config.MaxTokenExpiration, 30*day, 90*day, at("maxTokenExpiration"))...)
	}
	return errs
}

func isIssuer(text string) []string {
	u, err := url.Parse(text)
	valid := err == nil && u.Scheme == "https" && u.Host != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
	return problemIf(!valid, "must be an https URL without user, query or fragment")
}

func structuredAccess(api core.KubeAPIServerConfig) field.ErrorList {
	const gate = "StructuredAuthenticationConfiguration"
	var errs field.ErrorList
	if config := api.StructuredAuthentication; config != nil {
		at := apiServerPath.Child("structuredAuthentication")
		errs = slices.Concat(
			check.Required(config.ConfigMapName, at.Child("configMapName")),
			check.ForbiddenIf(switchesOff(api.FeatureGates, gate), at, "it needs the feature gate "+gate),
		)
	}
	if config := api.StructuredAuthorization; config != nil {
		at := apiServerPath.Child("structuredAuthorization")
		errs = slices.Concat(errs,
			check.Required(config.ConfigMapName, at.Child("configMapName")),
			check.RequiredIf(len(config.Kubeconfigs) == 0, at.Child("kubeconfigs"), "each authorizer needs one"),
		)
	}
	return errs
}

func switchesOff(gates map[string]bool, name string) bool {
	on, chosen := gates[name]
	return chosen && !on
}

// watchCache checks the parts of a flag's value, which has the form resource.group#size.
func watchCache(cache core.ResourceWatchCacheSize, at *field.Path) field.ErrorList {
	fits := func(text, separators string) bool {
		return text == strings.ToLower(text) && !strings.ContainsAny(text, separators)
	}
	group := check.Value(cache.APIGroup)
	return slices.Concat(
		check.Required(cache.Resource, at.Child("resource")),
		check.InvalidIf(!fits(cache.Resource, " ,#."), at.Child("resource"), cache.Resource,
			"must be a resource in lower case and without its group, such as deployments"),
		check.InvalidIf(!fits(group, " ,#"), at.Child("apiGroup"), group, "must be a group in lower case, such as apps"),
		check.AtLeast(&cache.CacheSize, 0, at.Child("size")),
	)
}
