package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/fx"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/object"
)

// Runtime is the running controllers. Core provides it.
type Runtime struct {
	controllers *k8s.Controllers
	// ended is cancelled, with the cause, when our manager or the application has stopped.
	ended context.Context
	urls  []string
}

var errStopped = errors.New("the controllers have stopped")

func newRuntime(lifecycle fx.Lifecycle, start startup) *Runtime {
	s := start.Common.Setup
	ended, end := context.WithCancelCause(context.Background())
	r := &Runtime{controllers: start.Controllers, ended: ended}
	lifecycle.Append(fx.StartHook(start.run))
	for _, address := range s.config.Addresses {
		r.serve(lifecycle, address, s.registry)
	}
	if s.connections == nil { // The manager is the application's, which starts and stops it.
		lifecycle.Append(fx.StopHook(func() { end(errStopped) }))
		return r
	}
	// client-go logs to the context's logger.
	running, stop := context.WithCancel(logr.NewContextWithSlogLogger(context.Background(), s.log))
	run := func() {
		err := r.controllers.Run(running)
		end(cmp.Or(err, errStopped))
	}
	shutDown := func() {
		stop()
		<-ended.Done()
		s.connections.CloseAll()
	}
	lifecycle.Append(fx.StartStopHook(func() { go run() }, shutDown))
	return r
}

// Manager returns the one that runs the controllers. Add controllers of your own to it before the application starts.
func (r *Runtime) Manager() manager.Manager { return r.controllers.Manager }

// Report puts trouble that comes from no controller's pass on an object of the garden: in its status, in an event,
// and so in `status` and `explain`. A nil cause takes the report back, also one from before a restart. It does not
// block, and repeating a call costs no request. Call it once the controllers are ready; without any, it does nothing.
func (r *Runtime) Report(key object.TroubleKey, cause error) {
	r.controllers.Troubles.Report(key, cause)
}

func (r *Runtime) serve(lifecycle fx.Lifecycle, address string, registry prometheus.Registerer) {
	routes := http.NewServeMux()
	if gatherer, ok := registry.(prometheus.Gatherer); ok {
		routes.Handle("GET /metrics", promhttp.HandlerFor(gatherer, promhttp.HandlerOpts{}))
	}
	routes.Handle("GET /healthz", r.check(r.controllers.Healthy))
	routes.Handle("GET /readyz", r.check(r.controllers.Ready))
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	lifecycle.Append(fx.StartStopHook(func() error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("cannot serve metrics and health probes (%w); "+
				"free the port, or choose another with --metrics-address", err)
		}
		r.urls = append(r.urls, "http://"+listener.Addr().String())
		go server.Serve(listener) //nolint:errcheck // It returns only when closed.
		return nil
	}, server.Close))
}

func (r *Runtime) check(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := cmp.Or(context.Cause(r.ended), check()); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok") // An error only means that the caller has gone.
	}
}

// URLs are where /metrics, /healthz and /readyz are served, once the application has started.
func (r *Runtime) URLs() []string { return slices.Clone(r.urls) }

// AwaitReady returns once every controller works, or with the reason why one never will.
func (r *Runtime) AwaitReady(ctx context.Context) error {
	ctx, cancel := r.Bind(ctx)
	defer cancel()
	return r.controllers.AwaitReady(ctx)
}

// Bind returns a context that also ends, with the cause, if the controllers stop.
func (r *Runtime) Bind(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(r.ended, func() { cancel(context.Cause(r.ended)) })
	return ctx, func() { detach(); cancel(nil) }
}
