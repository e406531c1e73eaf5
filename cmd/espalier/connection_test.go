package main

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// clusterThatFirstAnswers serves every API group from its second request on.
func clusterThatFirstAnswers(t *testing.T, status int) *connectionFlags {
	var asked atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if !asked.Swap(true) {
			w.WriteHeader(status)
		}
		_, _ = w.Write([]byte("{}"))
	}))
	t.Cleanup(server.Close)
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "garden",
		Contexts:       map[string]*clientcmdapi.Context{"garden": {Cluster: "garden"}},
		Clusters:       map[string]*clientcmdapi.Cluster{"garden": {Server: server.URL}},
	}, path))
	return &connectionFlags{kubeconfig: path}
}

func TestRunWaitsOnlyForAGardenWhoseAPIServerIsStarting(t *testing.T) {
	log := slog.New(slog.DiscardHandler)

	_, err := clusterThatFirstAnswers(t, http.StatusServiceUnavailable).connectPatiently(t.Context(), log)
	assert.NoError(t, err)

	_, err = clusterThatFirstAnswers(t, http.StatusNotFound).connectPatiently(t.Context(), log)
	assert.ErrorContains(t, err, "is not a garden")
}
