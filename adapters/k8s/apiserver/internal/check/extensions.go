package check

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// ExternalVersion refuses an extension's configuration that has the internal version of its API, which may change
// with any release. The configuration may be any other JSON.
func ExternalVersion(config *runtime.RawExtension, path *field.Path) field.ErrorList {
	var typed metav1.TypeMeta
	if config == nil || json.Unmarshal(config.Raw, &typed) != nil {
		return nil
	}
	version := typed.APIVersion[strings.LastIndexByte(typed.APIVersion, '/')+1:]
	const why = "must have a published version, such as v1alpha1"
	return InvalidIf(version == runtime.APIVersionInternal, path.Child("apiVersion"), typed.APIVersion, why)
}
