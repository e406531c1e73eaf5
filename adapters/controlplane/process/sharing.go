package process

import (
	"maps"
	"slices"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/domain/shoot"
)

// route is the way to a control plane's API server.
type route struct {
	port  int
	runs  bool
	store *store
}

// Route returns the loopback address of a Shoot's API server, or "" unless that is meant to run or wakes on request.
func (h *Host) Route(id shoot.TechnicalID) string {
	found, known := h.routes.Load(id)
	if !known {
		return ""
	}
	to := found.(route)
	if listener := to.store.listener.Load(); to.runs || listener != nil && listener.HasPort() {
		return address(to.port)
	}
	return ""
}

// SharedAddress returns the URL and the TLS server name with which users on other machines reach a control plane.
// Both are empty if the garden is not shared, or the control plane is not this host's.
func (h *Host) SharedAddress(id shoot.ControlPlaneID) (url, serverName string) {
	shared := h.dir.options.Address
	if shared.Host == "" || !h.has(id) {
		return "", ""
	}
	return shared.URL(), shared.ServerName(id.Name)
}

// LogDir returns the folder with a control plane's logs, or "" if the control plane is not this host's.
func (h *Host) LogDir(id shoot.ControlPlaneID) string {
	if desired.CheckName(id.Name) != nil || !h.has(id) {
		return ""
	}
	return h.dir.join(shootsDir, string(id.Name), logsDir)
}

func (h *Host) has(id shoot.ControlPlaneID) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.find(id) != nil
}

// projectIsFull needs the lock. It says why the Shoot's Project may start no further control plane, or returns "".
func (h *Host) projectIsFull(id shoot.ControlPlaneID, spare int64) string {
	return h.dir.options.Limits.NoRoom(id.Name, slices.Collect(maps.Keys(h.awake)), spare)
}
