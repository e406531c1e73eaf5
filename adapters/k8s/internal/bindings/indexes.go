package bindings

import (
	"context"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	securityv1alpha1 "github.com/gardener/gardener/pkg/apis/security/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

// byTarget has an index for each kind of binding. A target is a Secret, other credentials, or a Quota.
var byTarget = map[object.Kind]kube.Index[client.Object]{
	object.SecretBinding: {
		Name:   "secretbindings-by-target",
		Blank:  &gardenv1beta1.SecretBinding{},
		List:   &gardenv1beta1.SecretBindingList{},
		Values: indexValues,
	},
	object.CredentialsBinding: {
		Name:   "credentialsbindings-by-target",
		Blank:  &securityv1alpha1.CredentialsBinding{},
		List:   &securityv1alpha1.CredentialsBindingList{},
		Values: indexValues,
	},
}

// terminating is the value of byTarget that finds the bindings that are being deleted. No namespace has this name.
const terminating = "/terminating"

// indexValues returns the reference to each of a binding's targets, and each target's namespace.
func indexValues(o client.Object) []string {
	targets := FromAPI(o).Targets()
	values := convert.Each(targets, object.Ref.String)
	for _, t := range targets {
		values = append(values, t.Key.Namespace)
	}
	if o.GetDeletionTimestamp() != nil {
		values = append(values, terminating)
	}
	return values
}

var shootsByBinding = kube.Index[*gardenv1beta1.Shoot]{
	Name:   "shoots-by-binding",
	Blank:  &gardenv1beta1.Shoot{},
	List:   &gardenv1beta1.ShootList{},
	Values: func(s *gardenv1beta1.Shoot) []string { return convert.Each(UsedBy(s), object.Ref.String) },
}

// PeekOf is for the map function of a watch. It returns the cached bindings that have a target.
func PeekOf(ctx context.Context, garden *kube.Cluster, target object.Ref) ([]binding.Binding, error) {
	var all []binding.Binding
	for _, kind := range Kinds() {
		found, err := byTarget[kind].Peek(ctx, garden, target.String())
		if err != nil {
			return nil, err
		}
		all = append(all, convert.Each(found, FromAPI)...)
	}
	return all, nil
}

// PeekShoots returns the cached Shoots that name the binding. It waits for no write, so a watch may call it too.
func PeekShoots(ctx context.Context, garden *kube.Cluster, b binding.Binding) ([]object.Key, error) {
	return shootsByBinding.KeysIn(ctx, garden, b.Key.Namespace, b.Ref().String())
}
