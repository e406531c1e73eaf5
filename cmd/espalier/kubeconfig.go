package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/app"
)

type kubeconfigFlags struct {
	connection connectionFlags
	viewer     bool
	expiration time.Duration
}

func newKubeconfigCommand() *cobra.Command {
	f := kubeconfigFlags{connection: connectionFlags{orLocal: true}}
	cmd := &cobra.Command{
		Use:     "kubeconfig NAMESPACE/SHOOT",
		Short:   "Print a short-lived kubeconfig for a Shoot",
		Example: "  espalier kubeconfig garden-dev/demo > demo.yaml",
		Args:    cobra.ExactArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	cmd.Flags().BoolVar(&f.viewer, "viewer", false, "read-only access, without Secrets")
	cmd.Flags().DurationVar(&f.expiration, "expiration", time.Hour,
		"how long it is valid: at least 10m; the garden grants at most 24h")
	f.connection.addTo(cmd)
	return cmd
}

func (f *kubeconfigFlags) run(cmd *cobra.Command, arg string) error {
	namespace, name, _ := strings.Cut(arg, "/")
	if namespace == "" || name == "" {
		return fmt.Errorf("%q is not NAMESPACE/SHOOT; `kubectl get shoots -A` lists both", arg)
	}
	newLogger(io.Discard, app.Config{}) // Every failure is in the error.
	garden, err := f.connection.connect(cmd.Context())
	if err != nil {
		return err
	}
	scheme := k8s.NewScheme()
	if err := authenticationv1alpha1.AddToScheme(scheme); err != nil {
		return err
	}
	c, err := client.New(garden, client.Options{Scheme: scheme})
	if err != nil {
		return err
	}
	subresource, request, kubeconfig := f.request()
	shoot := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	err = c.SubResource(subresource).Create(cmd.Context(), shoot, request)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("there is no Shoot %s; `kubectl get shoots -A` lists those that exist", arg)
	}
	if err != nil {
		return err
	}
	_, err = cmd.OutOrStdout().Write(*kubeconfig)
	return err
}

// request returns what to send, and a pointer to the field of it in which the kubeconfig will arrive.
func (f *kubeconfigFlags) request() (subresource string, request client.Object, kubeconfig *[]byte) {
	seconds := new(int64(f.expiration.Seconds()))
	if f.viewer {
		r := &authenticationv1alpha1.ViewerKubeconfigRequest{}
		r.Spec.ExpirationSeconds = seconds
		return "viewerkubeconfig", r, &r.Status.Kubeconfig
	}
	r := &authenticationv1alpha1.AdminKubeconfigRequest{}
	r.Spec.ExpirationSeconds = seconds
	return "adminkubeconfig", r, &r.Status.Kubeconfig
}
