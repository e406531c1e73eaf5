// Package sandbox is the garden behind `espalier up`: etcd, kube-apiserver and
// kube-controller-manager as child processes, and the garden's API beside them.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/apiserver"
	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Sandbox is a garden without controllers.
type Sandbox struct {
	garden *process.Garden
	// controllerConfig is the controllers' access to the garden.
	controllerConfig *rest.Config
	// admin is the user's client, and applies what the user asks for.
	admin client.Client
	// progress gets one line for each thing that happens.
	progress func(string)
	// forProgram is true if a program waits for the start, and no person.
	forProgram    bool
	enforceQuotas bool
	options       process.Options
	host          apiserver.Host
	log           *slog.Logger

	// empty is true if this start found nothing stored. firstStart is true until a start has applied its manifest.
	empty, firstStart bool
	troubles          *troubles

	apiPort               int
	stopAPI, stopWebhooks func()
	fail                  context.CancelCauseFunc
}

// Options says where a sandbox lives and whom it tells what.
type Options struct {
	Directory *process.Directory
	// Port is the API server's. 0 keeps the last one, or picks a free one.
	Port     int
	Progress func(line string)
	Log      *slog.Logger
	// Fail is called if the garden's API stops before the sandbox does.
	Fail context.CancelCauseFunc
	// ForProgram says that a program waits for the start, and wants it to fail if its manifest is refused.
	ForProgram bool
	// EnforceQuotas and Host are as in apiserver.Config.
	EnforceQuotas bool
	Host          apiserver.Host
	// Operator is what the directory has been configured with.
	Operator process.Options
}

