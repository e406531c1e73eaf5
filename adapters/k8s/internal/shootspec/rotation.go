package shootspec

import (
	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/domain/rotation"
)

// Rotation reads status.credentials, which may be nil.
func Rotation(credentials *gardenv1beta1.ShootCredentials) rotation.Status {
	all := value(value(credentials).Rotation)
	progress := func(
		phase gardenv1beta1.CredentialsRotationPhase, began, prepared, asked, ended *metav1.Time,
	) rotation.Progress {
		return rotation.Progress{
			Phase:      rotation.Phase(phase),
			Preparing:  convert.Time(began),
			Prepared:   convert.Time(prepared),
			Completing: convert.Time(asked),
			Completed:  convert.Time(ended),
		}
	}
	ca, sa, key := value(all.CertificateAuthorities), value(all.ServiceAccountKey), value(all.ETCDEncryptionKey)
	return rotation.Status{
		CAs: progress(ca.Phase,
			ca.LastInitiationTime, ca.LastInitiationFinishedTime, ca.LastCompletionTriggeredTime, ca.LastCompletionTime),
		ServiceAccountKey: progress(sa.Phase,
			sa.LastInitiationTime, sa.LastInitiationFinishedTime, sa.LastCompletionTriggeredTime, sa.LastCompletionTime),
		EncryptionKey: progress(key.Phase,
			key.LastInitiationTime, key.LastInitiationFinishedTime, key.LastCompletionTriggeredTime, key.LastCompletionTime),
	}
}

// Credentials is the inverse of Rotation.
func Credentials(s rotation.Status) *gardenv1beta1.ShootCredentials {
	if s == (rotation.Status{}) {
		return nil
	}
	all := &gardenv1beta1.ShootCredentialsRotation{}
	if p := s.CAs; p.Phase != "" {
		all.CertificateAuthorities = &gardenv1beta1.CARotation{
			Phase:                       gardenv1beta1.CredentialsRotationPhase(p.Phase),
			LastInitiationTime:          convert.APITime(p.Preparing),
			LastInitiationFinishedTime:  convert.APITime(p.Prepared),
			LastCompletionTriggeredTime: convert.APITime(p.Completing),
			LastCompletionTime:          convert.APITime(p.Completed),
		}
	}
	if p := s.ServiceAccountKey; p.Phase != "" {
		all.ServiceAccountKey = &gardenv1beta1.ServiceAccountKeyRotation{
			Phase:                       gardenv1beta1.CredentialsRotationPhase(p.Phase),
			LastInitiationTime:          convert.APITime(p.Preparing),
			LastInitiationFinishedTime:  convert.APITime(p.Prepared),
			LastCompletionTriggeredTime: convert.APITime(p.Completing),
			LastCompletionTime:          convert.APITime(p.Completed),
		}
	}
	if p := s.EncryptionKey; p.Phase != "" {
		all.ETCDEncryptionKey = &gardenv1beta1.ETCDEncryptionKeyRotation{
			Phase:                       gardenv1beta1.CredentialsRotationPhase(p.Phase),
			LastInitiationTime:          convert.APITime(p.Preparing),
			LastInitiationFinishedTime:  convert.APITime(p.Prepared),
			LastCompletionTriggeredTime: convert.APITime(p.Completing),
			LastCompletionTime:          convert.APITime(p.Completed),
			AutoCompleteAfterPrepared:   new(true),
		}
	}
	return &gardenv1beta1.ShootCredentials{Rotation: all}
}
