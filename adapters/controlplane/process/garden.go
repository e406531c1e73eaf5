package process

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/certificates"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/components"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/desired"
	"github.com/espalier-project/espalier/adapters/internal/auditlog"
	"github.com/espalier-project/espalier/adapters/internal/childlog"
	"github.com/espalier-project/espalier/adapters/internal/planelogs"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Garden is the control plane behind a garden. Unlike a Shoot's, it is started
// one component at a time by a caller who waits.
type Garden struct{ plane *plane }

// The ports of the process that runs the garden. Its record has them, so that they stay the same.
const (
	webhookPort components.PortName = "espalier/webhooks"
	metricsPort components.PortName = "espalier/metrics"
)

// Garden prepares the directory's own control plane, and writes the admin's
// kubeconfig. Port 0 keeps the API server's last port, or picks a free one.
func (d *Directory) Garden(port int, log *slog.Logger) (*Garden, error) {
	s, err := d.openGarden()
	if err != nil {
		return nil, err
	}
	var ports map[shoot.Component]int
	if s != nil {
		ports = s.current().record.Ports
	}
	ports, err = d.withPorts(desired.Spec{}, withAPIPort(ports, port), true, webhookPort, metricsPort)
	if err != nil {
		return nil, err
	}
	if err := awaitFree(ports[shoot.APIServer]); err != nil {
		return nil, fmt.Errorf("port %d is not available (%w); stop what uses it, or choose another with --port",
			ports[shoot.APIServer], err)
	}
	setSpec := func(r *record) {
		r.KubernetesVersion, r.Ports, r.options = controlplane.KubernetesVersion, ports, d.options
	}
	if s == nil {
		var first record
		setSpec(&first)
		s, err = createStore(d.join(gardenDir), first)
		if err != nil {
			return nil, err
		}
	}
	if err := s.edit(setSpec); err != nil {
		return nil, err
	}
	p := newPlane(d, s, log, func() {})
	p.audit = auditlog.Redacted(childlog.RotatedAudit(d.join(logsDir, planelogs.FileOf(planelogs.Audit)), privateFile))
	return &Garden{p}, nil
}

// openGarden returns nil if the directory has never had a garden.
func (d *Directory) openGarden() (*store, error) {
	path := d.join(gardenDir)
	if absent(path) {
		return nil, d.checkNoGardenRan()
	}
	r, err := readRecord(path)
	if err != nil {
		return nil, err
	}
	s := newStore(path, r)
	return s, s.inspect()
}

// checkNoGardenRan looks for what a garden leaves outside of its own folder.
func (d *Directory) checkNoGardenRan() error {
	remains, err := d.shootDirs()
	if !absent(d.join(kubeconfigFile)) {
		remains = append(remains, d.join(kubeconfigFile))
	}
	if err != nil || len(remains) == 0 {
		return err
	}
	return fmt.Errorf("%s is missing, though %s shows that there has been a garden; "+
		"restore it from a backup, or start a new garden in another directory with --dir", d.join(gardenDir), remains[0])
}

// withAPIPort gives the API server the port, and takes it from any other component. Port 0 changes nothing.
func withAPIPort(ports map[shoot.Component]int, port int) map[shoot.Component]int {
	if port == 0 {
		return ports
	}
	chosen := map[shoot.Component]int{}
	for component, old := range ports {
		if old != port {
			chosen[component] = old
		}
	}
	chosen[shoot.APIServer] = port
	return chosen
}

// Start returns once the component is ready, or has exited without ever being
// so. After that it is kept running until Stop. An unknown component is an error.
func (g *Garden) Start(ctx context.Context, component shoot.Component) error {
	row, err := g.plane.config.Lookup(component)
	if err != nil {
		return err
	}
	g.plane.start(row)
	var health shoot.Readiness
	settled := g.plane.await(ctx, func(all readiness) bool {
		health = all[component]
		return health != shoot.Readiness{} && !strings.HasPrefix(health.Problem, stalled)
	})
	log := g.plane.childOf(component).logPath()
	switch {
	case !settled:
		return fmt.Errorf("%s did not become ready (%w): %s; see %s", component, context.Cause(ctx), health.Problem, log)
	case !health.Ready:
		return fmt.Errorf("%s did not start: %s; see %s", component, health.Problem, log)
	}
	return nil
}

// Follow reports each component that stops being ready, and when it is so again, until the context ends.
func (g *Garden) Follow(ctx context.Context, changed func(shoot.Component, shoot.Readiness)) {
	known, _ := g.plane.observe()
	g.plane.await(ctx, func(all readiness) bool {
		for _, component := range shoot.Components() {
			health := all[component]
			if health != known[component] && health != (shoot.Readiness{}) {
				changed(component, health)
			}
		}
		known = all
		return false
	})
}

// FollowDamage reports, until the context ends, which of the garden's files is missing or
// damaged and how to cure that. It reports "" once they are intact again.
func (g *Garden) FollowDamage(ctx context.Context, changed func(damage string)) {
	var known string
	g.plane.await(ctx, func(readiness) bool {
		if damage := g.plane.currentDamage(); damage != known {
			known = damage
			changed(damage)
		}
		return false
	})
}

// StopServing is Host.StopServing for the garden.
func (g *Garden) StopServing() { g.plane.stopServing() }

// Stop stops every component.
func (g *Garden) Stop() {
	g.plane.stop()
	_ = g.plane.audit.Close() // Nothing is buffered.
}

// AuditLog takes whole lines.
func (g *Garden) AuditLog() io.Writer { return g.plane.audit }

// Address returns that of kube-apiserver.
func (g *Garden) Address() string { return address(g.plane.config.Ports[shoot.APIServer]) }

// WebhookAddress returns a free loopback address, which is that of the last start unless something has taken it.
func (g *Garden) WebhookAddress() string { return address(g.plane.config.Ports[webhookPort]) }

// MetricsAddress returns another such address.
func (g *Garden) MetricsAddress() string { return address(g.plane.config.Ports[metricsPort]) }

// APIService is the Service in kube-system that the certificate in APIFiles names.
const APIService = components.GardenAPIService

// APIFiles are the paths of what the garden's own API server needs, and the address of its etcd.
type APIFiles struct {
	// CA has signed Cert.
	CA, Cert, Key                      string
	EtcdURL, EtcdCA, EtcdCert, EtcdKey string
	ClientCA, FrontProxyCA             string
	// Kubeconfig has Espalier's own identity, not the admin's.
	EncryptionConfig, Kubeconfig string
}

// APIFiles returns the paths. The files exist before any component starts.
func (g *Garden) APIFiles() APIFiles {
	file := func(name string) string { return g.plane.store.join(components.FilesDir, name) }
	return APIFiles{
		CA:               file(certificates.ClusterCA.Cert()),
		Cert:             file(components.GardenAPIServer.Cert()),
		Key:              file(components.GardenAPIServer.Key()),
		EtcdURL:          g.plane.config.URL(shoot.Etcd),
		EtcdCA:           file(certificates.EtcdCA.Cert()),
		EtcdCert:         file(components.EtcdClient.Cert()),
		EtcdKey:          file(components.EtcdClient.Key()),
		ClientCA:         file(certificates.ClientCA.Cert()),
		FrontProxyCA:     file(certificates.FrontProxyCA.Cert()),
		EncryptionConfig: file(certificates.EncryptionConfig),
		Kubeconfig:       file(components.EspalierKubeconfig),
	}
}

// Kubeconfig returns the path of the admin's kubeconfig.
func (g *Garden) Kubeconfig() string { return g.plane.dir.join(kubeconfigFile) }
