package k8s

import (
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

func shootOf(s *gardenv1beta1.Shoot) shoot.Shoot {
	syncPeriod, _ := time.ParseDuration(s.Annotations[constants.ShootSyncPeriod]) // Anything else lengthens nothing.
	return shoot.Shoot{
		Meta:              metaOf(s),
		Seed:              seed.Name(ptr.Deref(s.Spec.SeedName, "")),
		OwnScheduler:      ptr.Deref(s.Spec.SchedulerName, constants.DefaultSchedulerName) != constants.DefaultSchedulerName,
		Provider:          s.Spec.Provider.Type,
		KubernetesVersion: s.Spec.Kubernetes.Version,
		HasWorkers:        len(s.Spec.Provider.Workers) > 0,
		Settings:          shootspec.Settings(s),
		Hibernation:       shootspec.Hibernation(s),
		Maintenance:       shootspec.Maintenance(s),
		Ignored:           object.Truthy(s.Annotations[constants.ShootIgnore]),
		SyncPeriod:        syncPeriod,
		Status:            statusOf(s.Status),
		Health:            shoot.Health{Conditions: convert(s.Status.Conditions, domainCondition), Constraints: convert(s.Status.Constraints, domainCondition)},
		Label:             shoot.Label(s.Labels[constants.ShootStatus]),
	}
}

func statusOf(s gardenv1beta1.ShootStatus) shoot.Status {
	status := shoot.Status{
		Errors:             convert(s.LastErrors, stepErrorOf),
		ObservedGeneration: s.ObservedGeneration,
		Operator:           operatorOf(s.Gardener),
		Seed:               seed.Name(ptr.Deref(s.SeedName, "")),
		TechnicalID:        shoot.TechnicalID(s.TechnicalID),
		UID:                object.UID(s.UID),
		ClusterIdentity:    ptr.Deref(s.ClusterIdentity, ""),
		RetryCycleStart:    timeOf(s.RetryCycleStartTime),
		Hibernated:         s.IsHibernated,
	}
	if op := s.LastOperation; op != nil {
		status.Operation = shoot.Operation{
			Type: shoot.OperationType(op.Type), State: shoot.State(op.State),
			Progress: int(op.Progress), Description: op.Description, Updated: op.LastUpdateTime.UTC(),
		}
	}
	for _, address := range s.AdvertisedAddresses {
		switch address.Name {
		case constants.AdvertisedAddressExternal:
			status.URL = address.URL
		case constants.AdvertisedAddressServiceAccountIssuer:
			status.Issuer = address.URL
		}
	}
	return status
}

// apiShoot returns a Shoot that has these parts of the status and nothing else.
func apiShoot(status shoot.Status, health shoot.Health) *gardenv1beta1.Shoot {
	s := gardenv1beta1.ShootStatus{
		LastErrors:          convert(status.Errors, apiStepError),
		ObservedGeneration:  status.ObservedGeneration,
		Gardener:            apiOperator(status.Operator),
		SeedName:            optional(string(status.Seed)),
		TechnicalID:         string(status.TechnicalID),
		UID:                 types.UID(status.UID),
		ClusterIdentity:     optional(status.ClusterIdentity),
		RetryCycleStartTime: apiTime(status.RetryCycleStart),
		IsHibernated:        status.Hibernated,
		Conditions:          apiConditions(health.Conditions...),
		Constraints:         apiConditions(health.Constraints...),
	}
	if op := status.Operation; op.Type != "" {
		s.LastOperation = &gardenv1beta1.LastOperation{
			Type: gardenv1beta1.LastOperationType(op.Type), State: gardenv1beta1.LastOperationState(op.State),
			Progress: int32(op.Progress), Description: op.Description, LastUpdateTime: metav1.NewTime(op.Updated),
		}
	}
	if status.URL != "" {
		s.AdvertisedAddresses = []gardenv1beta1.ShootAdvertisedAddress{{Name: constants.AdvertisedAddressExternal, URL: status.URL}}
	}
	if status.Issuer != "" {
		s.AdvertisedAddresses = append(s.AdvertisedAddresses, gardenv1beta1.ShootAdvertisedAddress{Name: constants.AdvertisedAddressServiceAccountIssuer, URL: status.Issuer})
	}
	return &gardenv1beta1.Shoot{Status: s}
}

func stepErrorOf(e gardenv1beta1.LastError) shoot.StepError {
	return shoot.StepError{
		Step: shoot.StepName(ptr.Deref(e.TaskID, "")), Description: e.Description, Updated: timeOf(e.LastUpdateTime),
		Codes: convert(e.Codes, func(c gardenv1beta1.ErrorCode) shoot.ErrorCode { return shoot.ErrorCode(c) }),
	}
}

func apiStepError(e shoot.StepError) gardenv1beta1.LastError {
	return gardenv1beta1.LastError{
		TaskID: optional(string(e.Step)), Description: e.Description, LastUpdateTime: apiTime(e.Updated),
		Codes: convert(e.Codes, func(c shoot.ErrorCode) gardenv1beta1.ErrorCode { return gardenv1beta1.ErrorCode(c) }),
	}
}
