package process_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/domain/shoot"
)

// The host is a ports.ControlPlanes. Its children are the espalier binary's servers.
func ExampleNewHost() {
	path, err := os.MkdirTemp("", "planes")
	if err != nil {
		log.Fatal(err)
	}
	dir, err := process.Open(context.Background(), path, "espalier", "child")
	if err != nil {
		log.Fatal(err)
	}
	host := process.NewHost(dir, 5, slog.Default())
	host.Restore()

	plane, err := host.Observe(context.Background(), shoot.ControlPlaneID{Name: "shoot--dev--demo", UID: "1"})
	host.Stop()
	fmt.Println(plane.Exists, errors.Join(err, dir.Close(), os.RemoveAll(path)))
	// Output: false <nil>
}
