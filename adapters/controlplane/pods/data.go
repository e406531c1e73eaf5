package pods

import (
	"context"
	"fmt"

	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/adapters/internal/planedata"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Data is for package backups.
func (hs *Hosts) Data(id shoot.ControlPlaneID) planedata.Plane { return shootData{hosts: hs, id: id} }

type shootData struct {
	hosts *Hosts
	id    shoot.ControlPlaneID
}

func (d shootData) read(ctx context.Context) (*host, *state, error) {
	h, err := d.hosts.of(d.id)
	if err != nil {
		return nil, nil, err
	}
	s, err := read(ctx, h.cached, string(d.id.Name))
	if err == nil && !s.belongsTo(d.id) {
		err = planedata.ErrNoKeys
	}
	return h, s, err
}

func (d shootData) WithEtcd(ctx context.Context, use func(context.Context, etcd.Member) error) error {
	h, s, err := d.read(ctx)
	if err != nil {
		return err
	}
	all, err := h.observeMembers(ctx, s, components.DataStore())
	if err != nil {
		return err
	}
	if len(all.serving()) == 0 {
		return backup.ErrEtcdNotReady
	}
	return h.withMember(ctx, s, all.workloads[all.serving()[0]], use)
}

func (d shootData) Describe(ctx context.Context) (planedata.Description, error) {
	_, s, err := d.read(ctx)
	if err != nil {
		return planedata.Description{}, err
	}
	files := certificates.Files(s.secret.Data)
	if err := files.CheckRoots(); err != nil {
		return planedata.Description{}, fmt.Errorf("%w: %w", planedata.ErrNoKeys, err)
	}
	if s.record.Replacing {
		err = planedata.ErrHalfRestored
	}
	return s.record.Describe(files, s.servedAs()), err
}

func (d shootData) CheckReplace(ctx context.Context) error {
	h, err := d.hosts.of(d.id)
	if err != nil {
		return err
	}
	return h.checkReplace(ctx, d.id)
}

func (d shootData) Replace(ctx context.Context, spec shoot.ControlPlaneSpec, r planedata.Replacement) error {
	h, err := d.hosts.of(d.id)
	if err != nil {
		return err
	}
	return h.replace(ctx, spec, r, h.sendThroughTunnel)
}
