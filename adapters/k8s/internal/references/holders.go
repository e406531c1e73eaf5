package references

import (
	"context"
	"slices"

	gardenv1 "github.com/gardener/gardener/pkg/apis/core/v1"
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// byReference has an index for each kind of holder, which finds it by the objects that it names.
var byReference = map[object.Kind]kube.Index[client.Object]{
	object.Shoot:                  indexOf(object.Shoot, &gardenv1beta1.ShootList{}),
	object.NamespacedCloudProfile: indexOf(object.NamespacedCloudProfile, &gardenv1beta1.NamespacedCloudProfileList{}),
	object.Seed:                   indexOf(object.Seed, &gardenv1beta1.SeedList{}),
	object.ControllerDeployment:   indexOf(object.ControllerDeployment, &gardenv1.ControllerDeploymentList{}),
}

func indexOf(kind object.Kind, list client.ObjectList) kube.Index[client.Object] {
	return kube.Index[client.Object]{
		Name:   string(kind) + "-by-reference",
		Blank:  kube.Blank(kind),
		List:   list,
		Values: func(o client.Object) []string { return convert.Each(namedBy(o), object.Ref.String) },
	}
}

// holderKinds has the kinds that can name an object of each kind, in the order in which they are listed.
//
// Shoots come last. Otherwise a Shoot could move from a NamespacedCloudProfile to its parent between the two lists,
// the NamespacedCloudProfile could go, and neither list would have a holder of the parent.
var holderKinds = map[object.Kind][]object.Kind{
	object.CloudProfile:           {object.NamespacedCloudProfile, object.Shoot},
	object.NamespacedCloudProfile: {object.Shoot},
	object.ExposureClass:          {object.Shoot},
	object.Secret:                 resourceHolderKinds,
	object.ConfigMap:              resourceHolderKinds,
	object.WorkloadIdentity:       resourceHolderKinds,
}

var resourceHolderKinds = []object.Kind{object.ControllerDeployment, object.Seed, object.Shoot}

// namesOnlyInGarden is true for the holders that have no namespace. What they name is in the namespace "garden".
func namesOnlyInGarden(kind object.Kind) bool {
	return slices.Contains([]object.Kind{object.Seed, object.ControllerDeployment}, kind)
}

// holders returns the objects that name the given one.
func (p port) holders(ctx context.Context, ref object.Ref, fresh ports.Freshness) ([]object.Ref, error) {
	var all []object.Ref
	for _, kind := range holderKinds[ref.Kind] {
		in := ref.Key.Namespace
		if namesOnlyInGarden(kind) {
			if in != constants.GardenNamespace {
				continue
			}
			in = ""
		}
		keys, err := p.find(ctx, byReference[kind], kube.NamespaceOrAll(in), ref, fresh)
		if err != nil {
			return nil, err
		}
		all = append(all, object.Refs(kind, keys)...)
	}
	return all, nil
}

func (p port) find(
	ctx context.Context, index kube.Index[client.Object], in kube.NamespaceOrAll, ref object.Ref, fresh ports.Freshness,
) ([]object.Key, error) {
	switch {
	case fresh == ports.Cached: // This copies no holder out of the cache.
		return index.KeysIn(ctx, p.garden, string(in), ref.String())
	case in == "":
		found, err := index.Find(ctx, p.garden, fresh, ref.String())
		return convert.Keys(found), err
	default:
		found, err := index.FindIn(ctx, p.garden, fresh, string(in), ref.String())
		return convert.Keys(found), err
	}
}
