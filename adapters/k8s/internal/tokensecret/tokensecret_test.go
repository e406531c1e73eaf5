package tokensecret

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func withKubeconfig(text string) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{"kubeconfig": []byte(text)}}
}

func TestATokenGoesIntoTheCurrentContextOfAKubeconfig(t *testing.T) {
	secret := withKubeconfig(`{current-context: a, contexts: [{name: a, context: {user: u, cluster: c}}],
		users: [{name: other, user: {token: theirs}}, {name: u, user: {}}], clusters: [{name: c, cluster: {server: s}}]}`)

	require.NoError(t, Write(secret, "new", "ca"))

	token, ca, err := Read(secret)
	require.NoError(t, err)
	assert.Equal(t, "new", token)
	assert.Len(t, secret.Data, 1)
	assert.Contains(t, string(secret.Data["kubeconfig"]), "token: theirs")
	assert.Equal(t, "ca", ca)
}

func TestAnUnusableKubeconfigIsNamedAndKept(t *testing.T) {
	for text, want := range map[string]string{"secret: [": "cannot be parsed", "": "needs a current context"} {
		secret := withKubeconfig(text)

		assert.ErrorContains(t, Write(secret, "new", ""), want)
		assert.Equal(t, withKubeconfig(text), secret)
	}
}
