package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
)

const (
	targetHelp = "Name an object as KIND/NAME with -n NAMESPACE, or as KIND/NAMESPACE/NAME. Without KIND, it is a Shoot."
	shootHelp  = "Name the Shoot as NAMESPACE/NAME, or as shoot/NAME with -n NAMESPACE."

	namespaceOfShoot = "`NAMESPACE` of the Shoot (default: the context's)"
)

func kindNames(suffix string) (names []string) {
	for _, kind := range insight.Kinds() {
		names = append(names, strings.ToLower(string(kind))+suffix)
	}
	return names
}

var shortNames = map[string]object.Kind{
	"sb":        object.SecretBinding,
	"cb":        object.CredentialsBinding,
	"ctrlinst":  object.ControllerInstallation,
	"squota":    object.Quota,
	"cm":        object.ConfigMap,
	"cprofile":  object.CloudProfile,
	"cpfl":      object.CloudProfile,
	"nsprofile": object.NamespacedCloudProfile,
	"nscpfl":    object.NamespacedCloudProfile,
	"expclass":  object.ExposureClass,
	"expcls":    object.ExposureClass,
}

// parseKind takes what kubectl would: any case, the plural, the short name, and a group after a dot.
func parseKind(text string) (object.Kind, bool) {
	text, _, _ = strings.Cut(strings.ToLower(text), ".")
	matches := func(k object.Kind) bool {
		plural, singular := meta.UnsafeGuessKindToResource(schema.GroupVersionKind{Kind: string(k)})
		return text == plural.Resource || text == singular.Resource
	}
	kind := cmp.Or(shortNames[text], object.First(insight.Kinds(), matches))
	return kind, kind != ""
}

// parseTarget reads the arguments that name one object. As with kubectl, a space may stand for the first slash.
// The namespace is empty unless the arguments have one.
func parseTarget(args []string) (object.Ref, error) {
	text := strings.Join(args, "/")
	parts := strings.Split(text, "/")
	kind, hasKind := parseKind(parts[0])
	if hasKind {
		parts = parts[1:]
	}
	target := object.Ref{Kind: cmp.Or(kind, object.Shoot)}
	switch {
	case len(parts) == 1:
		target.Key.Name = parts[0]
	// A Project's namespace begins with "garden", which tells NAMESPACE/NAME from a misspelt KIND/NAME.
	case len(parts) == 2 && (hasKind || strings.HasPrefix(parts[0], project.GardenNamespace)):
		target.Key = object.Key{Namespace: parts[0], Name: parts[1]}
	}
	badName := target.Key.Name == "" || len(content.IsPathSegmentName(target.Key.Name)) > 0
	if badName || slices.Contains(parts, "") {
		const format = "%q is neither KIND/NAME nor a Shoot's NAMESPACE/NAME; KIND is one of %s, and -n gives the namespace"
		return target, fmt.Errorf(format, text, strings.Join(kindNames(""), ", "))
	}
	if target.Key.Namespace != "" && !insight.IsNamespaced(target.Kind) {
		return target, fmt.Errorf("a %s has no namespace; name it as KIND/NAME", target.Kind)
	}
	return target, checkNamespace(target.Key.Namespace)
}

// parseShoot is parseTarget for a command that takes only a Shoot. Whatever is no kind is then a namespace.
func parseShoot(args []string) (object.Ref, error) {
	first, _, slashed := strings.Cut(strings.Join(args, "/"), "/")
	kind, hasKind := parseKind(first)
	switch {
	case !hasKind || !slashed:
		args = append([]string{"shoot"}, args...)
	case kind != object.Shoot:
		return object.Ref{}, fmt.Errorf("this command takes a Shoot, and not a %s", kind)
	}
	return parseTarget(args)
}

func checkNamespace(name string) error {
	if name != "" && len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot be the name of a namespace; `kubectl get projects` lists the Projects' own", name)
	}
	return nil
}
