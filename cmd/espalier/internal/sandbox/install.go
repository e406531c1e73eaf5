package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	if err := s.applyOwn(ctx, localAPIServices(process.APIService, s.apiPort, ca)); err != nil {
		return err
	}
	return until(ctx, "the garden's API", func(ctx context.Context) error {
		if err := k8s.CheckGarden(ctx, s.espalier); err != nil {
			return err
		}
		return s.checkDiscovery(ctx)
	})
}

// checkDiscovery asks as kubectl does: kube-apiserver's combined list of all
// groups trails the groups themselves.
func (s *Sandbox) checkDiscovery(ctx context.Context) error {
	api, err := discovery.NewDiscoveryClientForConfig(s.espalier)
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

func (s *Sandbox) install(ctx context.Context) error {
	if err := s.applyOwn(ctx, install.Garden()); err != nil {
		return err
	}
	if err := s.createIfMissing(ctx, clusterIdentity()); err != nil {
		return err
	}
	return install.PrepareSeed(ctx, s.admin)
}

// awaitAggregation waits until the project roles grant something.
func (s *Sandbox) awaitAggregation(ctx context.Context) error {
	return until(ctx, "the project roles", func(ctx context.Context) error {
		for _, name := range []string{"member", "viewer", "serviceaccountmanager"} {
			role := &rbacv1.ClusterRole{}
			if err := s.admin.Get(ctx, client.ObjectKey{Name: "gardener.cloud:system:project-" + name}, role); err != nil {
				return err
			}
			if len(role.Rules) == 0 {
				return fmt.Errorf("%s has no rules yet", role.Name)
			}
		}
		return nil
	})
}

func (s *Sandbox) awaitPolicies(ctx context.Context) error {
	return until(ctx, "the admission policies", func(ctx context.Context) error { return checkPolicies(ctx, s.admin) })
}

// checkPolicies fails until the admission policies are in force.
func checkPolicies(ctx context.Context, c client.Client) error {
	probe := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "espalier-policy-probe", Labels: map[string]string{"gardener.cloud/role": "project"}}}
	err := c.Create(ctx, probe, client.DryRunAll)
	if apierrors.IsForbidden(err) {
		return nil
	}
	return cmp.Or(err, errors.New("they are not in force yet"))
}

// applyOwn applies objects that are Espalier's to keep current.
func (s *Sandbox) applyOwn(ctx context.Context, manifest install.Manifest) error {
	for _, o := range manifest {
		if err := install.Apply(ctx, s.admin, o); err != nil {
			return fmt.Errorf("installing %s: %w", install.Describe(o), err)
		}
	}
	return nil
}

// createIfMissing is for objects that are the user's to edit once they exist.
func (s *Sandbox) createIfMissing(ctx context.Context, objects ...client.Object) error {
	for _, o := range objects {
		if err := s.admin.Create(ctx, o); client.IgnoreAlreadyExists(err) != nil {
			return fmt.Errorf("creating %s: %w", o.GetName(), err)
		}
	}
	return nil
}
