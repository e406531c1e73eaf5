//go:build pins

package servers

// k8s.io/kubernetes names its sibling modules at v0.0.0, which does not exist.
// Our go.mod overrides each with a real version. These imports keep
// `go mod tidy` from dropping the ones that nothing else imports, which would
// break `go list -m all` here and in every module that depends on ours.
import (
	_ "k8s.io/code-generator/pkg/util"
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
)
