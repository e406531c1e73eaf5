package main

import (
	"context"
	"fmt"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/spf13/cobra"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
)

type kubeconfigFlags struct {
	reportFlags
	viewer     bool
	expiration time.Duration
}

func newKubeconfigCommand() *cobra.Command {
	var f kubeconfigFlags
	cmd := &cobra.Command{
		Use:     "kubeconfig NAMESPACE/SHOOT",
		Short:   "Print a short-lived kubeconfig for a Shoot",
		Long:    "Print a short-lived kubeconfig for a Shoot.\n" + shootHelp,
		Example: "  espalier kubeconfig garden-dev/demo > demo.yaml",
		Args:    needsTarget,
		RunE:    f.run,

		ValidArgsFunction: f.completeShoot,
	}
	cmd.Flags().BoolVar(&f.viewer, "viewer", false, "read-only access, without Secrets")
	cmd.Flags().DurationVar(&f.expiration, "expiration", time.Hour,
		"how long it is valid: at least 10m; the garden grants at most 24h")
	f.addConnectionTo(cmd, "`NAMESPACE` of the Shoot (default: the context's)")
	return cmd
}

func (f *kubeconfigFlags) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return err
	}
	wanted, asked := adminAccess, time.Now()
	if f.viewer {
		wanted = viewerAccess
	}
	issued, err := requestKubeconfig(ctx, f.garden, target.Key, wanted, f.expiration)
	switch {
	case apierrors.IsNotFound(err):
		return fmt.Errorf("there is no %s; `kubectl get shoots -A` lists those that exist", target)
	case apierrors.IsForbidden(err) && !f.viewer && f.mayView(ctx, target.Key):
		return fmt.Errorf("you may not have an admin's kubeconfig for %s; --viewer gives you one that reads", target)
	case err != nil:
		return err
	}
	note := printer(cmd.ErrOrStderr())
	const clockSkew = time.Minute
	if issued.expires.Before(asked.Add(f.expiration - clockSkew)) {
		const format = "espalier: the garden grants less than %v; this kubeconfig expires at %s"
		note(fmt.Sprintf(format, f.expiration, issued.expires.UTC().Format(time.RFC3339)))
	}
	if f.sleeps(ctx, target.Key) {
		note(fmt.Sprintf("espalier: %s is hibernated, so this kubeconfig works only once it is woken up", target))
	}
	_, err = cmd.OutOrStdout().Write(issued.kubeconfig)
	return err
}

// mayView asks for the right, and not for the kubeconfig, which nobody wants yet.
func (f *kubeconfigFlags) mayView(ctx context.Context, shoot object.Key) bool {
	reviews, err := authorizationclient.NewForConfig(f.garden)
	if err != nil {
		return false
	}
	review := &authorizationv1.SelfSubjectAccessReview{}
	review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb:        "create",
		Group:       gardenv1beta1.GroupName,
		Resource:    "shoots",
		Subresource: string(viewerAccess),
		Namespace:   shoot.Namespace,
		Name:        shoot.Name,
	}
	review, err = reviews.SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed
}

// sleeps is false if the Shoot cannot be read. The kubeconfig is good all the same.
func (f *kubeconfigFlags) sleeps(ctx context.Context, shoot object.Key) bool {
	g, err := f.read(k8s.SnapshotOptions{Namespace: shoot.Namespace})
	if err != nil {
		return false
	}
	s, err := g.Shoots.Shoot(ctx, shoot)
	return err == nil && s.Status.Hibernated && s.Hibernation.Enabled
}

// access is a Shoot's subresource that gives kubeconfigs.
type access string

const (
	adminAccess  access = "adminkubeconfig"
	viewerAccess access = "viewerkubeconfig"
)

type issuedKubeconfig struct {
	kubeconfig []byte
	expires    time.Time
}

func requestKubeconfig(
	ctx context.Context, garden *rest.Config, of object.Key, wanted access, validity time.Duration,
) (issuedKubeconfig, error) {
	scheme := k8s.NewScheme()
	if err := authenticationv1alpha1.AddToScheme(scheme); err != nil {
		return issuedKubeconfig{}, err
	}
	c, err := client.New(garden, client.Options{Scheme: scheme})
	if err != nil {
		return issuedKubeconfig{}, err
	}
	shoot := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: of.Namespace, Name: of.Name}}
	seconds := new(int64(validity.Seconds()))
	if wanted == viewerAccess {
		r := &authenticationv1alpha1.ViewerKubeconfigRequest{}
		r.Spec.ExpirationSeconds = seconds
		err = c.SubResource(string(wanted)).Create(ctx, shoot, r)
		return issuedKubeconfig{r.Status.Kubeconfig, r.Status.ExpirationTimestamp.Time}, err
	}
	r := &authenticationv1alpha1.AdminKubeconfigRequest{}
	r.Spec.ExpirationSeconds = seconds
	err = c.SubResource(string(wanted)).Create(ctx, shoot, r)
	return issuedKubeconfig{r.Status.Kubeconfig, r.Status.ExpirationTimestamp.Time}, err
}
