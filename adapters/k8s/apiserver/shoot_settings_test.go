package apiserver

import (
	"strings"
	"testing"

	"github.com/gardener/gardener/pkg/apis/core"
	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
)

// settingsFiles returns a ConfigMap that suits both auditConfig and structuredAuthentication.
func settingsFiles(name string) string {
	return `
kind: ConfigMap
metadata: {name: ` + name + `}
data:
  policy: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata}]"
  config.yaml: "apiVersion: apiserver.config.k8s.io/v1beta1\nkind: AuthenticationConfiguration"`
}

func TestAFileThatKubeAPIServerWouldRefuseIsRefusedAtOnce(t *testing.T) {
	const path = "spec.kubernetes.kubeAPIServer."
	with := func(setting string) string { return `spec: {kubernetes: {kubeAPIServer: {` + setting + `}}}` }
	g := newGarden(t, settingsFiles("good"), `{kind: ConfigMap, metadata: {name: empty}}`, `
kind: ConfigMap
metadata: {name: bad}
data:
  policy: "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Loud}]"
  config.yaml: "apiVersion: apiserver.config.k8s.io/v1\nkind: AuthenticationConfiguration\njwt: [{issuer: {url: x}}]"`)

	g.testCreate(aShoot, []testCase{
		{"a good file", with(`structuredAuthentication: {configMapName: good}`),
			storedWith(`metadata: {annotations: {` + shoot.ConfirmSettings + `: structuredAuthentication}}`)},
		{"a missing key", with(`structuredAuthentication: {configMapName: empty}`), refusedWith("it is missing")},
		{"a bad issuer", with(`structuredAuthentication: {configMapName: bad}`), refused(path + "structuredAuthentication")},
		{"a bad level", with(`auditConfig: {auditPolicy: {configMapRef: {name: bad}}}`), refused(path + "auditConfig")},
	})
}

func TestStoredSettingsStayOffUntilEachIsChangedOrConfirmed(t *testing.T) {
	stored := storedShoot()
	stored.Spec.Kubernetes.KubeAPIServer = &core.KubeAPIServerConfig{
		StructuredAuthentication: &core.StructuredAuthentication{ConfigMapName: "old"},
		ServiceAccountConfig:     &core.ServiceAccountConfig{Issuer: new("https://old.example.com")},
	}
	write := func(old *core.Shoot, edit func(*core.Shoot)) *core.Shoot {
		s := old.DeepCopy()
		edit(s)
		prepareShoot(s, old)
		setShootGeneration(s, old)
		return s
	}
	inEffect := func(s *core.Shoot) (issuer string, files int) {
		served := withOnlySettings(s)
		return shootspec.Settings(served).ServiceAccounts.Issuer, len(shootspec.SettingsFiles(served))
	}

	untouched := write(stored, func(s *core.Shoot) { s.Labels = map[string]string{"a": "b"} })
	issuer, files := inEffect(untouched)
	assert.Empty(t, issuer)
	assert.Zero(t, files)
	assert.Contains(t, strings.Join(shootWarnings(untouched), ""), "=serviceAccountConfig,structuredAuthentication")

	changed := write(stored, func(s *core.Shoot) {
		s.Spec.Kubernetes.KubeAPIServer.StructuredAuthentication.ConfigMapName = "new"
	})
	issuer, files = inEffect(changed)
	assert.Empty(t, issuer)
	assert.Equal(t, 1, files)

	restored := stored.DeepCopy()
	restored.Annotations = map[string]string{backup.RestoreAnnotation: backup.Restore{ID: "1"}.String()}
	confirmSettings(restored, nil)
	_, files = inEffect(restored)
	assert.Zero(t, files, "bringing a deleted Shoot back confirms nothing")

	confirmed := write(stored, func(s *core.Shoot) { s.Annotations = map[string]string{shoot.ConfirmSettings: "true"} })
	assert.EqualValues(t, 1, confirmed.Generation)
	replaced := write(confirmed, func(s *core.Shoot) { s.Annotations = nil })
	issuer, _ = inEffect(replaced)
	assert.Equal(t, "https://old.example.com", issuer, "kubectl replace takes no confirmation back")
	assert.Empty(t, shootWarnings(replaced))
}
