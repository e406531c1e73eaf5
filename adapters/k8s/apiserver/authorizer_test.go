package apiserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/client-go/rest"
)

// allowedBy returns whether a user may get a Shoot, in a cluster that gives one answer to every review.
func allowedBy(t testing.TB, answer *atomic.Bool) func() bool {
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
			"status": {"allowed": %t}}`, answer.Load())
	}))
	t.Cleanup(cluster.Close)
	auth, err := newAuthorizer(&rest.Config{Host: cluster.URL})
	require.NoError(t, err)
	request := authorizer.AttributesRecord{
		User: &user.DefaultInfo{Name: "member"}, ResourceRequest: true, Verb: "get", Resource: "shoots",
	}
	return func() bool {
		decision, _, err := auth.Authorize(t.Context(), request)
		require.NoError(t, err)
		return decision == authorizer.DecisionAllow
	}
}

func TestAChangeOfRightsCountsAtOnce(t *testing.T) {
	var answer atomic.Bool
	isAllowed := allowedBy(t, &answer)

	for _, granted := range []bool{false, true, false} {
		answer.Store(granted)
		assert.Equal(t, granted, isAllowed())
	}
}

// BenchmarkAuthorization would take 5 ms for each check under a limit of 200 a second.
func BenchmarkAuthorization(b *testing.B) {
	isAllowed := allowedBy(b, &atomic.Bool{})
	for b.Loop() {
		isAllowed()
	}
}
