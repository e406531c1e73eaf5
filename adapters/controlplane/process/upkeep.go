package process

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Upkeep looks at the wall clock each time, so it also catches up after the machine has slept.
const (
	inspectInterval = 2 * time.Second
	tendInterval    = 15 * time.Second
	etcdPatience    = 5 * time.Minute
)

var errRenewed = errors.New("it is restarting with renewed certificates")

// keepUp watches over the files, renews certificates and tends etcd for as long
// as the control plane runs, whatever its Shoot's operations do.
func (p *plane) keepUp(ctx context.Context) {
	inspect, tend := time.NewTicker(inspectInterval), time.NewTicker(tendInterval)
	defer inspect.Stop()
	defer tend.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-inspect.C:
			p.inspect()
		case <-tend.C:
			p.inspect() // Tending takes the files that it leaves for etcd's own.
			p.tendEtcd(ctx)
		}
	}
}

// inspect leaves the components running if only keys are lost: they have their own copies, and
// users can still fetch their data. If etcd's files are lost, it stops them until those are back.
func (p *plane) inspect() {
	problem := p.store.inspect()
	p.reportDamage(problem)
	if err := p.store.checkRunningEtcd(); err != nil {
		if p.interrupt(err, func(process) bool { return true }) {
			p.log.Error("Stopping the control plane's components", "cause", err)
		}
		return
	}
	if problem != nil {
		return
	}
	files := p.store.current().files
	p.interrupt(errRenewed, func(running process) bool { return !maps.EqualFunc(running.files, files, bytes.Equal) })
}

func (p *plane) tendEtcd(ctx context.Context) {
	if ready, _ := p.observe(); !ready[shoot.Etcd].Ready {
		return
	}
	patience, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	freed, err := p.settings.TendEtcd(patience, p.store.current().files)
	if err != nil && ctx.Err() == nil {
		p.log.Error("Could not tend etcd", "error", err)
	}
	if freed > 0 {
		p.log.Info("Defragmented etcd", "freedBytes", freed)
		p.store.withEtcd((*etcdData).noteOpen) // That has replaced the database's file.
	}
}
