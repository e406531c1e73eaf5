package harness

import (
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	authenticationclient "k8s.io/client-go/kubernetes/typed/authentication/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// TenYearToken returns one of a ServiceAccount in the namespace default, which it creates if that is missing.
func (c Cluster) TenYearToken(t testing.TB, name string) string {
	t.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: In("default", name)}
	require.NoError(t, client.IgnoreAlreadyExists(c.Create(t.Context(), account)))
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(10 * 365 * 24 * 60 * 60))
	require.NoError(t, c.SubResource("token").Create(t.Context(), account, request))
	return request.Status.Token
}

// WithToken returns the cluster's address and CAs with a token.
func (c Cluster) WithToken(token string) *rest.Config {
	config := rest.AnonymousClientConfig(c.Config)
	config.BearerToken = token
	return config
}

// WithCertificateOf returns the cluster's address and CAs with the client certificate of another kubeconfig.
func (c Cluster) WithCertificateOf(other Cluster) *rest.Config {
	config := rest.AnonymousClientConfig(c.Config)
	config.CertData, config.KeyData = other.Config.CertData, other.Config.KeyData
	return config
}

// Nobody is what AwaitUser takes for credentials that are refused.
const Nobody = "^Unauthorized$"

// AwaitUser waits until the server takes the caller for a user whose name matches a pattern.
func AwaitUser(t testing.TB, config *rest.Config, pattern string) {
	t.Helper()
	reviews := Must(authenticationclient.NewForConfig(config))(t).SelfSubjectReviews()
	Eventually(t, func(c *assert.CollectT) {
		review, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
		if apierrors.IsUnauthorized(err) {
			assert.Regexp(c, pattern, "Unauthorized")
			return
		}
		require.NoError(c, err)
		assert.Regexp(c, pattern, review.Status.UserInfo.Username)
	})
}

// AuditTrail returns a line such as "ada create shoots/adminkubeconfig demo 201" for each event of an audit log.
func AuditTrail(t require.TestingT, log string) (trail []string) {
	for line := range strings.Lines(log) {
		var e auditv1.Event
		require.NoError(t, json.Unmarshal([]byte(line), &e), line)
		if o := e.ObjectRef; o != nil && e.ResponseStatus != nil {
			resource := path.Join(o.Resource, o.Subresource)
			entry := fmt.Sprintf("%s %s %s %s %d", e.User.Username, e.Verb, resource, o.Name, e.ResponseStatus.Code)
			trail = append(trail, entry)
		}
	}
	return trail
}

// AwaitAudit waits until the garden's AuditTrail has these lines.
func (g *Garden) AwaitAudit(t testing.TB, lines ...string) {
	t.Helper()
	Eventually(t, func(c *assert.CollectT) {
		trail := AuditTrail(c, ReadFile(c, filepath.Join(g.Dir, "logs", "audit.log")))
		assert.Empty(c, slices.DeleteFunc(slices.Clone(lines), func(l string) bool { return slices.Contains(trail, l) }))
	})
}
