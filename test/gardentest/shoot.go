package gardentest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	authenticationv1alpha1 "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	shootTimeout = 5 * time.Minute
	pollInterval = 100 * time.Millisecond
)

// Shoot is a running cluster.
type Shoot struct {
	// Object is the Shoot in the garden, as it was when its creation had succeeded.
	Object *gardenv1beta1.Shoot
	// Config and Client are the cluster's admin's.
	Config *rest.Config
	Client client.Client
}

// Shoot creates a Shoot without workers, waits until it has succeeded, and deletes it when the test
// ends. Edits may change it before it is created. Unless they give it a namespace, it gets a
// Project of its own. If it cannot succeed, the test fails with the explanation.
func (g *Garden) Shoot(t testing.TB, edits ...func(*gardenv1beta1.Shoot)) *Shoot {
	t.Helper()
	return g.shoot(t, func(context.Context, string) error { return nil }, edits)
}

// shoot calls prepare with the Shoot's namespace, once that exists.
func (g *Garden) shoot(
	t testing.TB, prepare func(context.Context, string) error, edits []func(*gardenv1beta1.Shoot),
) *Shoot {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), shootTimeout)
	defer cancel()
	name := "t" + strings.ToLower(rand.Text()[:8])
	s := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: gardenv1beta1.ShootSpec{
		CloudProfile: &gardenv1beta1.CloudProfileReference{Name: "local"},
		Region:       "local",
		Provider:     gardenv1beta1.Provider{Type: "local"},
	}}
	for _, edit := range edits {
		edit(s)
	}
	if s.Namespace == "" {
		s.Namespace = "garden-" + name
		p := &gardenv1beta1.Project{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       gardenv1beta1.ProjectSpec{Namespace: new(s.Namespace)},
		}
		g.provide(ctx, t, p, "project", func() (bool, bool) {
			return p.Status.Phase == gardenv1beta1.ProjectReady, p.Status.Phase == gardenv1beta1.ProjectFailed
		})
	}
	if err := prepare(ctx, s.Namespace); err != nil {
		t.Fatalf("gardentest: preparing namespace %s: %v", s.Namespace, err)
	}
	g.provide(ctx, t, s, "shoot", func() (bool, bool) {
		state := ptr.Deref(s.Status.LastOperation, gardenv1beta1.LastOperation{}).State
		return state == gardenv1beta1.LastOperationStateSucceeded, state == gardenv1beta1.LastOperationStateFailed
	})
	request := &authenticationv1alpha1.AdminKubeconfigRequest{
		Spec: authenticationv1alpha1.AdminKubeconfigRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))},
	}
	ready, err := &Shoot{Object: s}, g.Client.SubResource("adminkubeconfig").Create(ctx, s, request)
	if err == nil {
		ready.Config, ready.Client, err = connect(request.Status.Kubeconfig)
	}
	if err != nil {
		t.Fatalf("gardentest: connecting to Shoot %s: %v", s.Name, err)
	}
	return ready
}

// provide creates an object for the length of the test, and rereads it until it is ready or has failed.
func (g *Garden) provide(
	ctx context.Context,
	t testing.TB,
	o client.Object,
	kind string,
	state func() (ready, failed bool),
) {
	t.Helper()
	if err := g.Client.Create(ctx, o); err != nil {
		t.Fatalf("gardentest: creating the %s: %v", kind, err)
	}
	t.Cleanup(func() {
		const confirmed = `{"metadata":{"annotations":{"confirmation.gardener.cloud/deletion":"true"}}}`
		confirm := client.RawPatch(types.MergePatchType, []byte(confirmed))
		ctx := context.WithoutCancel(ctx)
		if err := cmp.Or(g.Client.Patch(ctx, o, confirm), g.Client.Delete(ctx, o)); client.IgnoreNotFound(err) != nil {
			t.Errorf("gardentest: deleting the %s: %v", kind, err)
		}
	})
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		if err := g.Client.Get(ctx, client.ObjectKeyFromObject(o), o); err != nil {
			return false, err
		}
		ready, failed := state()
		if failed {
			return false, errors.New("it has failed")
		}
		return ready, nil
	})
	if err != nil {
		explanation := g.ask("explain", kind+"/"+o.GetName(), "--namespace="+o.GetNamespace())
		t.Fatalf("gardentest: waiting for the %s: %v\n%s", kind, err, explanation)
	}
}
