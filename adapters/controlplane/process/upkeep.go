package process

import (
	"bytes"
	"context"
	"maps"
	"time"

	"github.com/espalier-project/espalier/domain/shoot"
)

// Upkeep looks at the wall clock each time, so it also catches up after the machine has slept.
const (
	upkeepInterval = 15 * time.Second
	etcdPatience   = 5 * time.Minute
)

// keepUp renews certificates and tends etcd for as long as the control plane
// runs, whatever its Shoot's operations do.
func (p *plane) keepUp(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(upkeepInterval):
		}
		p.renewOrLog()
		p.tendEtcd(ctx)
	}
}

// renewOrLog restarts the children if it has issued a certificate.
func (p *plane) renewOrLog() {
	files, err := p.store.renew(p.settings, time.Now())
	if err != nil {
		p.log.Error("Could not renew certificates", "error", err)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !maps.EqualFunc(files, p.files, bytes.Equal) {
		p.log.Info("Restarting the control plane with renewed certificates")
		close(p.renewed)
		p.files, p.renewed = files, make(chan struct{})
	}
}

func (p *plane) tendEtcd(ctx context.Context) {
	if ready, _ := p.observe(); !ready[shoot.Etcd].Ready {
		return
	}
	patience, cancel := context.WithTimeout(ctx, etcdPatience)
	defer cancel()
	files, _ := p.currentFiles()
	switch freed, err := p.settings.TendEtcd(patience, files); {
	case err != nil && ctx.Err() == nil:
		p.log.Error("Could not tend etcd", "error", err)
	case freed > 0:
		p.log.Info("Defragmented etcd", "freedBytes", freed)
	}
}
