// Command extension is a Gardener extension of type "bundle". It keeps a bundle
// of manifests applied in each Shoot that enables it.
//
//	espalier up --apply examples/extension/garden.yaml
//	KUBECONFIG=~/.espalier/kubeconfig go run ./examples/extension
package main

import (
	_ "embed"
	"flag"
	"log/slog"
	"os"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

//go:embed bundle.yaml
var defaultManifests []byte

func main() {
	manifests := defaultManifests
	flag.Func("manifests", "`FILE` to apply in place of the built-in bundle", func(path string) (err error) {
		manifests, err = os.ReadFile(path)
		return err
	})
	flag.Parse()
	log.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(manifests); err != nil {
		slog.Error("The extension has stopped", "error", err)
		os.Exit(1)
	}
}

func run(manifests []byte) error {
	seed, err := config.GetConfig()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(corev1.AddToScheme, extensionsv1alpha1.AddToScheme, resourcesv1alpha1.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return err
	}
	uncached := []client.Object{&corev1.Secret{}, &extensionsv1alpha1.Cluster{}}
	mgr, err := manager.New(seed, manager.Options{
		Scheme:  scheme,
		Metrics: server.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{DisableFor: uncached}},
	})
	if err != nil {
		return err
	}
	b := bundle{seed: mgr.GetClient(), manifests: manifests}
	extension := &extensionsv1alpha1.Extension{}
	_, err = kit.New(mgr, kit.Options[client.ObjectKey]{Name: "bundle", Workers: 5, Reconcile: b.reconcile},
		kit.Self[client.ObjectKey](mgr.GetCache(), extension),
		kit.Owner[client.ObjectKey](mgr, &resourcesv1alpha1.ManagedResource{}, []client.Object{extension}),
	)
	if err != nil {
		return err
	}
	return mgr.Start(signals.SetupSignalHandler())
}
