// Package install has the objects that make a cluster a garden or a Seed, and
// applies manifests as kubectl would.
package install

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed manifests
var manifests embed.FS

// Garden returns what every garden needs besides its API server.
func Garden() Manifest { return embedded("roles.yaml", "policies.yaml") }

// CheckPolicies fails until the admission policies among Garden's objects are in force.
func CheckPolicies(ctx context.Context, c client.Client) error {
	probe := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "espalier-policy-probe", Labels: map[string]string{"gardener.cloud/role": "project"}}}
	err := c.Create(ctx, probe, client.DryRunAll)
	if apierrors.IsForbidden(err) {
		return nil
	}
	return cmp.Or(err, errors.New("they are not in force yet"))
}

// Seed returns the CRDs of a Seed.
func Seed() Manifest { return embedded("zz_generated.crds.yaml") }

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
