package harness

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/espalier-project/espalier/adapters/k8s/install"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/seed"
)

// UniqueName returns a random name that is short enough for a Project.
func UniqueName() string { return "t" + strings.ToLower(rand.Text()[:7]) }

// In returns the metadata of an object in a namespace.
func In(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Named returns the metadata of an object that has no namespace.
func Named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// Parse reads a manifest. The replacements are pairs of old and new text.
func Parse(t testing.TB, manifest string, replacements ...string) install.Manifest {
	t.Helper()
	return Must(install.Parse(strings.NewReader(strings.NewReplacer(replacements...).Replace(manifest))))(t)
}

// ParseFile reads the manifest in a file.
func ParseFile(t testing.TB, path string) install.Manifest {
	t.Helper()
	return Parse(t, ReadFile(t, path))
}

// Member returns a user with roles in a Project.
func Member(name string, roles ...string) gardenv1beta1.ProjectMember {
	return gardenv1beta1.ProjectMember{Subject: rbacv1.Subject{Kind: "User", Name: name}, Roles: roles}
}

// BindingTo returns a SecretBinding with the name of its Secret.
func BindingTo(namespace, secret string) *gardenv1beta1.SecretBinding {
	return &gardenv1beta1.SecretBinding{
		ObjectMeta: In(namespace, secret),
		SecretRef:  corev1.SecretReference{Name: secret},
		Provider:   &gardenv1beta1.SecretBindingProvider{Type: "local"},
	}
}

// MinimalShoot returns a Shoot without workers that fits Seed local.
func MinimalShoot(namespace, name string) *gardenv1beta1.Shoot {
	return &gardenv1beta1.Shoot{ObjectMeta: In(namespace, name), Spec: gardenv1beta1.ShootSpec{
		CloudProfile: &gardenv1beta1.CloudProfileReference{Name: "local"},
		Region:       "local",
		Provider:     gardenv1beta1.Provider{Type: "local"},
	}}
}

// ShootWith returns a minimal Shoot with the given YAML laid over it.
func ShootWith(t testing.TB, namespace, text string) *gardenv1beta1.Shoot {
	s := MinimalShoot(namespace, "demo")
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), s))
	return s
}

// DemoShoot names the Shoot of the quickstart.
func DemoShoot() *gardenv1beta1.Shoot {
	return &gardenv1beta1.Shoot{ObjectMeta: In("garden-dev", "demo")}
}

// InstallationOn names the installation of a registration on a Seed.
func InstallationOn(on seed.Name, registration string) *gardenv1beta1.ControllerInstallation {
	return &gardenv1beta1.ControllerInstallation{ObjectMeta: Named(installation.Name(registration, on))}
}

// ExtensionOf returns an Extension with the name of its type.
func ExtensionOf(namespace, extensionType string) *extensionsv1alpha1.Extension {
	return &extensionsv1alpha1.Extension{
		ObjectMeta: In(namespace, extensionType),
		Spec:       extensionsv1alpha1.ExtensionSpec{DefaultSpec: extensionsv1alpha1.DefaultSpec{Type: extensionType}},
	}
}

// LastOperation returns the type and the state of a Shoot's last operation, such as "Create Succeeded".
func LastOperation(s *gardenv1beta1.Shoot) string {
	if op := s.Status.LastOperation; op != nil {
		return string(op.Type) + " " + string(op.State)
	}
	return ""
}

// Condition returns the condition of a type, or an empty one.
func Condition(conditions []gardenv1beta1.Condition, name string) gardenv1beta1.Condition {
	for _, c := range conditions {
		if string(c.Type) == name {
			return c
		}
	}
	return gardenv1beta1.Condition{}
}

// These merge patches hibernate a Shoot, and wake it.
const (
	Hibernate = `{"spec":{"hibernation":{"enabled":true}}}`
	Wake      = `{"spec":{"hibernation":{"enabled":false}}}`
)

// ConfirmDeletion is the merge patch without which a Project or a Shoot cannot be deleted.
const ConfirmDeletion = `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":"true"}}}`

// ToVersion returns a merge patch that sets a Shoot's Kubernetes version.
func ToVersion(version string) string {
	return fmt.Sprintf(`{"spec":{"kubernetes":{"version":%q}}}`, version)
}

// RequestOperation returns a merge patch that asks for an operation such as "reconcile".
func RequestOperation(operation string) string {
	return fmt.Sprintf(`{"metadata":{"annotations":{"gardener.cloud/operation":%q}}}`, operation)
}

// YAMLPatch turns YAML into a merge patch.
func YAMLPatch(t *testing.T, text string) client.Patch {
	return client.RawPatch(types.MergePatchType, Must(yaml.YAMLToJSON([]byte(text)))(t))
}
