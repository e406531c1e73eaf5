package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/wake"
	"github.com/espalier-project/espalier/adapters/internal/pki"
	"github.com/espalier-project/espalier/domain/shoot"
)

// These environment variables are set for a Shoot's kube-apiserver.
const (
	// LastUseEnv names a file. The server sets its time at its start, and for each request that counts as use.
	LastUseEnv = "ESPALIER_LAST_USE"
	// SocketEnv is set when the server is woken. It has the number of a file descriptor that listens on its port.
	SocketEnv = "ESPALIER_SOCKET"
)

const lastUseFile = "last-use"

// NoteUse sets the time of the file that LastUseEnv names.
func NoteUse(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, privateFile)
	if err != nil {
		return err
	}
	now := time.Now() // The file system's own clock is coarser.
	return errors.Join(file.Close(), os.Chtimes(path, now, now))
}

// LastUse implements ports.Sleepers.
func (h *Host) LastUse(_ context.Context, id shoot.ControlPlaneID) (time.Time, error) {
	if !h.has(id) {
		return time.Time{}, nil
	}
	info, err := os.Stat(filepath.Join(h.pathOf(id.Name), lastUseFile))
	if err != nil {
		return time.Time{}, nil //nolint:nilerr // A folder that cannot be read is reported as damage.
	}
	return info.ModTime(), nil
}

// AwaitRequests implements ports.Sleepers.
func (h *Host) AwaitRequests(_ context.Context, id shoot.ControlPlaneID, awaits bool) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.find(id)
	if p == nil {
		return nil
	}
	s := p.store
	switch r := s.current().record; {
	case !awaits || p.removing:
		s.stopListening()
	case r.Hibernated && s.listener.Load() == nil:
		onUse := func() error {
			defer h.subscribers.Notify(id.Shoot)
			return NoteUse(s.join(lastUseFile))
		}
		s.listener.Store(wake.Listen(address(r.Ports[shoot.APIServer]), s.sleepingCluster, onUse))
	}
	if listener := s.listener.Load(); listener != nil && p.plane.idle() { // Its own API server has left the port.
		return listener.Bind()
	}
	return nil
}

func (s *store) stopListening() {
	if listener := s.listener.Swap(nil); listener != nil {
		listener.Close()
	}
}

func (s *store) sleepingCluster() wake.Cluster {
	// Nothing else renews the certificates of a hibernated control plane.
	if time.Until(components.Expiry(s.current().files).Server) < time.Hour {
		_ = s.inspect() // Polling reports any damage.
	}
	found := s.current()
	files, plane := found.files, found.record.plane(s.path)
	const serving = components.APIServerServing
	return wake.Cluster{
		Serving:        pki.Pair{Cert: files[serving.Cert()], Key: files[serving.Key()]},
		ClusterCA:      files[certificates.ClusterCA.Cert()],
		ClientCA:       files[certificates.ClientCA.Cert()],
		Signer:         files.Signer(certificates.ClientCA),
		TokenKeys:      files[certificates.ServiceAccountKey],
		Issuers:        plane.Issuers(),
		Authentication: plane.Settings.Authentication,
		Networks:       plane.Operator.Networks,
	}
}

// inheritSocket gives an API server the port on which requests have been awaited, if there is one. Call release once
// the command has started, so that the port closes when the server ends.
func (s *store) inheritSocket(command *exec.Cmd) (release func()) {
	var socket *os.File
	if listener := s.listener.Swap(nil); listener != nil {
		socket = listener.HandOver()
	}
	if socket == nil {
		return func() {}
	}
	const firstExtraFile = 3
	command.Env = append(command.Env, fmt.Sprint(SocketEnv, "=", firstExtraFile+len(command.ExtraFiles)))
	command.ExtraFiles = append(slices.Clip(command.ExtraFiles), socket)
	return func() { _ = socket.Close() }
}
