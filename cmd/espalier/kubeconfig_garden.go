package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/espalier-project/espalier/cmd/espalier/internal/kubeconfigs"
	"github.com/espalier-project/espalier/cmd/espalier/internal/logins"
	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
)

// loginFlags are those of `kubeconfig --garden`.
type loginFlags struct {
	forGarden, revoke, list bool
	user                    string
	groups                  []string
}

func (f *loginFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.forGarden, "garden", false,
		"for the garden itself; without --user, it has only the garden's address and CA")
	flags.StringVar(&f.user, "user", "", "`NAME` for whom --garden issues a credential")
	flags.StringArrayVar(&f.groups, "group", nil, "`NAME` of a group of that user; may be repeated")
	flags.BoolVar(&f.revoke, "revoke", false, "revoke every credential that --garden has issued for --user")
	flags.BoolVar(&f.list, "list", false, "list the credentials that --garden has issued")
	for _, others := range [][]string{
		{"garden", "viewer"}, {"garden", "exec"}, {"list", "user"},
		{"list", "revoke", "merge"}, {"list", "revoke", "group"}, {"list", "revoke", "expiration"},
	} {
		cmd.MarkFlagsMutuallyExclusive(others...)
	}
}

func (f *loginFlags) check(cmd *cobra.Command, args []string) error {
	given := cmd.Flags().Changed
	switch {
	case !f.forGarden && slices.ContainsFunc([]string{"user", "group", "revoke", "list"}, given):
		return errors.New("--user, --group, --revoke and --list are for the garden's credentials; add --garden")
	case !f.forGarden:
		return nil
	case len(args) > 0:
		return fmt.Errorf("--garden is for no Shoot; leave out %q", args[0])
	case f.user == "" && slices.ContainsFunc([]string{"user", "group", "revoke", "expiration"}, given):
		return errors.New("name the user with --user")
	}
	return nil
}

func (f *kubeconfigFlags) runForGarden(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if err := f.connect(ctx); err != nil {
		return err
	}
	garden, err := kubernetes.NewForConfig(f.garden)
	if err != nil {
		return err
	}
	store := logins.In(garden.CoreV1())
	switch {
	case f.login.list:
		err = listLogins(cmd, store)
	case f.login.revoke:
		err = revokeLogins(cmd, store, f.login.user)
	default:
		err = f.deliverLogin(cmd, garden)
	}
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("--garden is for the garden's admin: %w", err)
	}
	return err
}

func listLogins(cmd *cobra.Command, store logins.Store) error {
	all, err := store.List(cmd.Context())
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b logins.Login) int {
		return cmp.Or(cmp.Compare(a.User, b.User), a.Issued.Compare(b.Issued))
	})
	rows := [][]string{{"USER", "GROUPS", "ID", "EXPIRES"}}
	for _, login := range all {
		if !login.HasExpired(time.Now()) {
			groups, expires := strings.Join(login.Groups, ","), login.Expires.Format(time.RFC3339)
			rows = append(rows, []string{login.User, groups, login.ID, expires})
		}
	}
	return screen.New(cmd.OutOrStdout()).Table(rows)
}

func revokeLogins(cmd *cobra.Command, store logins.Store, user string) error {
	count, err := store.Revoke(cmd.Context(), func(l logins.Login) bool { return l.User == user })
	if err != nil {
		return err
	}
	if count == 0 {
		return fmt.Errorf("the garden has no credential of %q; --garden --list shows whose it has", user)
	}
	const format = "Revoked every credential of %q (%d). The garden refuses them within 10 seconds."
	printer(cmd.OutOrStdout())(fmt.Sprintf(format, user, count))
	return nil
}

func (f *kubeconfigFlags) deliverLogin(cmd *cobra.Command, garden kubernetes.Interface) error {
	ctx := cmd.Context()
	cluster, err := gardenForUsers(ctx, garden, rest.CopyConfig(f.garden))
	if err != nil {
		return err
	}
	entry := kubeconfigs.Entry{
		Name:      cmp.Or(f.login.user, "garden") + "@" + hostOf(cluster.Server),
		Namespace: f.namespace,
		Cluster:   cluster,
		User:      &clientcmdapi.AuthInfo{},
	}
	if f.login.user == "" {
		return f.deliver(cmd, entry)
	}
	store := logins.In(garden.CoreV1())
	if _, err := store.Revoke(ctx, func(l logins.Login) bool { return l.HasExpired(time.Now()) }); err != nil {
		return err
	}
	login, token, err := store.Issue(ctx, f.login.user, f.login.groups, f.expiration)
	if err != nil {
		return err
	}
	entry.User.Token = token
	if err = checkAccepted(ctx, garden, token); err == nil {
		err = f.deliver(cmd, entry)
	}
	if err != nil {
		_, revokeErr := store.Revoke(context.WithoutCancel(ctx), func(l logins.Login) bool { return l.ID == login.ID })
		return errors.Join(err, revokeErr)
	}
	const format = "espalier: this credential of %q expires at %s"
	printer(cmd.ErrOrStderr())(fmt.Sprintf(format, login.User, login.Expires.Format(time.RFC3339)))
	return nil
}

// gardenForUsers returns the shared address if the garden has one, and otherwise the caller's own.
func gardenForUsers(ctx context.Context, garden kubernetes.Interface, own *rest.Config) (*clientcmdapi.Cluster, error) {
	if err := rest.LoadTLSFiles(own); err != nil {
		return nil, err
	}
	cluster := &clientcmdapi.Cluster{Server: own.Host, TLSServerName: own.ServerName, CertificateAuthorityData: own.CAData}
	system := garden.CoreV1().ConfigMaps(metav1.NamespaceSystem)
	shared, err := system.Get(ctx, sandbox.AddressConfigMap, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return cluster, nil
	}
	if err != nil {
		return nil, err
	}
	cluster.Server, cluster.TLSServerName = shared.Data[sandbox.AddressKey], ""
	return cluster, nil
}

func checkAccepted(ctx context.Context, garden kubernetes.Interface, token string) error {
	review := &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}
	review, err := garden.AuthenticationV1().TokenReviews().Create(ctx, review, metav1.CreateOptions{})
	if err == nil && !review.Status.Authenticated {
		return errors.New("the garden does not accept the new credential; only one that `espalier up` runs does")
	}
	return err
}
