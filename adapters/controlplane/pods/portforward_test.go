package pods

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/net/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

var etcdPod = corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "demo", Name: "etcd-main-0"}}

// untilEnded stands for etcd's client, which retries a dead port until its context ends.
func untilEnded(ctx context.Context, _ string) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestATunnelThatBreaksEndsItsUseAndSaysWhy(t *testing.T) {
	inUse := make(chan struct{})
	seed := httptest.NewServer(websocket.Server{
		Handshake: func(*websocket.Config, *http.Request) error { return nil },
		Handler:   func(*websocket.Conn) { <-inUse },
	})
	defer seed.Close()
	use := func(ctx context.Context, address string) error {
		close(inUse)
		return untilEnded(ctx, address)
	}

	err := withForwardedPort(t.Context(), &rest.Config{Host: seed.URL}, etcdPod, use)

	assert.EqualError(t, err, "forwarding a port to pod etcd-main-0: lost connection to pod")
}

func TestARefusedPortForwardSaysWhy(t *testing.T) {
	seed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/behind/a/proxy/api/v1/namespaces/demo/pods/etcd-main-0/portforward", r.URL.Path)
		refusal := apierrors.NewForbidden(corev1.Resource("pods"), etcdPod.Name, errors.New("no right")).Status()
		refusal.APIVersion, refusal.Kind = "v1", "Status"
		w.WriteHeader(http.StatusForbidden)
		assert.NoError(t, json.NewEncoder(w).Encode(refusal))
	}))
	defer seed.Close()

	err := withForwardedPort(t.Context(), &rest.Config{Host: seed.URL + "/behind/a/proxy"}, etcdPod, untilEnded)

	assert.ErrorContains(t, err, `pods "etcd-main-0" is forbidden: no right`)
}

func TestASeedThatNeverAnswersHoldsUpNoShutdown(t *testing.T) {
	ctx, shutDown := context.WithCancel(t.Context())
	testEnded := make(chan struct{})
	seed := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		shutDown()
		<-testEnded
	}))
	defer seed.Close()
	defer close(testEnded)

	err := withForwardedPort(ctx, &rest.Config{Host: seed.URL}, etcdPod, untilEnded)

	assert.ErrorIs(t, err, context.Canceled)
}
