package main

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/insight"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

// reportFlags are those that the commands which ask a garden share with kubectl.
type reportFlags struct {
	connection connectionFlags
	namespace  string
	all        bool
	output     screen.Format
	files      []string

	garden *rest.Config
	config app.Config
	loaded app.Loaded
}

func (f *reportFlags) addConnectionTo(cmd *cobra.Command, namespaceUsage string) {
	f.connection.addLocalTo(cmd)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", namespaceUsage)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("namespace", f.completeNamespace))
}

func (f *reportFlags) addTo(cmd *cobra.Command, namespaceUsage string) {
	f.addConnectionTo(cmd, namespaceUsage)
	cmd.Flags().BoolVarP(&f.all, "all-namespaces", "A", false,
		"look in every namespace, whatever --namespace or the context says")
	cmd.Flags().VarP(&f.output, "output", "o", "json or yaml (default: text)")
	formats := []string{string(screen.JSON), string(screen.YAML)}
	complete := cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", complete))
}

func (f *reportFlags) completeNamespace(cmd *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
	return f.names(cmd.Context(), object.Namespace, ""), cobra.ShellCompDirectiveNoFileComp
}

func (f *reportFlags) addConfigTo(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.files, "config", nil,
		"`FILE` with the controllers' configuration, as for run (default: the defaults); may be repeated")
}

func (f *reportFlags) connect(ctx context.Context) (err error) {
	newLogger(io.Discard, app.Config{}) // Every failure is in the error.
	if f.all {
		f.namespace = ""
	}
	if err := checkNamespace(f.namespace); err != nil {
		return err
	}
	f.config = app.DefaultConfig()
	f.loaded, err = f.config.Load(f.files...)
	if err != nil {
		return err
	}
	f.garden, err = f.connection.connect(ctx)
	return err
}

// scope is the namespace that the flags or else the context name, if any.
func (f *reportFlags) scope() string {
	if f.all {
		return ""
	}
	return cmp.Or(f.namespace, f.connection.namespace())
}

// read returns the garden as it is now.
func (f *reportFlags) read(options k8s.SnapshotOptions) (insight.Garden, error) {
	s, err := k8s.NewSnapshot(f.garden, options)
	if err != nil {
		return insight.Garden{}, err
	}
	return insight.Garden{
		Inventory:     k8s.NewInventory(s.Cluster),
		Projects:      k8s.NewProjects(s.Cluster),
		Bindings:      k8s.NewBindings(s.Cluster),
		References:    k8s.NewReferences(s.Cluster),
		Shoots:        k8s.NewShoots(s.Cluster),
		Maintenance:   k8s.NewMaintenance(s.Cluster),
		Seeds:         k8s.NewSeeds(s.Cluster),
		Catalogs:      k8s.NewCatalogs(s.Cluster),
		Installations: k8s.NewInstallations(s.Cluster),
		Lifetimes:     k8s.NewLifetimes(s.Cluster),
		Rollouts:      k8s.NewRollouts(s.Cluster),
		Troubles:      k8s.NewTroubles(s.Cluster),
		Site:          s.Site,
		Hidden:        s.Hidden,
		Policy: insight.Policy{
			Given:     f.loaded.ControllerManager,
			Staleness: f.config.Staleness,
			Quotas:    f.config.Quotas,
			Shoots:    f.config.ShootPolicy(),
			Seeds:     f.config.MonitorPolicy(),
		},
		Now: time.Now(),
	}, nil
}

// names lists the objects of a kind for shell completion, which has no way to report an error.
func (f *reportFlags) names(ctx context.Context, kind object.Kind, prefix string) (names []string) {
	if f.connect(ctx) != nil {
		return nil
	}
	g, err := f.read(k8s.SnapshotOptions{})
	if err != nil {
		return nil
	}
	namespace := ""
	if kind != object.Namespace && insight.IsNamespaced(kind) && !f.all {
		namespace = cmp.Or(f.scope(), metav1.NamespaceDefault)
	}
	entries, _ := g.Inventory.Entries(ctx, kind, namespace)
	for _, entry := range entries {
		names = append(names, prefix+entry.Key.Name)
	}
	return names
}
