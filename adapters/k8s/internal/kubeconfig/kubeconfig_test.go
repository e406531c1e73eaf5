package kubeconfig

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const template = `apiVersion: v1
kind: Config
current-context: a
contexts: [{name: a, context: {cluster: a, user: a}}]
clusters: [{name: a, cluster: {server: "https://seed.invalid", %s}}]
users: [{name: a, user: {token: hidden}}, {name: unused, user: {%s}}]
`

func TestASelfContainedKubeconfigIsRead(t *testing.T) {
	clean := fmt.Sprintf(template, "", "")
	for _, text := range []string{clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n")} {
		config, err := Stored([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, []string{"https://seed.invalid", "hidden"}, []string{config.Host, config.BearerToken})
	}
}

func TestProgramsAndFilesAreRefusedEvenIfUnused(t *testing.T) {
	for text, want := range map[string]string{
		fmt.Sprintf(template, "certificate-authority: ca.crt", ""): "names a file",
		fmt.Sprintf(template, "", "tokenFile: token"):              "names a file",
		fmt.Sprintf(template, "", "client-certificate: a.crt"):     "names a file",
		fmt.Sprintf(template, "", "client-key: a.key"):             "names a file",
		fmt.Sprintf(template, "", "exec: {command: absent}"):       "exec plugin",
		fmt.Sprintf(template, "", "auth-provider: {name: oidc}"):   "auth provider",
		"":                "no kubeconfig",
		"users: [hidden]": "no kubeconfig",
	} {
		_, err := Stored([]byte(text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hidden")
	}
}
