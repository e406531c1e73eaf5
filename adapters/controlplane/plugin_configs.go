package controlplane

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	quotaapi "k8s.io/apiserver/pkg/admission/plugin/resourcequota/apis/resourcequota"
	quotainstall "k8s.io/apiserver/pkg/admission/plugin/resourcequota/apis/resourcequota/install"
	quotavalidation "k8s.io/apiserver/pkg/admission/plugin/resourcequota/apis/resourcequota/validation"
	podsecurityload "k8s.io/pod-security-admission/admission/api/load"
	podsecurityvalidation "k8s.io/pod-security-admission/admission/api/validation"
)

// PodSecurity and ResourceQuota bring their own checks. Those of the other plugins are part of kube-apiserver,
// which an embedder must not link, so a test in cmd/espalier/internal/servers compares ours with them.

func checkPodSecurity(text []byte) error {
	config, err := podsecurityload.LoadFromData(text)
	if isUnknownType(err) {
		return wrongType("pod-security.admission.config.k8s.io/v1", "PodSecurityConfiguration")
	}
	if err != nil {
		return err
	}
	return podsecurityvalidation.ValidatePodSecurityConfiguration(config).ToAggregate()
}

func checkResourceQuota(text []byte) error {
	scheme := runtime.NewScheme()
	quotainstall.Install(scheme)
	decoded, err := runtime.Decode(serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDecoder(), text)
	config, isConfig := decoded.(*quotaapi.Configuration)
	switch {
	case isUnknownType(err), err == nil && !isConfig:
		return wrongType("apiserver.config.k8s.io/v1", "ResourceQuotaConfiguration")
	case err != nil:
		return err
	}
	return quotavalidation.ValidateConfiguration(config).ToAggregate()
}

func checkEventRateLimit(text []byte) error {
	var config struct {
		Limits []struct {
			Type      string `json:"type"`
			QPS       int32  `json:"qps"`
			Burst     int32  `json:"burst"`
			CacheSize int32  `json:"cacheSize"`
		} `json:"limits"`
	}
	if err := decodeConfiguration(text, "eventratelimit.admission.k8s.io/v1alpha1", &config); err != nil {
		return err
	}
	if len(config.Limits) == 0 {
		return errors.New("it needs at least one item in limits")
	}
	types := []string{"Server", "Namespace", "User", "SourceAndObject"}
	for i, limit := range config.Limits {
		at := field.NewPath("limits").Index(i)
		switch {
		case !slices.Contains(types, limit.Type):
			return field.NotSupported(at.Child("type"), limit.Type, types)
		case limit.QPS < 1 || limit.Burst < 1:
			return field.Required(at, "qps and burst must be at least 1")
		case limit.CacheSize < 0 && limit.Type != "Server":
			return field.Invalid(at.Child("cacheSize"), limit.CacheSize, "must be at least 0")
		}
	}
	return nil
}

// checkPodNodeSelector also refuses a selector that cannot be read, with which the plugin would refuse every pod.
func checkPodNodeSelector(text []byte) error {
	var config struct {
		Selectors map[string]string `json:"podNodeSelectorPluginConfig"`
	}
	if err := json.Unmarshal(text, &config); err != nil {
		return errors.New("podNodeSelectorPluginConfig must map names of namespaces to texts such as disk=ssd")
	}
	for _, namespace := range slices.Sorted(maps.Keys(config.Selectors)) {
		if _, err := labels.ConvertSelectorToLabelsMap(config.Selectors[namespace]); err != nil {
			return fmt.Errorf("podNodeSelectorPluginConfig[%s]: %w", namespace, err)
		}
	}
	return nil
}

func checkPodTolerationRestriction(text []byte) error {
	var config struct {
		Default   []corev1.Toleration `json:"default"`
		Whitelist []corev1.Toleration `json:"whitelist"`
	}
	if err := decodeConfiguration(text, "podtolerationrestriction.admission.k8s.io/v1alpha1", &config); err != nil {
		return err
	}
	var errs field.ErrorList
	for i, t := range config.Default {
		errs = append(errs, checkToleration(t, field.NewPath("default").Index(i))...)
	}
	for i, t := range config.Whitelist {
		errs = append(errs, checkToleration(t, field.NewPath("whitelist").Index(i))...)
	}
	return errs.ToAggregate()
}

func checkToleration(t corev1.Toleration, at *field.Path) field.ErrorList {
	operators := []corev1.TolerationOperator{corev1.TolerationOpEqual, corev1.TolerationOpExists}
	effects := []corev1.TaintEffect{
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
	}
	anyValue := t.Operator == corev1.TolerationOpExists
	var err *field.Error
	switch {
	case t.Operator != "" && !slices.Contains(operators, t.Operator):
		err = field.NotSupported(at.Child("operator"), t.Operator, operators)
	case t.Effect != "" && !slices.Contains(effects, t.Effect):
		err = field.NotSupported(at.Child("effect"), t.Effect, effects)
	case t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute:
		err = field.Forbidden(at.Child("tolerationSeconds"), "only the effect NoExecute takes it")
	case anyValue && t.Value != "":
		err = field.Forbidden(at.Child("value"), "the operator Exists takes none")
	case len(validation.IsValidLabelValue(t.Value)) > 0:
		err = field.Invalid(at.Child("value"), t.Value, "must be a label value")
	case t.Key == "" && anyValue:
		return nil
	default:
		return metavalidation.ValidateLabelName(t.Key, at.Child("key"))
	}
	return field.ErrorList{err}
}

// decodeConfiguration reads the kind Configuration. Like the plugins, it ignores fields that it does not know.
func decodeConfiguration(text []byte, apiVersion string, into any) error {
	var found metav1.TypeMeta
	if json.Unmarshal(text, &found) != nil || found.APIVersion != apiVersion || found.Kind != "Configuration" {
		return wrongType(apiVersion, "Configuration")
	}
	return json.Unmarshal(text, into)
}

// isUnknownType picks the errors whose text would quote the configuration, or a file of Kubernetes' source.
func isUnknownType(err error) bool {
	return runtime.IsMissingKind(err) || runtime.IsMissingVersion(err) || runtime.IsNotRegisteredError(err)
}

func wrongType(apiVersion, kind string) error {
	return fmt.Errorf("it must have apiVersion %s and kind %s", apiVersion, kind)
}
