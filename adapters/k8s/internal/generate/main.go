// Command generate derives the garden's OpenAPI definitions and the Seed's CRDs
// from Gardener's API module, without the descriptions that its authors wrote,
// and the table of feature gates from Kubernetes.
package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
)

//go:generate go run .

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	if err := writeOpenAPI("../../apiserver/internal/openapi/zz_generated.go"); err != nil {
		return err
	}
	if err := writeGates("../../../controlplane/zz_generated.gates.go"); err != nil {
		return err
	}
	return writeCRDs("../../install/manifests/zz_generated.crds.yaml")
}

// goCommand returns what the go command prints.
func goCommand(args ...string) ([]byte, error) {
	command := exec.Command("go", args...)
	command.Stderr = os.Stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return out, nil
}
