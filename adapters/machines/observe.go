package machines

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Observe implements ports.Machines.
func (h *Host) Observe(ctx context.Context, id machine.ClusterID) (machine.Host, error) {
	observed := machine.Host{Minors: minors(), Limit: h.options.Limit, Reach: h.options.Limits.Networks()}
	var err error
	observed.Disks, err = h.disks(id)
	if err != nil {
		return observed, err
	}
	c := h.running(id)
	if c == nil {
		if _, lacks := findRequirements(); lacks != nil {
			observed.Lacks = lacks.Error()
		}
		observed.Lacks = cmp.Or(h.options.Limits.NoNodes(shoot.TechnicalID(id.Worker.Namespace)), observed.Lacks)
		observed.Room = h.room()
		return observed, nil
	}
	state, err := c.state(ctx)
	if err != nil {
		return observed, err
	}
	h.recount(c, state)
	observed.Room = h.room()
	observed.Processes = state.Processes
	observed.Problem = cmp.Or(state.Problem, h.images.problem())
	observed.Balancers = c.balancers.current()
	observed.Network = c.network
	return observed, h.followNameServers(ctx, c)
}

// minors are the same as the control plane's, because both commands embed one release.
func minors() (all []string) {
	for _, version := range slices.Backward(controlplane.KubernetesVersions()) {
		all = append(all, version[:strings.LastIndexByte(version, '.')])
	}
	return all
}

func (h *Host) disks(id machine.ClusterID) (names []machine.Name, err error) {
	if id.Shoot == "" {
		return nil, nil
	}
	dir, err := h.dirOf(id)
	if err != nil {
		return nil, err
	}
	disks, err := os.ReadDir(filepath.Join(dir, dataDir, protocol.DisksDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, disk := range disks {
		names = append(names, machine.Name(disk.Name()))
	}
	return names, err
}
