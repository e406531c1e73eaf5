//go:build !linux

// Command espalier-node holds the programs of a node, which needs Linux.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "espalier-node: nodes need Linux")
	os.Exit(2)
}
