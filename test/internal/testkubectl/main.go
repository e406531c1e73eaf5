// Command testkubectl is kubectl, built from its Go module, so that the tests need nothing but Go.
package main

import (
	"k8s.io/component-base/cli"
	"k8s.io/component-base/version"
	kubectl "k8s.io/kubectl/pkg/cmd"
	kubectlutil "k8s.io/kubectl/pkg/cmd/util"
)

func main() {
	// kubectl cannot parse the version that it has without linker flags.
	kubectlutil.CheckErr(version.SetDynamicVersion("v0.0.0"))
	kubectlutil.CheckErr(cli.RunNoErrOutput(kubectl.NewDefaultKubectlCommand()))
}
