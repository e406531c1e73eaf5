package apiserver

import (
	"cmp"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/effect"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/openapi"
)

// documented is a type of Kubernetes that brings the descriptions of its fields.
type documented interface {
	OpenAPIModelName() string
	SwaggerDoc() map[string]string
}

// kubernetesTypes are those of Kubernetes' own types that have fields and are part of a kind.
var kubernetesTypes = []documented{
	autoscalingv1.CrossVersionObjectReference{},
	corev1.LocalObjectReference{},
	corev1.ObjectReference{},
	corev1.SecretReference{},
	corev1.Taint{},
	corev1.Toleration{},
	metav1.LabelSelector{},
	metav1.LabelSelectorRequirement{},
	metav1.ManagedFieldsEntry{},
	metav1.ObjectMeta{},
	metav1.OwnerReference{},
	rbacv1.Subject{},
}

// commonFields describes the fields that every kind or every list has.
var commonFields = map[string]string{
	"apiVersion": "The API group and version that the object is written in.",
	"kind":       "The kind of the object.",
	"metadata":   "The name, labels, annotations and other data that all of Kubernetes' objects have.",
	"items":      "The objects of the list.",
}

// definitions returns the generated definitions, with the descriptions that `kubectl explain` shows.
func definitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	about := map[string]string{}
	for _, k := range kinds() {
		about[k.name()] = k.about
	}
	all := openapi.GetOpenAPIDefinitions(ref)
	for model, definition := range all {
		if strings.HasPrefix(model, "com.github.gardener.") {
			typeName := model[strings.LastIndexByte(model, '.')+1:]
			definition.Schema.Description = about[typeName]
			describeGardenersType(definition.Schema, typeName)
			all[model] = definition
		}
	}
	for _, t := range kubernetesTypes {
		describeFields(all[t.OpenAPIModelName()].Schema, func(name string) string { return t.SwaggerDoc()[name] })
	}
	return all
}

func describeGardenersType(schema spec.Schema, typeName string) {
	var shared map[string]string
	if _, isObject := schema.Properties["metadata"]; isObject {
		shared = commonFields
	}
	describeFields(schema, func(name string) string { return cmp.Or(shared[name], effect.Describe(typeName, name)) })
}

func describeFields(schema spec.Schema, describe func(name string) string) {
	for name, property := range schema.Properties {
		property.Description = describe(name)
		schema.Properties[name] = property
	}
}
