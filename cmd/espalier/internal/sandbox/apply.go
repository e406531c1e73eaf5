package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gardener/gardener/pkg/apis/core"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/adapters/k8s/install"
)

// How long an object may wait for the namespace or CRD that an earlier one brings.
const dependencyPatience = 20 * time.Second

// ReadManifest reads a user's file, and finds what mistakes it can without a
// garden, so that they cost no start-up and leave nothing half applied.
func ReadManifest(path string) (install.Manifest, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the manifest (%w); check the path given to --apply", err)
	}
	defer file.Close() //nolint:errcheck // It was only read.
	manifest, err := install.Parse(file)
	if err == nil {
		err = checkFields(manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("manifest %s: %w; correct the file", path, err)
	}
	return manifest, nil
}

func checkFields(manifest install.Manifest) error {
	if len(manifest) == 0 {
		return errors.New("it holds no object")
	}
	strict := serializer.NewCodecFactory(k8s.NewScheme(), serializer.EnableStrict).UniversalDeserializer()
	for _, o := range manifest {
		text, err := o.MarshalJSON()
		if err == nil {
			_, _, err = strict.Decode(text, nil, nil)
		}
		if o.GetName() == "" {
			err = errors.New("it needs a metadata.name")
		}
		// The garden may know kinds that we do not.
		if err != nil && !runtime.IsNotRegisteredError(err) {
			return fmt.Errorf("%s: %w", install.Describe(o), err)
		}
	}
	return nil
}

// Apply applies the user's objects in their order, but each after those that it may refer to.
func (s *Sandbox) Apply(ctx context.Context, manifest install.Manifest) error {
	stage := map[string]int{"Project": -1, "Namespace": -1, "CustomResourceDefinition": -1, "ControllerRegistration": 1, "SecretBinding": 1, "CredentialsBinding": 1, "Shoot": 2}
	for _, o := range slices.SortedStableFunc(slices.Values(manifest), func(a, b *unstructured.Unstructured) int { return stage[a.GetKind()] - stage[b.GetKind()] }) {
		if err := s.applyOne(ctx, o, manifest); err != nil {
			return fmt.Errorf("cannot apply %s: %w; correct the manifest", install.Describe(o), err)
		}
		s.progress("Applied: " + install.Describe(o))
	}
	return nil
}

func (s *Sandbox) applyOne(ctx context.Context, o *unstructured.Unstructured, manifest install.Manifest) error {
	patience, cancel := context.WithTimeout(ctx, dependencyPatience)
	defer cancel()
	if o.GetNamespace() != "" && slices.ContainsFunc(manifest, isProject) {
		if err := until(patience, "its namespace", func(ctx context.Context) error { return s.checkNamespace(ctx, o.GetNamespace()) }); err != nil {
			return err
		}
	}
	err := install.Apply(ctx, s.admin, o)
	if meta.IsNoMatchError(err) && slices.ContainsFunc(manifest, isCRD) {
		return until(patience, "its CRD", func(ctx context.Context) error { return install.Apply(ctx, s.admin, o) })
	}
	return err
}

// checkNamespace fails only while a Project is still about to create the namespace.
func (s *Sandbox) checkNamespace(ctx context.Context, name string) error {
	projects := &gardenv1beta1.ProjectList{}
	if err := s.admin.List(ctx, projects, client.MatchingFields{core.ProjectNamespace: name}); err != nil || len(projects.Items) == 0 {
		return err
	}
	return s.admin.Get(ctx, client.ObjectKey{Name: name}, &corev1.Namespace{})
}

func isProject(o *unstructured.Unstructured) bool {
	return o.GroupVersionKind().GroupKind() == gardenv1beta1.Kind("Project")
}

func isCRD(o *unstructured.Unstructured) bool { return o.GetKind() == "CustomResourceDefinition" }
