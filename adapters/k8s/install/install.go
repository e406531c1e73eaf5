// Package install has the objects that make a cluster a garden or a Seed, and
// applies manifests as kubectl would.
package install

import (
	"bytes"
	"context"
	"embed"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed manifests
var manifests embed.FS

// Garden returns what every garden needs besides its API server.
func Garden() Manifest {
	return embedded("roles.yaml", "policies.yaml", "backups.yaml", "rollouts.yaml")
}

// Seed returns what every Seed needs: its CRDs, and what the charts of extensions take for granted.
func Seed() Manifest { return embedded("zz_generated.crds.yaml", "seed.yaml") }

// PrepareSeed applies Seed's objects, and returns once the cluster serves their kinds. A cluster that has them
// already is prepared even if it refuses the writes, as it does while a webhook that fails closed is down.
func PrepareSeed(ctx context.Context, c client.Client) error {
	manifest := Seed()
	if err := installOnSeed(ctx, c, manifest); err != nil {
		return err
	}
	for _, o := range manifest {
		if err := awaitServed(ctx, c, o); err != nil {
			return fmt.Errorf("waiting for the cluster to serve %s: %w", o.GetName(), err)
		}
	}
	return nil
}

// awaitServed waits until the cluster serves the kind that a CRD defines. It returns at once for any other object.
func awaitServed(ctx context.Context, c client.Client, o *unstructured.Unstructured) error {
	group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
	if kind == "" {
		return nil
	}
	return wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		_, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: group, Kind: kind})
		return err == nil, nil
	})
}

func installOnSeed(ctx context.Context, c client.Client, manifest Manifest) error {
	var refused bool
	for _, o := range manifest {
		stored := &unstructured.Unstructured{}
		stored.SetGroupVersionKind(o.GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKeyFromObject(o), stored); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("installing %s: %w", Describe(o), err)
		}
		// An object that Espalier's chart has installed is left to Helm, whose upgrades a second owner would fail.
		if stored.GetLabels()["app.kubernetes.io/managed-by"] == "Helm" {
			continue
		}
		present := equality.Semantic.DeepDerivative(o.Object, stored.Object)
		// Each refusal may take as long as a webhook's timeout, so after the first, only what is missing is written.
		if present && refused {
			continue
		}
		err := Apply(ctx, c, o)
		if err != nil && !present {
			return fmt.Errorf("installing %s: %w", Describe(o), err)
		}
		refused = refused || err != nil
	}
	return nil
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
