// Package provider is the Kubernetes side of provider "local". Like any extension, it sees only the Seed's API and the
// Shoots' own. Simulated Workers get their nodes through the same code.
//
//   - controllers.go: its two controllers.
//   - answers.go: the objects for which it has nothing to run.
//   - port.go and worker.go: ports.Workers, and a Worker in the domain's form.
//   - guests.go: the API servers that the nodes of a Shoot reach while it is a Seed.
//   - cluster.go: the connection to a Shoot. prepare.go, nodes.go, certificates.go, volumes.go and balancers.go
//     read and write its objects.
//   - simulated.go: the controller and the port for simulated Workers. simulated_cluster.go and demands.go have what
//     differs in their Shoots.
package provider

import (
	"context"
	"errors"
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/espalier-project/espalier/adapters/k8s/internal/answer"
	"github.com/espalier-project/espalier/adapters/k8s/internal/catalogs"
	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/extensions"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seeds"
	"github.com/espalier-project/espalier/adapters/k8s/kit"
	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/ports"
)

// Type is the spec.type of the extension objects that the provider answers.
const Type = "local"

// provider is for a Seed whose cluster is the garden's.
type provider struct {
	garden *kube.Cluster
	seed   seed.Name
}

// Add adds the provider's controllers to a manager.
func Add(mgr manager.Manager, on seed.Name, machines ports.Machines, clock ports.Clock) error {
	garden, err := kube.NewCluster(mgr)
	if err != nil {
		return err
	}
	p := provider{garden: garden, seed: on}
	return errors.Join(p.addWorkers(mgr, machines, clock), p.addAnswers(mgr))
}

func isRoutine(err error) bool { return errors.Is(err, ports.ErrConflict) }

func (p provider) addWorkers(mgr manager.Manager, machines ports.Machines, clock ports.Clock) error {
	shoots := &clusters{seed: p.garden, manager: mgr}
	own := port{clusters: shoots, finalizer: answer.ProviderFinalizer, worker: p.worker}
	workers := &service.Workers{Workers: own, Machines: machines, Clock: clock}
	options := kit.Options[object.Key]{
		Name:    "provider-local-workers",
		Workers: 5,
		Reconcile: func(ctx context.Context, key object.Key) (kit.Result, error) {
			again, err := workers.Reconcile(ctx, key)
			return kit.Result{Again: again}, err
		},
		Routine:     isRoutine,
		PassTimeout: 2 * time.Minute,
		MaxBackoff:  5 * time.Second,
	}
	isOwnType := predicate.NewTypedPredicateFuncs(func(w *extensionsv1alpha1.Worker) bool { return w.Spec.Type == Type })
	_, err := kit.New(mgr, options, append(p.watchGuests(),
		kit.Self[object.Key](mgr.GetCache(), &extensionsv1alpha1.Worker{}, isOwnType),
		kit.Func(machines.Subscribe),
		kit.Func(shoots.subscribe),
	)...)
	return err
}

// answerKey names an extension object of any kind.
type answerKey struct {
	kind extension.Kind
	key  object.Key
}

func (k answerKey) String() string { return string(k.kind) + " " + k.key.String() }

func (p provider) addAnswers(mgr manager.Manager) error {
	var watches []kit.Watch[answerKey]
	for _, kind := range extension.ProviderKinds() {
		itself := func(_ context.Context, o extensionsv1alpha1.Object) ([]answerKey, error) {
			if o.GetExtensionSpec().GetExtensionType() != Type {
				return nil, nil
			}
			return []answerKey{{kind, convert.Key(o)}}, nil
		}
		watches = append(watches, kit.Map(mgr.GetCache(), extensions.Blank(p.garden, kind), itself))
	}
	options := kit.Options[answerKey]{
		Name:    "provider-local",
		Workers: 5,
		Reconcile: func(ctx context.Context, key answerKey) (kit.Result, error) {
			return kit.Result{}, kube.AsConflict(p.answer(ctx, key))
		},
		Routine: isRoutine,
	}
	_, err := kit.New(mgr, options, watches...)
	return err
}

// serves reports whether the provider answers a kind. The Seed's annotation must list the provider, and neither the
// simulator nor a registered extension may answer the kind.
func (p provider) serves(ctx context.Context, kind extension.Kind) (bool, error) {
	host := &gardenv1beta1.Seed{}
	if err := p.garden.Get(ctx, ports.Cached, client.ObjectKey{Name: string(p.seed)}, host); err != nil {
		return false, err
	}
	type registration = *gardenv1beta1.ControllerRegistration
	registered, err := kube.List[registration](ctx, p.garden.Cached, &gardenv1beta1.ControllerRegistrationList{})
	catalog := extension.Catalog{Seed: seeds.FromAPI(host), Registrations: convert.Each(registered, catalogs.Registration)}
	return err == nil && catalog.Provides(extension.Resource{Kind: kind, Type: Type}), err
}
