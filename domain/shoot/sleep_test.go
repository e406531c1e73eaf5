package shoot

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyUsersKeepAShootAwake(t *testing.T) {
	const robot = "system:serviceaccount:default:robot"
	for request, want := range map[APIRequest]bool{
		{User: "gardener.cloud:admin:system:serviceaccount:garden-dev:ci", Path: "/version"}: true,
		{User: "ada@example.com", Path: "/api/v1/namespaces/readyz"}:                         true,
		{User: robot, Path: "/apis/metrics.k8s.io"}:                                          true,

		{User: robot, Path: "/api", FromPod: true}:                 false,
		{User: "ada@example.com", Path: "/readyz/etcd"}:            false,
		{User: "ada@example.com", Path: "/metrics"}:                false,
		{User: "system:serviceaccount:kube-system:job-controller"}: false,
		{User: "system:kube-controller-manager"}:                   false,
		{User: "system:node:a"}:                                    false,
		{User: "system:anonymous"}:                                 false,
		{User: "gardener.cloud:system:gardener"}:                   false,
		{User: "espalier"}:                                         false,
	} {
		assert.Equal(t, want, request.IsUse(), request)
	}
}
