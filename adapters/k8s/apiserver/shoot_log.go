package apiserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/util/flushwriter"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/espalier-project/espalier/adapters/internal/planelogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kubeconfig"
	seedport "github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// logSubresource has the name of a pod's, because kube-apiserver lets only such requests last longer than a minute.
const logSubresource = "log"

const (
	// recheckFollower is how long a caller can go on following a log after RBAC has taken the right away.
	recheckFollower = 10 * time.Second
	// longestFollow bounds what that check cannot see: that the caller's login has ended, or lost a group.
	longestFollow = time.Hour
)

// logs is the subresource with the logs of a Shoot's control plane. Its parameters are "component" and "follow".
type logs struct {
	stores *stores
	auth   authorizer.Authorizer
}

func (logs) New() runtime.Object                               { return &core.Shoot{} }
func (logs) Destroy()                                          {}
func (logs) ConnectMethods() []string                          { return []string{http.MethodGet} }
func (logs) NewConnectOptions() (runtime.Object, bool, string) { return nil, false, "" }

func (l logs) Connect(
	ctx context.Context, name string, _ runtime.Object, responder rest.Responder,
) (http.Handler, error) {
	s, err := get[*core.Shoot](ctx, l.stores, request.NamespaceValue(ctx), name)
	if err != nil {
		return nil, err
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		wanted := planelogs.Request{Name: shoot.APIServer, Follow: object.Truthy(query.Get("follow"))}
		if query.Has("component") {
			wanted.Name = shoot.Component(query.Get("component"))
		}
		w.Header().Set("Content-Type", "text/plain")
		output := &startedWriter{Writer: flushwriter.Wrap(w)}
		err := l.serve(ctx, s, wanted, output)
		_, absent := errors.AsType[planelogs.AbsentError](err)
		switch {
		case err == nil:
		case output.started: // The status 200 has been sent, so only an aborted answer shows that the log is incomplete.
			panic(http.ErrAbortHandler)
		case absent:
			responder.Error(apierrors.NewBadRequest(fmt.Sprintf("Shoot %s/%s: %v", s.Namespace, s.Name, err)))
		default:
			responder.Error(apierrors.NewInternalError(err))
		}
	}), nil
}

type startedWriter struct {
	io.Writer
	started bool
}

func (w *startedWriter) Write(p []byte) (int, error) {
	w.started = true
	return w.Writer.Write(p)
}

func (l logs) serve(ctx context.Context, s *core.Shoot, wanted planelogs.Request, to io.Writer) error {
	switch {
	case !slices.Contains(planelogs.Names(), wanted.Name):
		return planelogs.AbsentError(fmt.Sprintf("there is no log %q; choose one of %v", wanted.Name, planelogs.Names()))
	case s.Status.TechnicalID == "":
		return planelogs.AbsentError("it has no control plane yet")
	}
	ctx, cancel := context.WithTimeout(ctx, longestFollow)
	defer cancel()
	defer context.AfterFunc(l.stores.running, cancel)()
	go l.cancelOnceForbidden(ctx, s, cancel)
	if host := l.stores.host; host != nil {
		if dir := host.LogDir(controlPlaneOf(s)); dir != "" {
			return planelogs.FromFiles(ctx, dir, wanted, to)
		}
	}
	cluster, err := l.clusterOf(ctx, seed.Name(value(s.Status.SeedName)))
	if err != nil {
		return err
	}
	return planelogs.FromPods(ctx, cluster.Pods(s.Status.TechnicalID), wanted, to)
}

func (l logs) cancelOnceForbidden(ctx context.Context, s *core.Shoot, cancel func()) {
	defer cancel()
	caller, _ := request.UserFrom(ctx) // The request has been authorized, so it has one.
	read := rightOnShoot("get", logSubresource, s.Namespace, s.Name)
	_ = wait.PollUntilContextCancel(ctx, recheckFollower, false, func(ctx context.Context) (bool, error) {
		may, err := allowed(ctx, l.auth, caller, read)
		return !may, err
	})
}

// clusterOf connects to a Seed's cluster. For a Seed without a kubeconfig, it returns the garden's own cluster.
func (l logs) clusterOf(ctx context.Context, name seed.Name) (corev1client.PodsGetter, error) {
	key := seedport.SecretKey(name)
	secret, err := l.stores.cluster.Secrets(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return l.stores.cluster, nil
	}
	if err != nil {
		return nil, err
	}
	config, err := kubeconfig.Stored(secret.Data[kubeconfig.Key])
	if err != nil {
		return nil, fmt.Errorf("the kubeconfig of Seed %s is refused: %w", name, err)
	}
	return corev1client.NewForConfig(config)
}

func controlPlaneOf(s *core.Shoot) shoot.ControlPlaneID {
	return shoot.ControlPlaneID{
		Name:  shoot.TechnicalID(s.Status.TechnicalID),
		Shoot: object.Key{Namespace: s.Namespace, Name: s.Name},
		UID:   object.UID(s.UID),
		Seed:  seed.Name(value(s.Status.SeedName)),
	}
}
