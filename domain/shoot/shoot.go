// Package shoot holds the rules for Shoots. Each rule takes plain facts and returns a Decision.
//
// Placing a Shoot:
//
//   - schedule.go: which Seed it gets ([Schedule]).
//   - unserved.go: what its status says while no process serves that Seed ([AwaitSeed], [LoseTouch]).
//
// Its operations:
//
//   - lifecycle.go: when an operation starts, and when a stale one is aborted ([Decide], [AbortStale]).
//   - due.go: why none starts now, such as backoff or the sync period. spread.go keeps Shoots from coinciding.
//   - room.go: how it waits while its Seed runs as many control planes as it may.
//   - generation.go: which edits ask for an operation ([Edit]).
//   - flow.go: the table of each operation's steps ([Flow]). step_ids.go has their IDs.
//   - conclude.go: the status that follows from the steps' outcomes ([Conclude]). errors.go has the error codes.
//   - orders.go and dns.go: which extension objects it wants. delivery.go reconciles and deletes them.
//   - controlplane.go: the control plane that it wants. start.go handles one that does not start.
//   - availability.go: when its control plane is highly available. confirmation.go: when old settings count.
//   - nodes.go: what its control plane and its cluster need for nodes, and how those are checked.
//   - cleanup.go: what a deletion takes out of its cluster ([CleanupKinds]).
//   - hosting.go: why a Shoot that hosts other Shoots keeps running.
//   - flow_data.go: the steps that save and restore its data. data.go has what they decide.
//   - move.go: how it leaves one Seed and arrives on another.
//   - flow_rotation.go: the steps that rotate its credentials.
//
// Its health, which Gardener calls care:
//
//   - care.go: its conditions and constraints ([Care]). label.go has its status label.
//   - checks.go: the checks of the control plane and the webhooks. reports.go has those of the extensions.
//   - backup_ready.go: the condition of its backups ([CheckBackup]).
//
// Its calendar:
//
//   - maintenance.go: how its versions are updated and reported ([DecideMaintenance]). window.go says when.
//   - updates.go: which versions of Kubernetes and of machine images move together, and why.
//   - successor.go: which of a profile's versions (offers.go) follows another.
//   - upgrade.go: whether a new version has broken it, which stops maintenance and rollouts ([Shoot.Fitness]).
//   - forecast.go: the updates that will be forced on it ([Forecast]).
//   - hibernation.go: its hibernation schedules ([FollowSchedule]).
//   - hibernation_check.go: when a webhook keeps it from being hibernated ([Health.CheckHibernation]).
//   - sleep.go: its hibernation while it is idle ([DecideSleep]).
//   - refusal.go: what follows when the API refuses maintenance or a schedule ([Refused]).
//
// admins.go says who has access to the cluster.
package shoot

import (
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/backup"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rotation"
	"github.com/espalier-project/espalier/domain/seed"
)

// TechnicalID names a Shoot's control plane and its namespace on the Seed.
type TechnicalID string

// Project returns the name of the Shoot's Project. That is unambiguous, because no Project's name has "--" in it.
func (id TechnicalID) Project() string {
	name, _, _ := strings.Cut(strings.TrimPrefix(string(id), "shoot--"), "--")
	return name
}

// Shoot is a Kubernetes cluster that a user ordered.
type Shoot struct {
	object.Meta
	// Seed is the one that works on the Shoot. It is empty until the Shoot is scheduled.
	Seed seed.Name
	// Destination is the Seed that its spec names, while the Shoot is still on another. See [Whereabouts].
	Destination seed.Name
	// SeedIsOff is the value of the annotation [ConfirmSeedIsOff].
	SeedIsOff seed.Name
	// OwnScheduler is true if the Shoot asks for a scheduler other than the default.
	OwnScheduler     bool
	Labels           map[string]string
	Provider, Region string
	// ForTesting is true if its purpose is "testing". It may then run on a Seed in any region.
	ForTesting  bool
	Tolerations []seed.Taint
	// UseAsSeed is the value of the annotation shoot.gardener.cloud/use-as-seed.
	UseAsSeed         string
	KubernetesVersion string
	// Network is the type of its networking, and the ranges are CIDRs, if known.
	Network, NodeRange, PodRange string
	Pools                        []Pool
	// Extensions has the types that it lists: true if enabled, false if disabled.
	Extensions map[string]bool
	// Domain has a provider only if the Shoot brings its own.
	Domain       seed.Domain
	Settings     Settings
	Confirmation Confirmation
	Availability Availability
	Hibernation  Hibernation
	Maintenance  Maintenance
	Upgrade      Upgrade
	// Ignored and SyncPeriod come from annotations, which count only where the Policy respects them.
	Ignored    bool
	SyncPeriod time.Duration
	Tasks      []Task
	// Forced is true if its deletion is to skip all cleaning up.
	Forced bool
	// Restore and BackupTask are what its annotations ask of its backups.
	Restore    backup.Restore
	BackupTask backup.Task

	Status Status
	Health Health
	Label  Label
}

// Health is the part of a Shoot's status that care owns, with any entries that others have added.
type Health struct {
	Conditions  []object.Condition
	Constraints []object.Condition
}

// without returns the health without a constraint.
func (h Health) without(constraint object.ConditionType) Health {
	h.Constraints = withoutType(h.Constraints, constraint)
	return h
}

func withoutType(conditions []object.Condition, t object.ConditionType) []object.Condition {
	return slices.DeleteFunc(slices.Clone(conditions), func(c object.Condition) bool { return c.Type == t })
}

// Status is the part of a Shoot's status that its lifecycle owns.
type Status struct {
	Operation          Operation
	Errors             []StepError
	ObservedGeneration int64
	Operator           object.Operator
	Seed               seed.Name
	TechnicalID        TechnicalID
	// UID is set before anything is created for the Shoot.
	UID             object.UID
	ClusterIdentity string
	RetryCycleStart time.Time
	Hibernated      bool
	Networks        Networks
	// These are the advertised addresses "external", "internal" and "service-account-issuer".
	URL, InternalURL, Issuer string

	Rotation rotation.Status
}

// OperationType says what an operation is for.
type OperationType string

// The types of operation.
const (
	Create    OperationType = "Create"
	Reconcile OperationType = "Reconcile"
	Delete    OperationType = "Delete"
	// Migrate takes a Shoot off its Seed, and Restore then brings it up on the next.
	Migrate OperationType = "Migrate"
	Restore OperationType = "Restore"
)

// State says how an operation stands.
type State string

// The states of an operation. Error is retried with backoff; Failed waits for a new spec or a retry.
const (
	Pending    State = "Pending"
	Processing State = "Processing"
	Succeeded  State = "Succeeded"
	Error      State = "Error"
	Failed     State = "Failed"
	Aborted    State = "Aborted"
)

// Operation is status.lastOperation. The zero value is an absent one.
type Operation struct {
	Type        OperationType
	State       State
	Progress    int
	Description string
	Updated     time.Time
}

// sameAs compares two operations, and ignores when they were written.
func (o Operation) sameAs(other Operation) bool {
	o.Updated = other.Updated
	return o == other
}

// nextType returns the type of the operation that the Shoot needs.
func (s Shoot) nextType() OperationType {
	op := s.Status.Operation
	switch {
	case s.Terminating:
		return Delete
	case s.isArriving():
		return Restore
	case s.hasBegunToLeave():
		return Migrate
	case op.Type == "", op.Type == Create && op.State != Succeeded:
		return Create
	default:
		return Reconcile
	}
}
