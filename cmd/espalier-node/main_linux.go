// Command espalier-node holds the programs of a node: the kubelet, containerd, kube-proxy, CoreDNS and the tunnel's
// agent. `espalier up` starts it. It runs the program that it is called by the name of.
package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/espalier-project/espalier/adapters/machines/node"
	"github.com/espalier-project/espalier/cmd/espalier-node/internal/upstream"
)

func main() {
	programs := upstream.Programs()
	maps.Copy(programs, node.Programs())
	run, known := programs[filepath.Base(os.Args[0])]
	if !known {
		fmt.Fprintln(os.Stderr, "espalier-node is not run by hand. Keep it beside espalier, and give a Shoot workers.")
		os.Exit(2)
	}
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
