// Command embed is a service that runs Espalier's controllers of Projects and
// bindings, and beside them one of its own, which greets each Project.
//
//	projects=-project,-project-activity,-project-stale,-project-resourcequota
//	espalier up --controllers="*,$projects,-secretbinding,-credentialsbinding,-quota"
//	KUBECONFIG=~/.espalier/kubeconfig go run ./examples/embed
package main

import (
	"context"
	"log/slog"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/fx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/app"
)

func main() {
	log := slog.Default()
	controllerlog.SetLogger(logr.FromSlogHandler(log.Handler())) // That global is the program's to set.
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil)
	fx.New(service(), fx.Supply(log, prometheus.NewRegistry()), fx.Provide(kubeconfig.ClientConfig)).Run()
}

// service needs the garden's *rest.Config.
func service() fx.Option {
	return fx.Options(app.Core(), app.Projects(), app.Bindings(), fx.Invoke(addGreeter))
}

func addGreeter(espalier *app.Runtime) error {
	m := espalier.Manager()
	_, err := kit.New(m, kit.Options[types.NamespacedName]{Name: "greeter", Reconcile: greeter{m.GetClient()}.greet},
		kit.Self[types.NamespacedName](m.GetCache(), &gardenv1beta1.Project{}))
	return err
}

type greeter struct{ client.Client }

// greet puts a ConfigMap into the namespace that Espalier has made.
func (g greeter) greet(ctx context.Context, key types.NamespacedName) (kit.Result, error) {
	p := &gardenv1beta1.Project{}
	if err := g.Get(ctx, key, p); err != nil || p.Status.Phase != gardenv1beta1.ProjectReady {
		return kit.Result{}, client.IgnoreNotFound(err)
	}
	greeting := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: *p.Spec.Namespace, Name: "welcome"},
		Data:       map[string]string{"text": "Welcome, team " + p.Name + "."},
	}
	return kit.Result{}, client.IgnoreAlreadyExists(g.Create(ctx, greeting))
}
