package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// How long an object may wait for the namespace or CRD that an earlier one brings.
const dependencyTimeout = 20 * time.Second

// Apply applies the user's objects in their order, but each after those that it may refer to. If one is refused,
// a garden's first start fails, and so does a start that a program waits for. A garden that is already in
// use must not stop for that, so there the refusal is reported and the other objects are applied.
func (s *Sandbox) Apply(ctx context.Context, manifest install.Manifest) error {
	for _, o := range slices.SortedStableFunc(slices.Values(manifest), byStage) {
		err := s.applyOne(ctx, o, manifest)
		switch {
		case err == nil:
			s.progress("Applied: " + install.Describe(o))
		case s.firstStart || s.forProgram || ctx.Err() != nil:
			return fmt.Errorf("cannot apply %s: %w; correct the manifest", install.Describe(o), err)
		default:
			s.troubles.report("cannot apply "+install.Describe(o), err)
		}
	}
	if !s.firstStart {
		return nil
	}
	_, err := s.keepTrying(ctx, "the end of the first start", s.endFirstStart)
	return err
}

// stageOfKind orders a manifest. Every other kind is in stage 0.
var stageOfKind = map[string]int{
	"Project": -1, "Namespace": -1, "CustomResourceDefinition": -1,
	"ControllerRegistration": 1, "SecretBinding": 1, "CredentialsBinding": 1,
	"Shoot": 2,
}

func byStage(a, b *unstructured.Unstructured) int {
	return stageOfKind[a.GetKind()] - stageOfKind[b.GetKind()]
}

func (s *Sandbox) applyOne(ctx context.Context, o *unstructured.Unstructured, manifest install.Manifest) error {
	limited, cancel := context.WithTimeout(ctx, dependencyTimeout)
	defer cancel()
	if o.GetNamespace() != "" && slices.ContainsFunc(manifest, isProject) {
		check := func(ctx context.Context) error { return s.checkNamespace(ctx, o.GetNamespace()) }
		if err := until(limited, "its namespace", check); err != nil {
			return err
		}
	}
	err := install.Apply(ctx, s.admin, o)
	if meta.IsNoMatchError(err) && slices.ContainsFunc(manifest, isCRD) {
		return until(limited, "its CRD", func(ctx context.Context) error { return install.Apply(ctx, s.admin, o) })
	}
	return err
}

// checkNamespace fails only while a Project is still about to create the namespace.
func (s *Sandbox) checkNamespace(ctx context.Context, name string) error {
	projects := &gardenv1beta1.ProjectList{}
	err := s.admin.List(ctx, projects, client.MatchingFields{core.ProjectNamespace: name})
	if err != nil || len(projects.Items) == 0 {
		return err
	}
	return s.admin.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})
}

func isProject(o *unstructured.Unstructured) bool {
	return o.GroupVersionKind().GroupKind() == gardenv1beta1.Kind("Project")
}

func isCRD(o *unstructured.Unstructured) bool { return o.GetKind() == "CustomResourceDefinition" }
