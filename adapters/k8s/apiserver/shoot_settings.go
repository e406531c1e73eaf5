package apiserver

import (
	"context"
	"errors"
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	kubeapiserver "k8s.io/apiserver/pkg/apis/apiserver"
	"k8s.io/apiserver/pkg/apis/apiserver/install"
	"k8s.io/apiserver/pkg/apis/apiserver/validation"
	"k8s.io/apiserver/pkg/audit/policy"
	"k8s.io/apiserver/pkg/authentication/cel"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// withOnlySettings returns as much of a Shoot in v1beta1 as its confirmation depends on. It takes nil for a new one.
func withOnlySettings(s *core.Shoot) *gardenv1beta1.Shoot {
	served := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Annotations: value(s).Annotations}}
	if api := value(s).Spec.Kubernetes.KubeAPIServer; api != nil {
		config := &gardenv1beta1.KubeAPIServerConfig{}
		utilruntime.Must(gardenv1beta1.Convert_core_KubeAPIServerConfig_To_v1beta1_KubeAPIServerConfig(api, config, nil))
		served.Spec.Kubernetes.KubeAPIServer = config
	}
	return served
}

func confirmationOf(s *core.Shoot) shoot.Confirmation {
	return shootspec.Confirmation(withOnlySettings(s))
}

func confirmSettings(s, old *core.Shoot) {
	api, was := value(s.Spec.Kubernetes.KubeAPIServer), value(value(old).Spec.Kubernetes.KubeAPIServer)
	if old == nil && restoreOf(s).ID != "" {
		was = api // The spec comes from a backup, which may be of a Shoot whose settings were off.
	}
	var changed []shoot.Setting
	for setting, isSame := range map[shoot.Setting]bool{
		shoot.AuditSetting:          same(api.AuditConfig, was.AuditConfig),
		shoot.ServiceAccountSetting: same(api.ServiceAccountConfig, was.ServiceAccountConfig),
		shoot.AuthenticationSetting: same(api.StructuredAuthentication, was.StructuredAuthentication),
	} {
		if !isSame {
			changed = append(changed, setting)
		}
	}
	annotation := confirmationOf(s).AnnotationAfter(confirmationOf(old), changed)
	setAnnotation(s, shoot.ConfirmSettings, annotation, annotation != "")
}

// checkSettingsFiles refuses a file that begins to count with this write, if kube-apiserver would not start with it.
// checkReferences reports a ConfigMap that is missing or being deleted, or that the caller may not read.
func (r *review) checkSettingsFiles(ctx context.Context, s, old *core.Shoot) {
	stored := shootspec.SettingsFiles(withOnlySettings(old))
	for _, file := range shootspec.SettingsFiles(withOnlySettings(s)) {
		if slices.Contains(stored, file) {
			continue
		}
		read := right{Verb: "get", Resource: "configmaps", Namespace: s.Namespace, Name: file.ConfigMap}
		if may, err := allowed(ctx, r.auth, r.request.GetUserInfo(), read); !r.ok(err) || !may {
			continue
		}
		configMap, err := r.kube.ConfigMaps(s.Namespace).Get(ctx, file.ConfigMap, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || !r.ok(err) || configMap.DeletionTimestamp != nil {
			continue
		}
		if err := checkSettingsFile(file.Setting, []byte(configMap.Data[file.Key])); err != nil {
			path := specPath.Child("kubernetes", "kubeAPIServer", string(file.Setting))
			r.forbid(path, "key %q of ConfigMap %q: %s", file.Key, file.ConfigMap, object.Excerpt(err.Error()))
		}
	}
}

func checkSettingsFile(setting shoot.Setting, text []byte) (err error) {
	switch {
	case len(text) == 0:
		err = errors.New("it is missing")
	case setting == shoot.AuditSetting:
		_, err = policy.LoadPolicyFromBytes(text)
	default:
		_, err = ParseAuthentication(text)
	}
	return err
}

// ParseAuthentication reads and checks an AuthenticationConfiguration as kube-apiserver does. It reports whether
// that has the field "anonymous".
func ParseAuthentication(text []byte) (setsAnonymous bool, err error) {
	scheme := runtime.NewScheme()
	install.Install(scheme)
	decoded, err := runtime.Decode(serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDecoder(), text)
	if err != nil {
		return false, err
	}
	config, ok := decoded.(*kubeapiserver.AuthenticationConfiguration)
	if !ok {
		return false, errors.New("its kind is not AuthenticationConfiguration")
	}
	reserved := []string{shoot.FirstIssuer}
	problems := validation.ValidateAuthenticationConfiguration(cel.NewDefaultCompiler(), config, reserved)
	if len(problems) > 0 {
		return false, firstErrors(problems).ToAggregate()
	}
	return config.Anonymous != nil, nil
}