// Start returns once the garden serves its whole API. What an existing garden refuses to have installed is
// reported, and tried again until the context ends.
func Start(ctx context.Context, o Options) (*Sandbox, error) {
	garden, err := o.Directory.Garden(o.Port, o.Log)
	if err != nil {
		return nil, err
	}
	s := &Sandbox{
		garden:        garden,
		progress:      o.Progress,
		forProgram:    o.ForProgram,
		fail:          o.Fail,
		stopAPI:       func() {},
		troubles:      newTroubles(o.Progress, o.Log),
		enforceQuotas: o.EnforceQuotas,
		options:       o.Operator,
		host:          o.Host,
		log:           o.Log,
		stopWebhooks:  func() {},
	}
	if err := s.start(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	go garden.Follow(ctx, s.announce)
	go garden.FollowDamage(ctx, s.announceDamage)
	return s, nil
}

func (s *Sandbox) start(ctx context.Context) error {
	if err := s.serveWebhooks(ctx); err != nil {
		return err
	}
	for _, part := range []struct {
		name string
		run  step
		// mayWait is true for a part that the garden can run without for a while.
		mayWait bool
	}{
		{name: "etcd", run: s.component(shoot.Etcd)},
		{name: "kube-apiserver", run: s.component(shoot.APIServer)},
		{name: "the garden's API", run: s.serveAPI},
		{name: "roles and CRDs", run: s.rolesAndCRDs(), mayWait: true},
		// kube-controller-manager looks for new kinds only every 30 seconds, so it starts after the CRDs are there.
		{name: "kube-controller-manager", run: s.component(shoot.ControllerManager)},
		{name: "project roles", run: s.awaitAggregation, mayWait: true},
		{name: "admission policies", run: s.awaitPolicies, mayWait: true},
	} {
		began := time.Now()
		var err error
		if part.mayWait {
			_, err = s.keepTrying(ctx, part.name, part.run)
		} else {
			err = part.run(ctx)
		}
		if err != nil {
			return err
		}
		if !s.troubles.has(part.name) {
			s.progress(fmt.Sprintf("Ready: %s (%.1fs)", part.name, time.Since(began).Seconds()))
		}
	}
	return nil
}

// announce prints a component's health to the terminal, because the API may be down
// with the component, and the log may be on a full disk.
func (s *Sandbox) announce(component shoot.Component, health shoot.Readiness) {
	if health.Ready {
		s.progress(fmt.Sprintf("Ready again: %s", component))
	} else {
		s.progress(fmt.Sprintf("Trouble: %s: %s", component, health.Problem))
	}
}

func (s *Sandbox) announceDamage(damage string) {
	if damage == "" {
		s.progress("Ready again: the garden's files")
	} else {
		s.progress("Trouble: " + damage)
	}
}

// FollowTroubles reports, until the context ends, the garden's lost files and the steps
// of starting that are still being repeated. A nil cause means that there are none.
func (s *Sandbox) FollowTroubles(ctx context.Context, report func(source string, cause error)) {
	s.troubles.follow(func(cause error) { report("garden-setup", cause) })
	report("garden-files", nil) // A garden starts only with all its files.
	s.garden.FollowDamage(ctx, func(damage string) {
		var cause error
		if damage != "" {
			cause = errors.New(damage)
		}
		report("garden-files", cause)
	})
}

func (s *Sandbox) component(c shoot.Component) step {
	return func(ctx context.Context) error {
		return withTimeout(ctx, stepTimeout, func(ctx context.Context) error { return s.garden.Start(ctx, c) })
	}
}

// listen keeps the port of the last start if it can, so that the API is served even if
// a webhook refuses the update of its APIServices. Only kube-apiserver calls this port.
func (s *Sandbox) listen(ctx context.Context) (net.Listener, error) {
	port, err := s.registeredPort(ctx)
	if err != nil {
		return nil, err
	}
	if listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port)); err == nil {
		return listener, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

func (s *Sandbox) serveAPI(ctx context.Context) error {
	if err := withTimeout(ctx, stepTimeout, s.noteFirstStart); err != nil {
		return err
	}
	listener, err := s.listen(ctx)
	if err != nil {
		return err
	}
	s.apiPort = listener.Addr().(*net.TCPAddr).Port
	files := s.garden.APIFiles()
	server, err := apiserver.New(apiserver.Config{
		Listener:         listener,
		CertFile:         files.Cert,
		KeyFile:          files.Key,
		EncryptionConfig: files.EncryptionConfig,
		Kubeconfig:       files.Kubeconfig,
		EtcdURLs:         []string{files.EtcdURL},
		EtcdCAFile:       files.EtcdCA,
		EtcdCertFile:     files.EtcdCert,
		EtcdKeyFile:      files.EtcdKey,
		ClientCAFile:     files.ClientCA,
		FrontProxyCAFile: files.FrontProxyCA,
		UserAgent:        app.UserAgent(),
		EnforceQuotas:    s.enforceQuotas,
		OnlyReplica:      true,
		AuditPolicy:      []byte(s.options.AuditPolicy),
		AuditLog:         s.garden.AuditLog(),
		Host:             s.host,
	})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() {
		if err := server.Run(serving); serving.Err() == nil {
			s.fail(fmt.Errorf("the garden's API server has stopped: %w", err))
		}
	})
	s.stopAPI = func() { stop(); running.Wait() }
	return s.register(ctx)
}

func (s *Sandbox) connect() (err error) {
	s.controllerConfig, err = restConfig(s.garden.APIFiles().Kubeconfig)
	if err != nil {
		return err
	}
	admin, err := restConfig(s.Kubeconfig())
	if err != nil {
		return err
	}
	admin.WarningHandlerWithContext = warnings(s.progress)
	s.admin, err = client.New(admin, client.Options{Scheme: k8s.NewScheme()})
	return err
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err == nil {
		config.UserAgent, config.QPS = app.UserAgent(), -1
	}
	return config, err
}

// warnings shows the user what the API warns of.
type warnings func(string)

func (w warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, message string) {
	w("Warning: " + message)
}

// RESTConfig returns the controllers' access to the garden.
func (s *Sandbox) RESTConfig() *rest.Config { return rest.CopyConfig(s.controllerConfig) }

// ControlPlane returns the servers behind the garden.
func (s *Sandbox) ControlPlane() *process.Garden { return s.garden }

// Kubeconfig returns the path of the admin's kubeconfig.
func (s *Sandbox) Kubeconfig() string { return s.garden.Kubeconfig() }

// StopServing leaves only the garden's etcd running.
func (s *Sandbox) StopServing() {
	s.stopAPI()
	s.garden.StopServing()
}

// Stop stops the garden and keeps its data.
func (s *Sandbox) Stop() {
	s.stopAPI()
	s.garden.Stop()
	s.stopWebhooks()
}
