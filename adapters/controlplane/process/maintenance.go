package process

import (
	"context"
	"errors"
	"time"

	"github.com/espalier-project/espalier/adapters/internal/etcd"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Each inspection reads the wall clock, so a certificate is also renewed after the machine has been suspended.
const (
	inspectInterval         = 2 * time.Second
	etcdMaintenanceInterval = 15 * time.Second
)

var errRenewed = errors.New("it is restarting with renewed certificates")

// maintain checks the files, renews certificates and maintains etcd for as long as the control plane runs,
// independently of its Shoot's operations.
func (p *plane) maintain(ctx context.Context, dataStore shoot.Component) {
	inspection := time.NewTicker(inspectInterval)
	defer inspection.Stop()
	etcdMaintenance := time.NewTicker(etcdMaintenanceInterval)
	defer etcdMaintenance.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-inspection.C:
			p.inspect()
		case <-etcdMaintenance.C:
			// A defragmentation replaces the database's file, so first check that nobody else has replaced it.
			p.inspect()
			if ready, _ := p.observe(); ready[dataStore].Ready {
				p.maintainEtcd(ctx)
			}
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
	if problem == nil {
		p.restartOutdated()
	}
}

func (p *plane) restartOutdated() {
	files := p.store.current().files
	p.interrupt(errRenewed, func(running process) bool { return running.isOutdated(files) })
}

func (p *plane) maintainEtcd(ctx context.Context) {
	limited, cancel := context.WithTimeout(ctx, etcd.MaintenanceTimeout)
	defer cancel()
	var freed int64
	member, err := p.config.EtcdMember(p.store.current().files)
	if err == nil {
		freed, err = member.Maintain(limited)
	}
	if ctx.Err() == nil {
		p.recordEtcdMaintenance(err)
	}
	if freed > 0 {
		p.log.Info("Defragmented etcd", "freedBytes", freed)
		p.store.withEtcd((*etcdData).recordOpenFiles) // The defragmentation has replaced the database's file.
	}
}

// recordEtcdMaintenance keeps the result for the Shoot's next health check.
func (p *plane) recordEtcdMaintenance(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil && err.Error() != p.etcdFailure {
		p.log.Error("Could not maintain etcd", "error", err)
	}
	p.etcdFailure = textOf(err)
}

func (p *plane) currentEtcdFailure() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.etcdFailure
}
