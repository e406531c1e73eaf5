package shootspec

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"

	"github.com/espalier-project/espalier/domain/shoot"
)

// The keys under which Gardener expects these files in their ConfigMaps.
const (
	AuditPolicyKey    = "policy"
	AuthenticationKey = "config.yaml"
)

// Confirmation returns the facts that say which of the Shoot's settings take effect.
func Confirmation(s *gardenv1beta1.Shoot) shoot.Confirmation {
	api := value(s.Spec.Kubernetes.KubeAPIServer)
	c := shoot.Confirmation{Annotation: s.Annotations[shoot.ConfirmSettings]}
	if auditPolicyName(api) != "" {
		c.Present = append(c.Present, shoot.AuditSetting)
	}
	if api.ServiceAccountConfig != nil {
		c.Present = append(c.Present, shoot.ServiceAccountSetting)
	}
	if api.StructuredAuthentication != nil {
		c.Present = append(c.Present, shoot.AuthenticationSetting)
	}
	return c
}

func auditPolicyName(api gardenv1beta1.KubeAPIServerConfig) string {
	return value(value(value(api.AuditConfig).AuditPolicy).ConfigMapRef).Name
}

// SettingsFile is a ConfigMap in the Shoot's namespace that holds one of its settings.
type SettingsFile struct {
	Setting        shoot.Setting
	ConfigMap, Key string
}

// SettingsFiles returns the files of those of the Shoot's settings that take effect.
func SettingsFiles(s *gardenv1beta1.Shoot) (files []SettingsFile) {
	api := value(s.Spec.Kubernetes.KubeAPIServer)
	for _, file := range []SettingsFile{
		{shoot.AuditSetting, auditPolicyName(api), AuditPolicyKey},
		{shoot.AuthenticationSetting, value(api.StructuredAuthentication).ConfigMapName, AuthenticationKey},
	} {
		if Confirmation(s).Counts(file.Setting) {
			files = append(files, file)
		}
	}
	return files
}

func serviceAccounts(s *gardenv1beta1.Shoot) shoot.ServiceAccounts {
	if !Confirmation(s).Counts(shoot.ServiceAccountSetting) {
		return shoot.ServiceAccounts{}
	}
	config := s.Spec.Kubernetes.KubeAPIServer.ServiceAccountConfig
	return shoot.ServiceAccounts{
		Issuer:          value(config.Issuer),
		AcceptedIssuers: config.AcceptedIssuers,
		NoExtension:     config.ExtendTokenExpiration != nil && !*config.ExtendTokenExpiration,
		MaxExpiration:   value(config.MaxTokenExpiration).Duration,
	}
}
