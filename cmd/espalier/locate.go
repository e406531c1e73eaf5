package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

// needsTarget checks the arguments of a command that cannot do without an object.
func needsTarget(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name an object, as in `%s garden-dev/demo`", cmd.CommandPath())
	}
	return cobra.MaximumNArgs(2)(cmd, args)
}

// connectAndLocate returns the object that the arguments name, with its namespace. Without arguments, it only connects.
func (f *reportFlags) connectAndLocate(
	ctx context.Context, args []string, parse func([]string) (object.Ref, error),
) (object.Ref, error) {
	if len(args) == 0 {
		return object.Ref{}, f.connect(ctx)
	}
	target, err := parse(args)
	if err != nil {
		return target, err
	}
	named := target.Key.Namespace
	if named != "" && f.namespace != "" && named != f.namespace {
		return target, fmt.Errorf("%s is not in namespace %q; leave out -n", target, f.namespace)
	}
	if err := f.connect(ctx); err != nil || named != "" || !insight.IsNamespaced(target.Kind) {
		return target, err
	}
	target.Key.Namespace, err = f.namespaceOf(ctx, target.Kind, target.Key.Name)
	return target, err
}

// namespaceOf returns the namespace of an object that was named without one. With --all-namespaces, exactly one object
// must have the name.
func (f *reportFlags) namespaceOf(ctx context.Context, kind object.Kind, name string) (string, error) {
	switch {
	case f.scope() != "":
		return f.scope(), nil
	case !f.all && kind == object.Shoot: // No Shoot is in "default", and a wait for its deletion would end at once.
		return "", fmt.Errorf("name the namespace of Shoot %q, with -n or as NAMESPACE/%s; "+
			"`kubectl get shoots -A` lists both", name, name)
	case !f.all && kind == object.Rollout: // That is where `rollout start` puts one that is given no namespace.
		return project.GardenNamespace, nil
	case !f.all:
		return metav1.NamespaceDefault, nil
	}
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return "", err
	}
	found, err := g.Inventory.Entries(ctx, kind, "")
	found = slices.DeleteFunc(found, func(e ports.Entry) bool { return e.Key.Name != name })
	switch {
	case err != nil:
		return "", err
	case len(g.Hidden()) > 0:
		return "", fmt.Errorf("you may not list every %s; give its namespace with -n", kind)
	case len(found) == 0:
		return "", fmt.Errorf("there is no %s %q in any namespace", kind, name)
	case len(found) > 1:
		return "", fmt.Errorf("there are %d of that name, such as %s and %s; choose one with -n",
			len(found), found[0].Key, found[1].Key)
	}
	return found[0].Key.Namespace, nil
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

func (f *reportFlags) completeShoot(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return f.names(cmd.Context(), object.Shoot, "shoot/"), cobra.ShellCompDirectiveNoFileComp
}
