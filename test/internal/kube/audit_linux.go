package kube

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/espalier-project/espalier/test/internal/harness"
)

// launcher takes the place of espalier. It gets "child", a component's name and its flags.
const launcher = `#!/bin/sh
home=${0%/*}
[ "$2" != kube-apiserver ] || set -- "$@" \
  --audit-policy-file="$home/audit.yaml" --audit-log-path="$home/audit.log" --audit-log-maxsize=1000
export ` + harness.RareGC + `
exec "$0.real" "$@"
`

const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: None, userGroups: ["system:serviceaccounts:kube-system"]}
- {level: Metadata, userGroups: ["system:serviceaccounts"]}`

// auditChildrenOf gives an audit log to the API servers that a running espalier starts from now on.
func (k *Kube) auditChildrenOf(t testing.TB, espalier string) {
	require.NoError(t, os.WriteFile(filepath.Join(k.Home, "audit.yaml"), []byte(auditPolicy), 0o600))
	require.NoError(t, os.Rename(espalier, espalier+".real"))
	require.NoError(t, os.WriteFile(espalier, []byte(launcher), 0o700))
}

// requests returns the audit events of the ServiceAccounts whose names have the prefix.
func (k *Kube) requests(t testing.TB, prefix string) (events []auditv1.Event) {
	for line := range bytes.Lines(harness.Must(os.ReadFile(filepath.Join(k.Home, "audit.log")))(t)) {
		var event auditv1.Event
		err := json.Unmarshal(line, &event) // The last line may be incomplete.
		account := path.Base(strings.ReplaceAll(event.User.Username, ":", "/"))
		if err == nil && strings.HasPrefix(account, prefix) {
			events = append(events, event)
		}
	}
	return events
}

// AssertNothingRefused fails if RBAC has refused any request of a Helm release's accounts, even one whose failure
// nobody would notice.
func (k *Kube) AssertNothingRefused(t testing.TB, release string) {
	requests, refused := k.requests(t, release+"-"), map[string]string{}
	assert.NotEmpty(t, requests)
	for _, r := range requests {
		if r.Annotations["authorization.k8s.io/decision"] == "forbid" && r.ObjectRef != nil {
			right := fmt.Sprint(r.User.Username, " ", r.Verb, " ", r.ObjectRef.Resource, "/", r.ObjectRef.Subresource)
			refused[right] = r.RequestURI
		}
	}
	assert.Empty(t, refused)
}
