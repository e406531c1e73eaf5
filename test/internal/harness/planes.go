package harness

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
)

// The API refuses the settings that are known not to start. So the tests' hosts give kube-apiserver UnknownFlag
// whenever the harmless FatalPlugin is switched on.
const (
	FatalPlugin = "LimitPodHardAntiAffinityTopology"
	UnknownFlag = "--no-such-flag"
)

// ProcessesOf returns the children that run a Shoot's control plane.
func (g *Garden) ProcessesOf(t testing.TB, s *gardenv1beta1.Shoot) []Child {
	ports := g.Ports(t, "shoots", s.Status.TechnicalID)
	return slices.DeleteFunc(g.Children(t), func(c Child) bool {
		for _, port := range ports {
			inURL, inFlag := fmt.Sprint(":", port, " "), fmt.Sprint("port=", port, " ")
			if strings.Contains(c.Args, inURL) || strings.Contains(c.Args, inFlag) {
				return false
			}
		}
		return true
	})
}

// Ports returns the ports of a control plane, by component. The arguments are its path within the garden's directory.
func (g *Garden) Ports(t testing.TB, plane ...string) map[string]int {
	var record struct{ Ports map[string]int }
	path := filepath.Join(g.Dir, filepath.Join(plane...), "controlplane.json")
	require.NoError(t, json.Unmarshal(Must(os.ReadFile(path))(t), &record))
	return record.Ports
}

// NewHost returns a host for one control plane, which runs as child processes until the test ends.
func NewHost(t *testing.T, path string) *process.Host {
	dir, err := process.Open(t.Context(), path, "/usr/bin/env", RareGC, Binary(t), "child")
	require.NoError(t, err)
	host := process.NewHost(dir, 1, slog.New(slog.DiscardHandler))
	host.Restore()
	t.Cleanup(func() { host.Stop(); assert.NoError(t, dir.Close()) })
	return host
}
