// Package project holds the rules for Projects. Each rule takes plain facts and returns a Decision.
//
//   - stale.go: why a Project is called stale, and when it is deleted for that ([CheckStale]). forecast.go
//     works out the dates in advance.
//   - activity.go: which changes count as use of a Project, and so keep it from going stale ([IsActivity]).
//   - decide.go: setting a Project up and deleting it ([Decide]). namespace.go has the rules for its namespace.
//   - member.go and access.go: the members' roles, and the RBAC objects that follow from them ([WantedAccess]).
//   - privilege.go: who may change the members ([NeedsManageMembers]).
//   - approval.go: which deletions need a second person's approval ([DualApproval]).
//   - quota.go: the Project's ResourceQuota, and the room in it for its Shoots' objects ([Size]).
package project

import (
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// Phase is a Project's status.phase.
type Phase string

// The phases of a Project.
const (
	Pending     Phase = "Pending"
	Ready       Phase = "Ready"
	Failed      Phase = "Failed"
	Terminating Phase = "Terminating"
)

// Project is a team: one namespace and the members who may use it.
type Project struct {
	object.Meta
	Labels map[string]string
	// Namespace is empty until the user or the controller has chosen one.
	Namespace string
	// Owner is the zero Subject if there is none.
	Owner   Subject
	Members []Member

	Phase              Phase
	ObservedGeneration int64
	LastActivity       time.Time
	Staleness          Staleness
}

// Facts is everything that Decide reads.
type Facts struct {
	Project Project
	// Namespace is the one that NamespaceName names.
	Namespace Namespace
	// Shoots are those in that namespace.
	Shoots []object.Key
	// Access is what exists of WantedAccess, and of the Project's former
	// extension roles.
	Access Access
	// Quota is the one named ResourceQuotaName.
	Quota ResourceQuota
}

// Decision is the outcome of a rule about a Project.
type Decision = object.Decision[Change]

// Change is one write that a Project needs.
type Change interface{ isChange() }

type (
	// Protect adds the Project's finalizer.
	Protect struct{ Project object.Meta }
	// Release removes the Project's finalizer.
	Release struct{ Project object.Meta }
	// SetPhase writes the phase, and the Project's generation as observed.
	SetPhase struct {
		Project object.Meta
		Phase   Phase
	}
	// AssignNamespace fills spec.namespace.
	AssignNamespace struct {
		Project   object.Meta
		Namespace string
	}
	// PutNamespace creates the namespace or changes its labels, annotations and owner.
	PutNamespace struct {
		Project  object.Meta
		From, To Namespace
	}
	// DeleteNamespace deletes the namespace and all that is in it.
	DeleteNamespace struct{ Namespace object.Meta }
	// PutRole creates or repairs a ClusterRole.
	PutRole struct {
		Project object.Meta
		Role    Role
	}
	// PutGrant creates or repairs a RoleBinding or ClusterRoleBinding.
	PutGrant struct {
		Project object.Meta
		Grant   Grant
	}
	// DeleteRole deletes a ClusterRole.
	DeleteRole struct{ Name string }
	// DeleteGrant deletes a RoleBinding or ClusterRoleBinding.
	DeleteGrant struct{ Key object.Key }
	// RecordActivity writes status.lastActivityTimestamp.
	RecordActivity struct {
		Project object.Meta
		At      time.Time
	}
	// SetStaleness writes the two timestamps of staleness.
	SetStaleness struct {
		Project   object.Meta
		Staleness Staleness
	}
	// Delete confirms the Project's deletion and asks for it.
	Delete struct {
		Project object.Meta
		At      time.Time
	}
	// PutResourceQuota creates the Project's ResourceQuota, or changes it at the given revision.
	PutResourceQuota struct {
		Project object.Meta
		Quota   ResourceQuota
	}
	// Resize sets some limits and annotations of a ResourceQuota, and leaves the others.
	Resize struct {
		Quota       object.Meta
		Annotations map[string]string
		Limits      map[string]int64
	}
)

func (Protect) isChange()          {}
func (Release) isChange()          {}
func (SetPhase) isChange()         {}
func (AssignNamespace) isChange()  {}
func (PutNamespace) isChange()     {}
func (DeleteNamespace) isChange()  {}
func (PutRole) isChange()          {}
func (PutGrant) isChange()         {}
func (DeleteRole) isChange()       {}
func (DeleteGrant) isChange()      {}
func (RecordActivity) isChange()   {}
func (SetStaleness) isChange()     {}
func (Delete) isChange()           {}
func (PutResourceQuota) isChange() {}
func (Resize) isChange()           {}
