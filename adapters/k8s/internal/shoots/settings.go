package shoots

import (
	"context"
	"fmt"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// readSettingsFiles completes the Shoot's settings from its ConfigMaps. Those are cached without their data, so it
// reads them only while an operation can use them.
func (p port) readSettingsFiles(ctx context.Context, stored *gardenv1beta1.Shoot, facts *shoot.Facts) error {
	if facts.Shoot.Status.Operation.State != shoot.Processing {
		return nil
	}
	settings := &facts.Shoot.Settings
	texts := map[shoot.Setting]*string{
		shoot.AuditSetting:          &settings.AuditPolicy,
		shoot.AuthenticationSetting: &settings.Authentication,
	}
	for _, file := range shootspec.SettingsFiles(stored) {
		configMap := &corev1.ConfigMap{}
		key := client.ObjectKey{Namespace: stored.Namespace, Name: file.ConfigMap}
		if err := p.garden.Get(ctx, ports.Live, key, configMap); err != nil {
			return err
		}
		*texts[file.Setting] = configMap.Data[file.Key]
		if configMap.Data[file.Key] == "" {
			facts.MissingSetting = fmt.Sprintf("%s needs ConfigMap %s with the key %q", file.Setting, key, file.Key)
		}
	}
	return nil
}
