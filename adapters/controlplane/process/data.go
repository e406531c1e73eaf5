package process

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/durable"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
)

// WithEtcd implements planedata.Source.
func (p *plane) WithEtcd(ctx context.Context, use func(context.Context, etcd.Member) error) error {
	if ready, _ := p.observe(); !ready[shoot.Etcd].Ready {
		return backup.ErrEtcdNotReady
	}
	member, err := p.config.EtcdMember(p.store.current().files)
	if err != nil {
		return err
	}
	return use(ctx, member)
}

// Describe implements planedata.Source. It answers from memory, so also for keys that have been lost since.
func (p *plane) Describe(context.Context) (planedata.Description, error) {
	found := p.store.current()
	if err := found.files.CheckRoots(); err != nil {
		return planedata.Description{}, fmt.Errorf("%w: %w", planedata.ErrNoKeys, err)
	}
	d := found.record.Describe(found.files, found.record.ServedAs)
	d.Ports = found.record.Ports
	return d, nil
}

// Data is for package backups.
func (g *Garden) Data() planedata.Source { return g.plane }

// HasGarden reports whether a garden has ever run in the directory.
func (d *Directory) HasGarden() bool {
	return !absent(d.join(gardenDir)) || d.checkNoGardenRan() != nil
}

// RestoreGarden is for package backups. It gives a directory without a garden the one of a backup, in one step.
func (d *Directory) RestoreGarden(r planedata.Replacement) error {
	spec := desired.Spec{KubernetesVersion: controlplane.KubernetesVersion}
	draft, err := draftRestored(d.join(gardenDir), record{Spec: spec, Ports: r.Ports, ServedAs: r.ServedAs}, r)
	if err != nil {
		return err
	}
	return os.Rename(draft, d.join(gardenDir))
}

func draftRestored(path string, stored record, r planedata.Replacement) (draft string, err error) {
	roots, err := desired.RestoredRoots(filepath.Base(path), r.Description)
	if err != nil {
		return "", err
	}
	if draft, err = draftStore(path, stored, roots); err != nil {
		return "", err
	}
	data := etcdData{dir: filepath.Join(draft, components.DataDir)}
	return draft, data.adopt(r.Database)
}

// Data is for package backups.
func (h *Host) Data(id shoot.ControlPlaneID) planedata.Plane { return shootData{host: h, id: id} }

type shootData struct {
	host *Host
	id   shoot.ControlPlaneID
}

func (d shootData) plane() (*plane, error) {
	d.host.mu.Lock()
	defer d.host.mu.Unlock()
	if p := d.host.find(d.id); p != nil {
		return p.plane, nil
	}
	return nil, planedata.ErrNoKeys
}

func (d shootData) WithEtcd(ctx context.Context, use func(context.Context, etcd.Member) error) error {
	p, err := d.plane()
	if err != nil {
		return err
	}
	return p.WithEtcd(ctx, use)
}

func (d shootData) Describe(ctx context.Context) (planedata.Description, error) {
	p, err := d.plane()
	if err != nil {
		return planedata.Description{}, err
	}
	return p.Describe(ctx)
}

// Replace makes the new folder beside the old one, and then exchanges the two.
func (d shootData) Replace(_ context.Context, spec shoot.ControlPlaneSpec, r planedata.Replacement) error {
	h, name := d.host, d.id.Name
	if err := desired.CheckName(name); err != nil {
		return err
	}
	wanted, err := desired.Restored(spec, r.Description)
	if err != nil {
		return err
	}
	defer h.notifyStopped(d.id.Shoot)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.startPolling()
	ports, err := h.dir.withPorts(wanted, h.inheritedPorts(d.id, r.Ports), false)
	if err != nil {
		return err
	}
	stored := record{Spec: wanted, Ports: ports, ServedAs: r.ServedAs}
	draft, err := draftRestored(h.pathOf(name), stored, r)
	if err != nil {
		return err
	}
	if err := h.vacate(d.id); err != nil {
		return err
	}
	if err := os.Rename(draft, h.pathOf(name)); err != nil {
		return errors.Join(err, settleReplaced(h.pathOf(name)))
	}
	if err := settleReplaced(h.pathOf(name)); err != nil {
		h.log.Warn("Could not remove the data that a restore has replaced", "error", err)
	}
	return h.launch(newStore(h.pathOf(name), stored), wanted, nil)
}

// inheritedPorts keeps users' kubeconfigs working: it returns the ports that the control plane has, or else those of
// the backup's that are free.
func (h *Host) inheritedPorts(id shoot.ControlPlaneID, backedUp portsByName) portsByName {
	if p := h.find(id); p != nil {
		return p.store.current().record.Ports
	}
	if r, err := readRecord(h.pathOf(id.Name)); err == nil && r.Owner.UID == id.UID {
		return r.Ports
	}
	ports := maps.Clone(backedUp)
	maps.DeleteFunc(ports, func(_ components.PortName, port int) bool { return !h.dir.takePort(port) })
	return ports
}

// vacate stops a control plane and frees its folder's name. It gives the data up only if they are intact and etcd is
// running alone, as it does for the save before a restore. Any other folder moves to orphansDir, for the operator.
func (h *Host) vacate(id shoot.ControlPlaneID) error {
	path := h.pathOf(id.Name)
	if p := h.find(id); p != nil && !p.removing {
		found := p.store.current()
		ready, _ := p.plane.observe()
		if found.problem == nil && found.record.KeepEtcd && ready[shoot.Etcd].Ready {
			p.plane.stop()
			h.forget(id.Name)
			return cmp.Or(os.RemoveAll(path+replacedSuffix), os.Rename(path, path+replacedSuffix))
		}
	}
	earlier, _ := readRecord(path) // Without a record, it has no owner.
	return h.retireEarlier(id.Name, earlier)
}

// settleReplaced deletes the old directory of a restore if the new one is in its place. Otherwise it puts the old one
// back, because that has the only copy of the cluster's own keys.
func settleReplaced(path string) error {
	old := path + replacedSuffix
	switch {
	case absent(old):
		return nil
	case absent(path):
		return os.Rename(old, path)
	}
	if err := durable.SyncDirs(filepath.Dir(path)); err != nil {
		return err
	}
	return os.RemoveAll(old)
}
