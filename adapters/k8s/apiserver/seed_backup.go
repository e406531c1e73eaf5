package apiserver

import (
	"github.com/gardener/gardener/pkg/apis/core"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/seedbackup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
)

// backupOf takes nil for a Seed that is not stored yet.
func backupOf(s *core.Seed) seed.Backup {
	return seedbackup.Request(value(value(s).Spec.Backup).ProviderConfig, value(s).Annotations)
}

func confirmBackup(s, old *core.Seed) {
	if backupOf(s).IsConfirmedAfter(backupOf(old)) {
		metav1.SetMetaDataAnnotation(&s.ObjectMeta, seed.ConfirmBackup, "true")
	} else {
		delete(s.Annotations, seed.ConfirmBackup)
	}
}

func validateBackupStore(s *core.Seed) field.ErrorList {
	if backupOf(s).URL == "" {
		return nil
	}
	at := specPath.Child("backup")
	isSecret := value(s.Spec.Backup.CredentialsRef).Kind == string(object.Secret)
	errs := check.RequiredIf(!isSecret, at.Child("credentialsRef"), "a Secret must have the backups' key")
	if _, err := seedbackup.Parse(s.Spec.Backup.ProviderConfig); err != nil {
		errs = append(errs, field.Invalid(at.Child("providerConfig"), field.OmitValueType{}, err.Error()))
	}
	return errs
}

func seedWarnings(s *core.Seed) []string {
	switch request := backupOf(s); {
	case s.Spec.Backup != nil && request.URL == "":
		return []string{"spec.backup: without a url in providerConfig, this only installs the provider's extension"}
	case request.Unconfirmed() != "":
		return []string{request.Unconfirmed()}
	}
	return nil
}
