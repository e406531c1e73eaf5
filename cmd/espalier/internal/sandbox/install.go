package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/controlplane/process"
	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
)

const pollInterval = 100 * time.Millisecond

// until repeats check until it succeeds, and gives its last error if time runs out.
func until(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		if ctx.Err() == nil {
			last = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("gave up waiting for %s: %w", what, errors.Join(context.Cause(ctx), last))
	}
	return nil
}

// register aggregates the garden's API into kube-apiserver.
func (s *Sandbox) register(ctx context.Context) error {
	ca, err := os.ReadFile(s.garden.APIFiles().CA)
	if err != nil {
		return err
	}
	_, err = s.keepTrying(ctx, "APIServices", s.installer(localAPIServices(process.APIService, s.apiPort, ca)))
	if err != nil {
		return err
	}
	if s.forProgram { // Nobody is there to remove an obstacle.
		return withTimeout(ctx, stepTimeout, s.awaitAPI)
	}
	served, err := s.keepTrying(ctx, "the garden's API", s.awaitAPI)
	if err != nil {
		return err
	}
	select {
	case <-served:
		return nil
	default:
		s.progress("The controllers wait for the garden's API. kube-apiserver answers with KUBECONFIG=" + s.Kubeconfig())
	}
	<-served
	return context.Cause(ctx)
}

func (s *Sandbox) awaitAPI(ctx context.Context) error {
	return until(ctx, "the garden's API", func(ctx context.Context) error {
		if err := k8s.CheckGarden(ctx, s.controllerConfig); err != nil {
			return err
		}
		return s.checkDiscovery(ctx)
	})
}

// checkDiscovery asks as kubectl does: kube-apiserver's combined list of all
// groups trails the groups themselves.
func (s *Sandbox) checkDiscovery(ctx context.Context) error {
	api, err := discovery.NewDiscoveryClientForConfig(s.controllerConfig)
	if err != nil {
		return err
	}
	_, served, _, err := api.GroupsAndMaybeResourcesWithContext(ctx)
	for _, version := range gardenVersions() {
		if err == nil && len(ptr.Deref(served[version], metav1.APIResourceList{}).APIResources) == 0 {
			err = fmt.Errorf("%s is not listed yet", version)
		}
	}
	return err
}

// rolesAndCRDs returns the step that installs all that a garden and its own Seed need.
func (s *Sandbox) rolesAndCRDs() step {
	manifest := slices.Concat(install.Garden(), install.Seed())
	applyAll := s.installer(manifest)
	managedSeeds := managedSeedsCRD()
	awaited := slices.Concat(manifest, install.Manifest{managedSeeds})
	return func(ctx context.Context) error {
		applyErr := applyAll(ctx)
		createErr := s.createIfMissing(ctx, clusterIdentity(), managedSeeds.DeepCopy())
		if err := cmp.Or(applyErr, createErr, s.installSharing(ctx), s.dropOldCredentials(ctx)); err != nil {
			return err
		}
		return until(ctx, "the CRDs", func(context.Context) error { return s.checkServed(awaited) })
	}
}

// checkServed fails until the kinds of the manifest's CRDs are served.
func (s *Sandbox) checkServed(manifest install.Manifest) error {
	for _, o := range manifest {
		if !isCRD(o) {
			continue
		}
		resource := schema.ParseGroupResource(o.GetName()).WithVersion("")
		if _, err := s.admin.RESTMapper().KindFor(resource); err != nil {
			return err
		}
	}
	return nil
}

// awaitAggregation waits until the project roles grant something.
func (s *Sandbox) awaitAggregation(ctx context.Context) error {
	return until(ctx, "the project roles", func(ctx context.Context) error {
		for _, name := range []string{"member", "viewer", "serviceaccountmanager"} {
			role := &rbacv1.ClusterRole{}
			key := client.ObjectKey{Name: "gardener.cloud:system:project-" + name}
			if err := s.admin.Get(ctx, key, role); err != nil {
				return err
			}
			if len(role.Rules) == 0 {
				return fmt.Errorf("%s has no rules yet", role.Name)
			}
		}
		return nil
	})
}

// awaitPolicies waits until the admission policies are in force, which one of them shows by refusing a probe.
func (s *Sandbox) awaitPolicies(ctx context.Context) error {
	var obstacle error
	err := until(ctx, "the admission policies", func(ctx context.Context) error {
		probe := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
			Name: "espalier-policy-probe", Labels: map[string]string{"gardener.cloud/role": "project"},
		}}
		err := s.admin.Create(ctx, probe, client.DryRunAll)
		switch {
		case err == nil:
			return errors.New("they are not in force yet")
		case apierrors.IsForbidden(err):
			return nil
		case s.empty:
			return err
		}
		obstacle = fmt.Errorf("checking that they are in force: %w", err)
		return nil
	})
	return cmp.Or(err, obstacle)
}

// installer returns a step that applies objects that are Espalier's to keep current. One that is
// refused does not hold up the others, and when the step is repeated it applies only those that are left.
func (s *Sandbox) installer(manifest install.Manifest) step {
	return func(ctx context.Context) error {
		var left install.Manifest
		var first error
		for _, o := range manifest {
			if err := install.Apply(ctx, s.admin, o); err != nil {
				left = append(left, o)
				first = cmp.Or(first, fmt.Errorf("installing %s: %w", install.Describe(o), err))
			}
		}
		manifest = left
		return first
	}
}

// createIfMissing is for objects that are the user's to edit once they exist.
// It looks first, because admission may refuse a creation before the API finds that there is no need.
func (s *Sandbox) createIfMissing(ctx context.Context, objects ...client.Object) error {
	for _, o := range objects {
		found, err := s.exists(ctx, o)
		if err == nil && !found {
			err = client.IgnoreAlreadyExists(s.admin.Create(ctx, o))
		}
		if err != nil {
			return fmt.Errorf("creating %s: %w", o.GetName(), err)
		}
	}
	return nil
}

func (s *Sandbox) exists(ctx context.Context, o client.Object) (bool, error) {
	err := s.admin.Get(ctx, client.ObjectKeyFromObject(o), o.DeepCopyObject().(client.Object))
	return err == nil, client.IgnoreNotFound(err)
}
