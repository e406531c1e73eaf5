package binding_test

import (
	"fmt"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
)

func ExampleDecide() {
	secret := binding.Target{
		Kind: object.Secret,
		Meta: object.Meta{Key: object.Key{Namespace: "garden-dev", Name: "keys"}, UID: "1"},
	}
	cloud := binding.Binding{
		Kind:        object.SecretBinding,
		Meta:        object.Meta{UID: "2", Protected: true},
		Credentials: secret.Ref(),
	}

	d := binding.Decide(binding.Facts{Binding: cloud, Targets: []binding.Target{secret}})
	fmt.Println(d.Verdict.Message, d.Changes[0].(binding.Mark).To.Finalizers)
	// Output: Secret garden-dev/keys is protected. [gardener.cloud/secretbinding]
}
