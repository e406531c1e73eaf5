package apiserver

import (
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/authorization/authorizerfactory"
	"k8s.io/apiserver/pkg/authorization/path"
	"k8s.io/apiserver/pkg/authorization/union"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"
)

// newAuthorizer asks the cluster about each request. Some rights, such as manage-members, are checked only here, and
// a change of RBAC must count at once, so no answer is cached. That rules out the library's DelegatingAuthorization,
// whose client makes at most 200 requests a second.
func newAuthorizer(cluster *rest.Config) (authorizer.Authorizer, error) {
	cluster = rest.CopyConfig(cluster)
	cluster.QPS, cluster.Timeout = -1, 10*time.Second
	reviews, err := authorizationv1.NewForConfig(cluster)
	if err != nil {
		return nil, err
	}
	delegated, err := authorizerfactory.DelegatingAuthorizerConfig{
		SubjectAccessReviewClient: reviews,
		WebhookRetryBackoff:       genericoptions.DefaultAuthWebhookRetryBackoff(),
	}.New()
	if err != nil {
		return nil, err
	}
	probes, err := path.NewAuthorizer([]string{"/healthz", "/readyz", "/livez"})
	if err != nil {
		return nil, err
	}
	masters := authorizerfactory.NewPrivilegedGroups(user.SystemPrivilegedGroup)
	return union.New(
		union.NamedAuthorizer{AuthorizerName: "espalier.dev/masters", Authorizer: masters},
		union.NamedAuthorizer{AuthorizerName: "espalier.dev/probes", Authorizer: probes},
		union.NamedAuthorizer{AuthorizerName: "espalier.dev/cluster", Authorizer: delegated},
	)
}
