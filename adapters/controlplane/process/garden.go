package process

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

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
	s := store(d.join(gardenDir))
	r, err := s.read()
	if err != nil {
		return nil, err
	}
	if err := s.checkData(); err != nil {
		return nil, err
	}
	r.KubernetesVersion = controlplane.KubernetesVersion
	if port != 0 {
		r = r.withAPIPort(port)
	}
	if r, err = d.withPorts(r); err != nil {
		return nil, err
	}
	if err := awaitFree(r.Ports[shoot.APIServer]); err != nil {
		return nil, fmt.Errorf("port %d is not available (%w); stop what uses it, or choose another with --port", r.Ports[shoot.APIServer], err)
	}
	files, err := s.write(r, time.Now())
	if err != nil {
		return nil, err
	}
	return &Garden{newPlane(d, s, r, files, log, func() {})}, nil
}

func (r record) withAPIPort(port int) record {
	ports := map[shoot.Component]int{shoot.APIServer: port}
	for component, old := range r.Ports {
		if component != shoot.APIServer && old != port {
			ports[component] = old
		}
	}
	r.Ports = ports
	return r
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
