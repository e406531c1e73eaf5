package sandbox

import (
	"context"
	"maps"
	"strings"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s"
	"github.com/espalier-project/espalier/domain/seed"
)

// StandIns are the extensions that the Seed need not install, because they are simulated, built in or run by hand.
// A list that is nil leaves the Seed's as it is, and one that is empty clears it.
type StandIns struct {
	// Simulated are types of extension object, or "all". External names ControllerRegistrations.
	Simulated, External []string
	// Provided are the types for which Espalier's own provider runs.
	Provided []string
}

// DeclareStandIns writes them to the Seed, if it exists. Call it before the controllers
// run, or they would act on those of the last start.
func (s *Sandbox) DeclareStandIns(ctx context.Context, name seed.Name, standIns StandIns) error {
	_, err := s.keepTrying(ctx, "--simulate and --external-extension", func(ctx context.Context) error {
		stored := &gardenv1beta1.Seed{}
		if err := s.admin.Get(ctx, client.ObjectKey{Name: string(name)}, stored); err != nil {
			return client.IgnoreNotFound(err)
		}
		wanted := stored.DeepCopy()
		standIns.annotate(wanted)
		if maps.Equal(wanted.Annotations, stored.Annotations) {
			return nil
		}
		return s.admin.Patch(ctx, wanted, client.MergeFrom(stored))
	})
	return err
}

func (in StandIns) annotate(s *gardenv1beta1.Seed) {
	lists := map[string][]string{
		k8s.SimulatedTypes:     in.Simulated,
		k8s.ExternalExtensions: in.External,
		k8s.ProvidedTypes:      in.Provided,
	}
	for annotation, items := range lists {
		if len(items) > 0 {
			metav1.SetMetaDataAnnotation(&s.ObjectMeta, annotation, strings.Join(items, ","))
		} else if items != nil {
			delete(s.Annotations, annotation)
		}
	}
}

// StandInsOf returns those that are in force on a Seed.
func (s *Sandbox) StandInsOf(ctx context.Context, name seed.Name) (StandIns, error) {
	stored := &gardenv1beta1.Seed{}
	err := s.admin.Get(ctx, client.ObjectKey{Name: string(name)}, stored)
	list := func(annotation string) []string {
		return strings.FieldsFunc(stored.Annotations[annotation], func(r rune) bool { return r == ',' })
	}
	inForce := StandIns{Simulated: list(k8s.SimulatedTypes), External: list(k8s.ExternalExtensions)}
	return inForce, client.IgnoreNotFound(err)
}
