package apiserver

import "testing"

const aDeployment = `{kind: ControllerDeployment, metadata: {name: chart}, helm: {rawChart: AAAA}}`

func TestAControllerDeploymentIsValidated(t *testing.T) {
	chartOf := func(size int) string { return toJSON(t, document{"helm": document{"rawChart": make([]byte, size)}}) }
	oci := func(fields string) string { return `helm: {rawChart: null, ociRepository: {` + fields + `}}` }

	newGarden(t).testCreate(aDeployment, []testCase{
		{"no chart", `helm: null`, refused("helm")},
		{"two charts", `helm: {ociRepository: {ref: a}}`, refused("helm")},
		{"a chart of 1 MiB", chartOf(1 << 20), accepted},
		{"a larger chart", chartOf(1<<20 + 1), refusedWith("helm.rawChart: Too long: may not be more than 1048576 bytes")},
		{"a repository with a tag", oci(`repository: a, tag: b`), accepted},
		{"a repository alone", oci(`repository: a`), refused("helm.ociRepository.tag")},
		{"a ref with a tag", oci(`ref: a, tag: b`), refused("helm.ociRepository.ref")},
		{"a short digest", oci(`repository: a, digest: "sha256:0"`), refused("helm.ociRepository.digest")},
		{"a Pod as a resource", `resources: [{name: a, resourceRef: {apiVersion: v1, kind: Pod, name: a}}]`,
			refused("resources[0].resourceRef.kind")},
	})
}
