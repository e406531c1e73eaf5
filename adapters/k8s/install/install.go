// Package install has the objects that make a cluster a garden or a Seed, and
// applies manifests as kubectl would.
package install

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed manifests
var manifests embed.FS

// Garden returns what every garden needs besides its API server.
func Garden() Manifest { return embedded("roles.yaml", "policies.yaml") }

// Seed returns what every Seed needs: its CRDs, and what the charts of extensions take for granted.
func Seed() Manifest { return embedded("zz_generated.crds.yaml", "seed.yaml") }

// PrepareSeed applies Seed's objects, and returns once the cluster serves their kinds.
func PrepareSeed(ctx context.Context, c client.Client) error {
	manifest := Seed()
	for _, o := range manifest {
		if err := applyUnlessCharted(ctx, c, o); err != nil {
			return fmt.Errorf("installing %s: %w", Describe(o), err)
		}
	}
	for _, o := range manifest {
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group") // Only CRDs have these.
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		err := wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
			if kind == "" {
				return true, nil
			}
			_, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind})
			return err == nil, nil
		})
		if err != nil {
			return fmt.Errorf("waiting for the cluster to serve %s: %w", o.GetName(), err)
		}
	}
	return nil
}

// applyUnlessCharted leaves to Helm what the chart has brought: a second owner would fail its upgrades.
func applyUnlessCharted(ctx context.Context, c client.Client, o *unstructured.Unstructured) error {
	stored := &metav1.PartialObjectMetadata{}
	stored.SetGroupVersionKind(o.GroupVersionKind())
	err := c.Get(ctx, client.ObjectKeyFromObject(o), stored)
	if client.IgnoreNotFound(err) != nil || stored.Labels["app.kubernetes.io/managed-by"] == "Helm" {
		return err
	}
	return Apply(ctx, c, o)
}

func embedded(names ...string) Manifest {
	var all Manifest
	for _, name := range names {
		text, err := manifests.ReadFile("manifests/" + name)
		utilruntime.Must(err)
		manifest, err := Parse(bytes.NewReader(text))
		utilruntime.Must(err)
		all = append(all, manifest...)
	}
	return all
}
