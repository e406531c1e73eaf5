package apiserver

import (
	"testing"
)

func TestAWorkloadIdentityKeepsItsType(t *testing.T) {
	const identity = `
apiVersion: security.gardener.cloud/v1alpha1
kind: WorkloadIdentity
metadata: {name: typed, namespace: garden-dev}
spec: {audiences: [a], targetSystem: {type: local}}`

	newGarden(t, identity).testPatch(identity, []testCase{
		{"another audience", `spec: {audiences: [b]}`, accepted},
		{"another type", `spec: {targetSystem: {type: aws}}`, refused("spec.targetSystem.type")},
	})
}
