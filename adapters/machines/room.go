package machines

import (
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/domain/machine"
)

// room returns how many more machines may start.
func (h *Host) room() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.roomLocked()
}

func (h *Host) roomLocked() int {
	room := h.options.Limit
	for _, c := range h.clusters {
		if !c.hasExited() {
			room -= len(c.booted)
		}
	}
	return room
}

func (h *Host) reserve(c *cluster, name machine.Name) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.roomLocked() > 0 {
		c.booted[name] = true
	}
	return c.booted[name]
}

func (h *Host) release(c *cluster, name machine.Name) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(c.booted, name)
}

// recount gives back the room of machines that have failed to boot.
func (h *Host) recount(c *cluster, state protocol.State) {
	h.mu.Lock()
	defer h.mu.Unlock()
	clear(c.booted)
	for name := range state.Processes {
		c.booted[name] = true
	}
}
