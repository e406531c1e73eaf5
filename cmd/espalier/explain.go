package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

func newExplainCommand() *cobra.Command {
	var f reportFlags
	cmd := &cobra.Command{
		Use:   "explain KIND/NAME",
		Short: "Say why an object is as it is, what comes next, and what would help",
		Long: "Say why an object is as it is, what comes next, and what would help.\n" +
			"KIND is one of " + strings.Join(kindNames(""), ", ") + ".",
		Example:           "  espalier explain project/dev\n  espalier explain shoot/demo -n garden-dev",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: f.completeObject,
		RunE: func(cmd *cobra.Command, args []string) error {
			return f.explain(cmd, strings.Join(args, "/"))
		},
	}
	f.addTo(cmd, "`NAMESPACE` of the object (default: the context's)")
	f.addConfigTo(cmd)
	return cmd
}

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

// completeObject completes both KIND/NAME and KIND NAME.
func (f *reportFlags) completeObject(
	cmd *cobra.Command,
	args []string,
	typed string,
) ([]string, cobra.ShellCompDirective) {
	text, _, slashed := strings.Cut(strings.Join(append(args, typed), "/"), "/")
	kind, known := parseKind(text)
	switch {
	case !slashed:
		return kindNames("/"), cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
	case known && len(args) == 0:
		return f.names(cmd.Context(), kind, text+"/"), cobra.ShellCompDirectiveNoFileComp
	case known && len(args) == 1 && args[0] == text:
		return f.names(cmd.Context(), kind, ""), cobra.ShellCompDirectiveNoFileComp
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func (f *reportFlags) explain(cmd *cobra.Command, arg string) error {
	text, name, _ := strings.Cut(arg, "/")
	kind, known := parseKind(text)
	if !known || name == "" || len(content.IsPathSegmentName(name)) > 0 {
		kinds := strings.Join(kindNames(""), ", ")
		return fmt.Errorf("%q is not KIND/NAME; KIND is one of %s, and -n gives the namespace", arg, kinds)
	}
	if err := f.connect(cmd.Context()); err != nil {
		return err
	}
	key, err := f.locate(cmd.Context(), kind, name)
	if err != nil {
		return err
	}
	g, err := f.read(k8s.SnapshotOptions{Namespace: key.Namespace})
	if err != nil {
		return err
	}
	e, err := g.Explain(cmd.Context(), object.Ref{Kind: kind, Key: key}, f.connection.kubectl()...)
	switch {
	case err != nil:
		return err
	case f.output != "":
		return screen.Data(cmd.OutOrStdout(), f.output, e)
	default:
		return screen.New(cmd.OutOrStdout()).Explanation(e, g.Now)
	}
}

// locate finds the object's namespace. With --all-namespaces, the name must be that of exactly one object.
func (f *reportFlags) locate(ctx context.Context, kind object.Kind, name string) (object.Key, error) {
	if !insight.IsNamespaced(kind) {
		return object.Key{Name: name}, nil
	}
	if !f.all {
		return object.Key{Namespace: cmp.Or(f.scope(), metav1.NamespaceDefault), Name: name}, nil
	}
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return object.Key{}, err
	}
	found, err := g.Inventory.Entries(ctx, kind, "")
	found = slices.DeleteFunc(found, func(e ports.Entry) bool { return e.Key.Name != name })
	switch {
	case err != nil:
		return object.Key{}, err
	case len(g.Hidden()) > 0:
		return object.Key{}, fmt.Errorf("you may not list every %s; give its namespace with -n", kind)
	case len(found) == 0:
		return object.Key{}, fmt.Errorf("there is no %s %q in any namespace", kind, name)
	case len(found) > 1:
		return object.Key{}, fmt.Errorf("there are %d of that name, such as %s and %s; choose one with -n",
			len(found), found[0].Key, found[1].Key)
	}
	return found[0].Key, nil
}
