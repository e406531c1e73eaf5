package process

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/espalier-project/espalier/adapters/controlplane"
	"github.com/espalier-project/espalier/adapters/controlplane/internal/blueprint"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Garden is the control plane behind a garden. Unlike a Shoot's, it is started
// one component at a time by a caller who waits.
type Garden struct{ plane *plane }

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
	if ports, err = d.withPorts(withAPIPort(ports, port)); err != nil {
		return nil, err
	}
	if err := awaitFree(ports[shoot.APIServer]); err != nil {
		return nil, fmt.Errorf("port %d is not available (%w); stop what uses it, or choose another with --port", ports[shoot.APIServer], err)
	}
	asOrdered := func(r *record) { r.KubernetesVersion, r.Ports = controlplane.KubernetesVersion, ports }
	if s == nil {
		var first record
		asOrdered(&first)
		if s, err = createStore(d.join(gardenDir), first); err != nil {
			return nil, err
		}
	}
	if err := s.edit(asOrdered); err != nil {
		return nil, err
	}
	return &Garden{newPlane(d, s, log, func() {})}, nil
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
	traces, err := d.shootDirs()
	if !absent(d.join(kubeconfigFile)) {
		traces = append(traces, d.join(kubeconfigFile))
	}
	if err != nil || len(traces) == 0 {
		return err
	}
	return fmt.Errorf("%s is missing, though %s shows that there has been a garden; "+
		"restore it from a backup, or start a new garden in another directory with --dir", d.join(gardenDir), traces[0])
}

// withAPIPort leaves the ports as they are for port 0.
func withAPIPort(ports map[shoot.Component]int, port int) map[shoot.Component]int {
	if port == 0 {
		return ports
	}
	chosen := map[shoot.Component]int{shoot.APIServer: port}
	for component, old := range ports {
		if component != shoot.APIServer && old != port {
			chosen[component] = old
		}
	}
	return chosen
}

// Start returns once the component is ready, or has exited without ever being
// so. After that it is kept running until Stop.
func (g *Garden) Start(ctx context.Context, component shoot.Component) error {
	g.plane.start(component)
	var health shoot.Readiness
	settled := g.plane.await(ctx, func(all readiness) bool {
		health = all[component]
		return health != shoot.Readiness{} && !strings.HasPrefix(health.Problem, stalled)
	})
	log := child{g.plane, component}.logPath()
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
			if health := all[component]; health != known[component] && health != (shoot.Readiness{}) {
				changed(component, health)
			}
		}
		known = all
		return false
	})
}

// FollowDamage reports, until the context ends, which of the garden's files is missing or
// damaged and how to cure that. It reports "" once they are whole again.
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

// Stop stops every component.
func (g *Garden) Stop() { g.plane.stop() }

// APIService is the Service in kube-system that the certificate in APIFiles names.
const APIService = blueprint.GardenAPIService

// APIFiles are the paths of what the garden's own API server needs, and the address of its etcd.
type APIFiles struct {
	// CA has signed Cert.
	CA, Cert, Key                      string
	EtcdURL, EtcdCA, EtcdCert, EtcdKey string
	ClientCA, FrontProxyCA             string
	// Kubeconfig is Espalier's own.
	EncryptionConfig, Kubeconfig string
}

// APIFiles returns them. They exist from the start.
func (g *Garden) APIFiles() APIFiles {
	file := func(name string) string { return g.plane.store.join(blueprint.FilesDir, name) }
	return APIFiles{
		CA: file(blueprint.ClusterCA.Cert()), Cert: file(blueprint.GardenAPIServer.Cert()), Key: file(blueprint.GardenAPIServer.Key()),
		EtcdURL: g.plane.settings.URL(shoot.Etcd), EtcdCA: file(blueprint.EtcdCA.Cert()), EtcdCert: file(blueprint.EtcdClient.Cert()), EtcdKey: file(blueprint.EtcdClient.Key()),
		ClientCA: file(blueprint.ClientCA.Cert()), FrontProxyCA: file(blueprint.FrontProxyCA.Cert()),
		EncryptionConfig: file(blueprint.EncryptionConfig), Kubeconfig: file(blueprint.EspalierKubeconfig),
	}
}

// Kubeconfig returns the path of the admin's kubeconfig.
func (g *Garden) Kubeconfig() string { return g.plane.dir.join(kubeconfigFile) }
