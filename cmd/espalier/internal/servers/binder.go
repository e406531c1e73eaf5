package servers

import (
	"context"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	clientset "k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/controller-manager/pkg/clientbuilder"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/pkg/controller/volume/persistentvolume"
)

// newControllerManagerCommand adds the flag --bind-volumes, which runs Kubernetes' binder of PersistentVolumes without
// any volume plugin. kube-controller-manager's own binder always has the hostPath plugin, with which a cluster's admin
// could remove files on the host.
func newControllerManagerCommand() *cobra.Command {
	command := controllermanager.NewControllerManagerCommand()
	bindVolumes := command.Flags().Bool("bind-volumes", false, "bind PersistentVolumes, and never delete their files")
	run := command.RunE
	command.RunE = func(cmd *cobra.Command, args []string) error {
		if *bindVolumes {
			if err := startBinder(cmd.Context(), cmd.Flag("kubeconfig").Value.String()); err != nil {
				return err
			}
		}
		return run(cmd, args)
	}
	return command
}

func startBinder(ctx context.Context, kubeconfig string) error {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS, config.Burst = 200, 400
	own, err := clientset.NewForConfig(config)
	if err != nil {
		return err
	}
	accounts := clientbuilder.NewDynamicClientBuilder(
		rest.AnonymousClientConfig(config), own.CoreV1(), metav1.NamespaceSystem)
	asBinder, err := accounts.Client("persistent-volume-binder")
	if err != nil {
		return err
	}
	cached := informers.NewSharedInformerFactory(own, 0)
	binder, err := persistentvolume.NewController(ctx, persistentvolume.ControllerParameters{
		KubeClient:                asBinder,
		SyncPeriod:                15 * time.Second,
		VolumeInformer:            cached.Core().V1().PersistentVolumes(),
		ClaimInformer:             cached.Core().V1().PersistentVolumeClaims(),
		ClassInformer:             cached.Storage().V1().StorageClasses(),
		PodInformer:               cached.Core().V1().Pods(),
		NodeInformer:              cached.Core().V1().Nodes(),
		EnableDynamicProvisioning: true,
	})
	if err != nil {
		return err
	}
	cached.Start(ctx.Done())
	go binder.Run(ctx)
	return nil
}
