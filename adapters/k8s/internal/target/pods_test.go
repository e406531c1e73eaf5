package target

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPodGetsTheTokenThatItsAccountLeavesToGardener(t *testing.T) {
	const accounts = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: quiet}, automountServiceAccountToken: false}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}, automountServiceAccountToken: false}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: plain}}
---
`
	for pod, want := range map[string]bool{
		`{serviceAccountName: quiet}`:                                         true,
		`{serviceAccountName: quiet, automountServiceAccountToken: false}`:    false,
		`{serviceAccountName: quiet, volumes: [{name: kube-api-access-own}]}`: false,
		`{serviceAccountName: plain}`:                                         false,
		`{serviceAccountName: default}`:                                       false,
	} {
		workload := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: ` + pod + `}}}`
		all, err := Decode("all.yaml", []byte("---"+accounts+workload), nil)
		require.NoError(t, err)

		require.NoError(t, MountTokens(all))

		assert.Equal(t, want, strings.Contains(string(all[3].JSON), `"automountServiceAccountToken":true`), pod)
	}
}
