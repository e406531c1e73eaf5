package installations

import (
	"context"
	"fmt"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/ports"
)

const standInLabel = "espalier.dev/stand-in"

// grantedGroups returns the API groups that a chart's ClusterRoles name.
func grantedGroups(objects []*unstructured.Unstructured) (groups []string) {
	for _, o := range objects {
		var role rbacv1.ClusterRole
		isRole := o.GroupVersionKind() == rbacv1.SchemeGroupVersion.WithKind("ClusterRole")
		if !isRole || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &role) != nil {
			continue
		}
		for _, rule := range role.Rules {
			groups = append(groups, rule.APIGroups...)
		}
	}
	return groups
}

// ensureStandIns never changes or deletes a CRD: it may be the real one, and other extensions may need it.
func (p releasePort) ensureStandIns(ctx context.Context, chart []*unstructured.Unstructured) error {
	for _, kind := range managed.StandInsFor(grantedGroups(chart)) {
		crd := standInOf(kind)
		stored := extensions.BlankCRD()
		err := p.seed.Get(ctx, ports.Live, client.ObjectKeyFromObject(crd), stored)
		if err == nil && stored.UID == "" {
			err = client.IgnoreAlreadyExists(p.seed.Live.Create(ctx, crd))
		}
		if err != nil && !apierrors.IsForbidden(err) { // Without that right, the extension may still do without the kind.
			return fmt.Errorf("serving the kind %s for the extension: %w", kind.Kind, err)
		}
	}
	return nil
}

func standInOf(kind managed.StandIn) *apiextensionsv1.CustomResourceDefinition {
	anything := &apiextensionsv1.JSONSchemaProps{
		Type:                   "object",
		XPreserveUnknownFields: new(true),
		Description:            "Espalier stores these objects so that extensions can start. Nothing acts on them.",
	}
	crd := &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: kind.Plural + "." + kind.Group, Labels: map[string]string{standInLabel: "true"}},
		Spec: apiextensionsv1.CustomResourceDefinitionSpec{
			Group: kind.Group,
			Scope: apiextensionsv1.NamespaceScoped,
			Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind.Kind, Plural: kind.Plural},
			Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
				Name:    kind.Version,
				Served:  true,
				Storage: true,
				Schema:  &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: anything},
				Subresources: &apiextensionsv1.CustomResourceSubresources{
					Status: &apiextensionsv1.CustomResourceSubresourceStatus{},
				},
			}},
		},
	}
	if strings.HasSuffix(kind.Group, ".k8s.io") { // The API server demands this annotation in Kubernetes' own groups.
		crd.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved, a stand-in"}
	}
	return crd
}
