package helm

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/espalier-project/espalier/domain/installation"
)

func TestDockerHubsCredentialsAreFoundUnderEachOfItsNames(t *testing.T) {
	userFor := func(registry, stored string) string {
		config := `{"auths": {"` + stored + `": {"username": "me", "password": "secret"}}}`
		from := installation.Registry{Reference: registry + "/team/chart:1", DockerConfig: []byte(config)}
		repository, err := charts{}.open(from, &http.Transport{})
		require.NoError(t, err)
		found, err := repository.Client.(*auth.Client).Credential(t.Context(), repository.Reference.Host())
		require.NoError(t, err)
		return found.Username
	}

	for _, stored := range []string{"https://index.docker.io/v1/", "docker.io", "registry-1.docker.io"} {
		assert.Equal(t, "me", userFor("docker.io", stored), stored)
		assert.Equal(t, "me", userFor("registry-1.docker.io", stored), stored)
		assert.Empty(t, userFor("example.com", stored), stored)
	}
	assert.Equal(t, "me", userFor("example.com:5000", "example.com:5000"))
}
