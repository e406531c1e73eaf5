package kit_test

import (
	"context"
	"fmt"
	"log"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

func ExampleNew() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	m, err := manager.New(config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		log.Fatal(err)
	}
	reconcile := func(_ context.Context, key types.NamespacedName) (kit.Result, error) {
		fmt.Println("Deployment", key, "or one of its pods has changed")
		return kit.Result{}, nil
	}
	if _, err := kit.New(m, kit.Options[types.NamespacedName]{Name: "rollouts", Workers: 4, Reconcile: reconcile},
		kit.Self[types.NamespacedName](m.GetCache(), &appsv1.Deployment{}),
		kit.Owner[types.NamespacedName](m, &corev1.Pod{}, []client.Object{&appsv1.ReplicaSet{}, &appsv1.Deployment{}}),
	); err != nil {
		log.Fatal(err)
	}
	log.Fatal(m.Start(context.Background()))
}
