// Package node is Espalier's own part of espalier-node: the supervisor of a cluster's machines, and each machine's
// first process. They start upstream's programs by running the same binary under other names.
package node

import (
	"github.com/espalier-project/espalier/adapters/machines/internal/boot"
	"github.com/espalier-project/espalier/adapters/machines/internal/protocol"
	"github.com/espalier-project/espalier/adapters/machines/internal/supervisor"
)

// Programs returns each of the two by the name that it runs under. A program takes the arguments after that name.
func Programs() map[string]func(args []string) error {
	return map[string]func([]string) error{protocol.Supervisor: supervisor.Main, protocol.Machine: boot.Main}
}
