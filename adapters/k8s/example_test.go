package k8s_test

import (
	"context"
	"log"
	"log/slog"
	"os"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/metrics"
	"github.com/espalier-project/espalier/domain/service"
)

// projectsByHand sets the controller of Projects up without fx.
func projectsByHand(config *rest.Config) (*k8s.Controllers, error) {
	m, err := manager.New(config, manager.Options{
		Scheme:  k8s.NewScheme(),
		Cache:   k8s.CacheOptions(),
		Metrics: metricsserver.Options{BindAddress: "0"},
	})
	if err != nil {
		return nil, err
	}
	garden, err := k8s.NewCluster(m)
	if err != nil {
		return nil, err
	}
	measure, err := metrics.New(prometheus.NewRegistry())
	if err != nil {
		return nil, err
	}
	controllers := &k8s.Controllers{Manager: m, Garden: garden, Metrics: measure, Log: slog.Default()}
	projects := &service.Projects{Projects: k8s.NewProjects(garden), Events: k8s.NewEvents(garden)}
	return controllers, controllers.AddProjects(k8s.Settings{Name: "project", Workers: 5}, projects)
}

func Example() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	controllers, err := projectsByHand(config)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(controllers.Run(context.Background()))
}
