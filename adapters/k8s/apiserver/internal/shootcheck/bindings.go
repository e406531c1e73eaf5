package shootcheck

import (
	"slices"

	"github.com/gardener/gardener/pkg/apis/core"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
)

// localProvider has no account to be paid from, so a binding is optional for its Shoots.
const localProvider = "local"

var (
	secretBindingPath      = specPath.Child("secretBindingName")
	credentialsBindingPath = specPath.Child("credentialsBindingName")
)

func bindings(spec *core.ShootSpec) field.ErrorList {
	hasBoth := spec.SecretBindingName != nil && spec.CredentialsBindingName != nil
	hasNone := check.Value(spec.SecretBindingName) == "" && check.Value(spec.CredentialsBindingName) == ""
	needsOne := hasWorkers(spec) && spec.Provider.Type != localProvider
	return slices.Concat(
		check.ForbiddenIf(hasBoth, secretBindingPath, "name either this or credentialsBindingName"),
		check.RequiredIf(needsOne && hasNone, credentialsBindingPath, "workers need this or secretBindingName"),
	)
}

// bindingChange keeps the credentials that the machines were made with within reach. A Shoot without workers has
// made nothing with its binding, and may drop it.
func bindingChange(spec, was *core.ShootSpec) field.ErrorList {
	if !hasWorkers(was) {
		return nil
	}
	secret, oldSecret := check.Value(spec.SecretBindingName), check.Value(was.SecretBindingName)
	credentials, oldCredentials := check.Value(spec.CredentialsBindingName), check.Value(was.CredentialsBindingName)
	migrates := secret == "" && credentials != ""
	return slices.Concat(
		check.ForbiddenIf(oldCredentials != "" && credentials == "", credentialsBindingPath,
			"it can be replaced with another CredentialsBinding, but not taken away"),
		check.ForbiddenIf(oldSecret != "" && secret != oldSecret && !migrates, secretBindingPath,
			"it can only be replaced with a credentialsBindingName"),
	)
}
