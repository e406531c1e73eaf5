package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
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
	"github.com/espalier-project/espalier/cmd/espalier/internal/kubeconfigs"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

// The default of --expiration depends on the kind of credential.
const (
	shootValidity   = time.Hour
	renewedValidity = 15 * time.Minute
	loginValidity   = 30 * 24 * time.Hour
)

type kubeconfigFlags struct {
	reportFlags
	viewer, exec, merge bool
	expiration          time.Duration
	login               loginFlags
}

func newKubeconfigCommand() *cobra.Command {
	var f kubeconfigFlags
	cmd := &cobra.Command{
		Use:   "kubeconfig NAMESPACE/SHOOT",
		Short: "Print a kubeconfig for a Shoot, or for the garden",
		Long: "Print a short-lived kubeconfig for a Shoot, or one that renews itself.\n" + shootHelp + "\n" +
			"With --garden, the admin of a garden that `espalier up` runs issues and revokes credentials for it.",
		Example: "  espalier kubeconfig garden-dev/demo > demo.yaml\n" +
			"  espalier kubeconfig garden-dev/demo --exec --merge\n" +
			"  espalier kubeconfig --garden --user alice > alice.yaml",
		Args: f.checkArgs,
		RunE: f.run,

		ValidArgsFunction: f.completeShoot,
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.viewer, "viewer", false, "read-only access, without Secrets")
	flags.DurationVar(&f.expiration, "expiration", shootValidity,
		"how long it is valid: for a Shoot at least 10m, and the garden grants at most 24h; "+
			"with --exec the default is 15m, and with --garden 720h")
	flags.BoolVar(&f.exec, "exec", false,
		"have kubectl fetch short-lived credentials through this program as it needs them")
	flags.BoolVar(&f.merge, "merge", false, "add a context to your kubeconfig file, and print nothing")
	f.addConnectionTo(cmd, "`NAMESPACE` of the Shoot (default: the context's); with --garden, that of the new context")
	f.login.addTo(cmd)
	return cmd
}

func (f *kubeconfigFlags) checkArgs(cmd *cobra.Command, args []string) error {
	if err := f.login.check(cmd, args); err != nil || f.login.forGarden {
		return err
	}
	return needsTarget(cmd, args)
}

func (f *kubeconfigFlags) run(cmd *cobra.Command, args []string) error {
	switch {
	case cmd.Flags().Changed("expiration"):
	case f.exec:
		f.expiration = renewedValidity
	case f.login.forGarden:
		f.expiration = loginValidity
	}
	if f.login.forGarden {
		return f.runForGarden(cmd)
	}
	ctx := cmd.Context()
	target, err := f.connectAndLocate(ctx, args, parseShoot)
	if err != nil {
		return err
	}
	asked := time.Now()
	issued, err := f.request(ctx, target)
	if err != nil {
		return err
	}
	note := printer(cmd.ErrOrStderr())
	const clockSkew = time.Minute
	if !f.exec && issued.expires.Before(asked.Add(f.expiration-clockSkew)) {
		const format = "espalier: the garden grants less than %v; this kubeconfig expires at %s"
		note(fmt.Sprintf(format, f.expiration, issued.expires.UTC().Format(time.RFC3339)))
	}
	if f.staysHibernated(ctx, target.Key) {
		note(fmt.Sprintf("espalier: %s is hibernated, so this kubeconfig works only once it is woken up", target))
	}
	if !f.exec && !f.merge {
		return writePrivately(cmd.OutOrStdout(), issued.kubeconfig)
	}
	entry, err := f.entryFor(target.Key, issued)
	if err != nil {
		return err
	}
	return f.deliver(cmd, entry)
}

func (f *kubeconfigFlags) request(ctx context.Context, target object.Ref) (issuedKubeconfig, error) {
	wanted := adminAccess
	if f.viewer {
		wanted = viewerAccess
	}
	issued, err := requestKubeconfig(ctx, f.garden, target.Key, wanted, f.expiration)
	switch {
	case apierrors.IsNotFound(err):
		err = fmt.Errorf("there is no %s; `kubectl get shoots -n %s` lists those that exist", target, target.Key.Namespace)
	case apierrors.IsForbidden(err) && !f.viewer && f.mayView(ctx, target.Key):
		err = fmt.Errorf("you may not have an admin's kubeconfig for %s; --viewer gives you one that reads", target)
	case apierrors.IsForbidden(err):
		err = fmt.Errorf("%w; ask an admin of the Shoot's Project to make you a member", err)
	}
	return issued, err
}

func (f *kubeconfigFlags) entryFor(shoot object.Key, issued issuedKubeconfig) (kubeconfigs.Entry, error) {
	entry, err := kubeconfigs.Parse(issued.kubeconfig)
	if err != nil {
		return entry, err
	}
	entry.Name = shoot.Namespace + "--" + shoot.Name
	if f.viewer {
		entry.Name += "-viewer"
	}
	entry.Name += "@" + hostOf(f.garden.Host) // Two gardens may have a Shoot of one name.
	if f.exec {
		entry.User, err = f.renewingUser(shoot)
	}
	return entry, err
}

func hostOf(url string) string { return strings.TrimPrefix(url, "https://") }

// deliver prints a kubeconfig, or with --merge adds it to the user's.
func (f *kubeconfigFlags) deliver(cmd *cobra.Command, entry kubeconfigs.Entry) error {
	if !f.merge {
		text, err := entry.Text()
		if err != nil {
			return err
		}
		return writePrivately(cmd.OutOrStdout(), text)
	}
	path := kubeconfigs.UsersFile()
	if err := entry.MergeInto(cmd.Context(), path); err != nil {
		return fmt.Errorf("cannot add a context to %s: %w", path, err)
	}
	const format = "Added a context. Use it with: kubectl --kubeconfig %s --context %s"
	printer(cmd.ErrOrStderr())(fmt.Sprintf(format, screen.ShellWord(path), screen.ShellWord(entry.Name)))
	return nil
}

// writePrivately writes credentials. If the output is redirected to a file, it first makes that file private.
func writePrivately(out io.Writer, credentials []byte) error {
	if file, isFile := out.(*os.File); isFile {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			_ = file.Chmod(kubeconfigs.Private) // Another user's file, or one on a FAT disk, is written all the same.
		}
	}
	_, err := out.Write(credentials)
	return err
}

// mayView reports whether the caller could get a viewer's kubeconfig, without having one issued.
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

// staysHibernated is true for a hibernated Shoot that no request would wake. It is false if the Shoot cannot be read,
// because that does not make the kubeconfig any less valid.
func (f *kubeconfigFlags) staysHibernated(ctx context.Context, shoot object.Key) bool {
	g, err := f.read(k8s.SnapshotOptions{Namespace: shoot.Namespace})
	if err != nil {
		return false
	}
	s, err := g.Shoots.Shoot(ctx, shoot)
	return err == nil && s.Status.Hibernated && s.Hibernation.Enabled && !s.Hibernation.WakesOnRequest()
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
