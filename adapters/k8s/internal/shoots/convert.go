package shoots

import (
	"time"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/shootspec"
	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// FromAPI returns the domain's form of a Shoot.
func FromAPI(s *gardenv1beta1.Shoot) shoot.Shoot {
	// An annotation that is absent or no duration gives zero, which does not lengthen the period.
	syncPeriod, _ := time.ParseDuration(s.Annotations[constants.ShootSyncPeriod])
	networking := ptr.Deref(s.Spec.Networking, gardenv1beta1.Networking{})
	scheduler := ptr.Deref(s.Spec.SchedulerName, constants.DefaultSchedulerName)
	// A malformed request, which Espalier's API refuses, asks for nothing.
	restore, _ := backup.ParseRestore(s.Annotations[backup.RestoreAnnotation])
	task, _ := backup.ParseTask(s.Annotations[backup.TaskAnnotation])
	on, destination := convert.Whereabouts(s)
	return shoot.Shoot{
		Meta:              convert.Meta(s),
		Seed:              on,
		Destination:       destination,
		SeedIsOff:         seed.Name(s.Annotations[shoot.ConfirmSeedIsOff]),
		Restore:           restore,
		BackupTask:        task,
		OwnScheduler:      scheduler != constants.DefaultSchedulerName,
		Provider:          s.Spec.Provider.Type,
		Region:            s.Spec.Region,
		Labels:            s.Labels,
		ForTesting:        ptr.Deref(s.Spec.Purpose, "") == gardenv1beta1.ShootPurposeTesting,
		Tolerations:       shootspec.Tolerations(s),
		UseAsSeed:         s.Annotations[shoot.UseAsSeed],
		PodRange:          ptr.Deref(networking.Pods, ""),
		KubernetesVersion: s.Spec.Kubernetes.Version,
		Network:           ptr.Deref(networking.Type, ""),
		NodeRange:         ptr.Deref(networking.Nodes, ""),
		Pools:             shootspec.Pools(s),
		Extensions:        shootspec.Choices(s.Spec.Extensions),
		Domain:            shootspec.Domain(s),
		Tasks:             convert.Strings[shoot.Task](shootspec.List(s.Annotations[constants.ShootTasks])),
		Forced:            object.Truthy(s.Annotations[constants.AnnotationConfirmationForceDeletion]),
		Settings:          shootspec.Settings(s),
		Confirmation:      shootspec.Confirmation(s),
		Availability:      shootspec.Availability(s),
		Hibernation:       shootspec.Hibernation(s),
		Maintenance:       maintenanceOf(s),
		Upgrade:           UpgradeOf(s),
		Ignored:           object.Truthy(s.Annotations[constants.ShootIgnore]),
		SyncPeriod:        syncPeriod,
		Status:            StatusOf(s.Status),
		Label:             shoot.Label(s.Labels[constants.ShootStatus]),
		Health: shoot.Health{
			Conditions:  convert.Conditions(s.Status.Conditions),
			Constraints: convert.Conditions(s.Status.Constraints),
		},
	}
}

func maintenanceOf(s *gardenv1beta1.Shoot) shoot.Maintenance {
	m := shootspec.Maintenance(s)
	last := s.Status.LastMaintenance
	if last != nil && last.State == gardenv1beta1.LastOperationStateFailed {
		m.Failure = ptr.Deref(last.FailureReason, last.Description)
	}
	return m
}

// StatusOf returns the domain's form of a Shoot's status, without its health.
func StatusOf(s gardenv1beta1.ShootStatus) shoot.Status {
	status := shoot.Status{
		Operation:          operationOf(s.LastOperation),
		Errors:             convert.Each(s.LastErrors, stepErrorOf),
		ObservedGeneration: s.ObservedGeneration,
		Operator:           convert.Operator(s.Gardener),
		Seed:               seed.Name(ptr.Deref(s.SeedName, "")),
		TechnicalID:        shoot.TechnicalID(s.TechnicalID),
		UID:                object.UID(s.UID),
		ClusterIdentity:    ptr.Deref(s.ClusterIdentity, ""),
		RetryCycleStart:    convert.Time(s.RetryCycleStartTime),
		Hibernated:         s.IsHibernated,
		Rotation:           shootspec.Rotation(s.Credentials),
	}
	if n := s.Networking; n != nil {
		status.Networks = shoot.Networks{Nodes: n.Nodes, Pods: n.Pods, Services: n.Services, Egress: n.EgressCIDRs}
	}
	for _, address := range s.AdvertisedAddresses {
		switch address.Name {
		case constants.AdvertisedAddressExternal:
			status.URL = address.URL
		case constants.AdvertisedAddressInternal:
			status.InternalURL = address.URL
		case constants.AdvertisedAddressServiceAccountIssuer:
			status.Issuer = address.URL
		}
	}
	return status
}

func operationOf(op *gardenv1beta1.LastOperation) shoot.Operation {
	if op == nil {
		return shoot.Operation{}
	}
	return shoot.Operation{
		Type:        shoot.OperationType(op.Type),
		State:       shoot.State(op.State),
		Progress:    int(op.Progress),
		Description: op.Description,
		Updated:     op.LastUpdateTime.UTC(),
	}
}

// apiStatus is the inverse of StatusOf, with the health.
func apiStatus(status shoot.Status, health shoot.Health) gardenv1beta1.ShootStatus {
	s := gardenv1beta1.ShootStatus{
		LastErrors:          convert.Each(status.Errors, apiStepError),
		ObservedGeneration:  status.ObservedGeneration,
		Gardener:            convert.APIOperator(status.Operator),
		SeedName:            convert.Optional(string(status.Seed)),
		TechnicalID:         string(status.TechnicalID),
		UID:                 types.UID(status.UID),
		ClusterIdentity:     convert.Optional(status.ClusterIdentity),
		RetryCycleStartTime: convert.APITime(status.RetryCycleStart),
		IsHibernated:        status.Hibernated,
		Credentials:         shootspec.Credentials(status.Rotation),
		Conditions:          convert.APIConditions(health.Conditions...),
		Constraints:         convert.APIConditions(health.Constraints...),
	}
	if op := status.Operation; op.Type != "" {
		s.LastOperation = &gardenv1beta1.LastOperation{
			Type:           gardenv1beta1.LastOperationType(op.Type),
			State:          gardenv1beta1.LastOperationState(op.State),
			Progress:       int32(op.Progress),
			Description:    op.Description,
			LastUpdateTime: metav1.NewTime(op.Updated),
		}
	}
	n := status.Networks
	if len(n.Nodes)+len(n.Pods)+len(n.Services)+len(n.Egress) > 0 {
		s.Networking = &gardenv1beta1.NetworkingStatus{
			Nodes:       n.Nodes,
			Pods:        n.Pods,
			Services:    n.Services,
			EgressCIDRs: n.Egress,
		}
	}
	for _, address := range []gardenv1beta1.ShootAdvertisedAddress{
		{Name: constants.AdvertisedAddressExternal, URL: status.URL},
		{Name: constants.AdvertisedAddressInternal, URL: status.InternalURL},
		{Name: constants.AdvertisedAddressServiceAccountIssuer, URL: status.Issuer},
	} {
		if address.URL != "" {
			s.AdvertisedAddresses = append(s.AdvertisedAddresses, address)
		}
	}
	return s
}

func stepErrorOf(e gardenv1beta1.LastError) shoot.StepError {
	return shoot.StepError{
		Step:        shoot.StepName(ptr.Deref(e.TaskID, "")),
		Description: e.Description,
		Updated:     convert.Time(e.LastUpdateTime),
		Codes:       convert.Strings[shoot.ErrorCode](e.Codes),
	}
}

func apiStepError(e shoot.StepError) gardenv1beta1.LastError {
	return gardenv1beta1.LastError{
		TaskID:         convert.Optional(string(e.Step)),
		Description:    e.Description,
		LastUpdateTime: convert.APITime(e.Updated),
		Codes:          convert.Strings[gardenv1beta1.ErrorCode](e.Codes),
	}
}
