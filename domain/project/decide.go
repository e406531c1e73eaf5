package project

import (
	"fmt"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of a Project's verdicts and events.
const (
	NamespaceReconcileSuccessful object.Reason = "NamespaceReconcileSuccessful"
	NamespaceReconcileFailed     object.Reason = "NamespaceReconcileFailed"
	NamespaceNotEmpty            object.Reason = "NamespaceNotEmpty"
	NamespaceMarkedForDeletion   object.Reason = "NamespaceMarkedForDeletion"
	NamespaceDeletionFailed      object.Reason = "NamespaceDeletionFailed"
	NamespaceChosen              object.Reason = "NamespaceChosen"
	Released                     object.Reason = "Released"
)

const recheck = time.Minute

// Decide says what a Project needs next.
func Decide(f Facts, quotas []QuotaRule) Decision {
	p := f.Project
	switch {
	case !p.Exists(), p.Terminating && !p.Protected:
		return object.Because[Change](object.Gone, "The Project is gone.")
	case p.Terminating:
		return tearDown(f)
	default:
		return setUp(f, quotas)
	}
}

// Failure reports that the changes of a decision could not be made.
func Failure(p Project, cause error) Decision {
	reason := NamespaceReconcileFailed
	if p.Terminating {
		reason = NamespaceDeletionFailed
	}
	return enterPhase(p, Failed, reason, cause.Error(), nil)
}

func setUp(f Facts, quotas []QuotaRule) Decision {
	p, name := f.Project, NamespaceName(f.Project)
	var changes []Change
	if !p.Protected {
		changes = append(changes, Protect{Project: p.Meta})
	}
	if p.Phase == "" {
		changes = append(changes, SetPhase{Project: p.Meta, Phase: Pending})
	}
	if obstacle := namespaceObstacle(p, f.Namespace); obstacle != "" {
		changes = append(changes, revocations(p, f.Access)...)
		d := enterPhase(p, Failed, NamespaceReconcileFailed, obstacle, changes)
		d.Verdict.Blockers = []object.Ref{{Kind: object.Namespace, Key: f.Namespace.Key}}
		d.Again = recheck
		return d
	}
	changes = append(changes, namespaceChanges(p, f.Namespace)...)
	if p.Namespace == "" {
		// This raises the generation, so the rest is left to the pass that sees it.
		d := object.Because[Change](NamespaceChosen, fmt.Sprintf("The Project gets namespace %q.", name))
		d.Changes = append(changes, AssignNamespace{Project: p.Meta, Namespace: name})
		d.Again = object.AtOnce
		return d
	}
	quota, access := quotaChanges(p, f.Quota, quotas), accessChanges(p, f.Access)
	if len(f.Access.Grants) == 0 { // Nobody gets in before the limits hold.
		changes = slices.Concat(changes, quota, access)
	} else { // A ResourceQuota that is refused must not keep a removed member in.
		changes = slices.Concat(changes, access, quota)
	}
	return enterPhase(p, Ready, NamespaceReconcileSuccessful, fmt.Sprintf("Namespace %q is ready.", name), changes)
}

func namespaceObstacle(p Project, n Namespace) string {
	switch {
	case !n.Exists():
		return ""
	case !n.belongsTo(p):
		return fmt.Sprintf("Namespace %q cannot be adopted: it needs the labels %s=%s and %s=%s, "+
			"and must not be annotated with another Project's UID.",
			n.Key.Name, RoleLabel, projectRole, NameLabel, p.Key.Name)
	case n.Terminating:
		return fmt.Sprintf("Namespace %q is being deleted; it will be created anew once it is gone.", n.Key.Name)
	}
	return ""
}

func namespaceChanges(p Project, n Namespace) []Change {
	marked := n.markedFor(p)
	if !n.sameMarks(marked) {
		return []Change{PutNamespace{Project: p.Meta, From: n, To: marked}}
	}
	return nil
}

func tearDown(f Facts) Decision {
	p, n := f.Project, f.Namespace
	deleting := fmt.Sprintf("Namespace %q is being deleted.", n.Key.Name)
	switch {
	case len(f.Shoots) > 0:
		return awaitShoots(f)
	case !n.Exists():
		return release(f, "The namespace is gone.")
	case !n.belongsTo(p):
		return release(f, fmt.Sprintf("Namespace %q is not the Project's and stays.", n.Key.Name))
	case n.Terminating:
		d := enterPhase(p, Terminating, NamespaceMarkedForDeletion, deleting, nil)
		d.Verdict.Blockers = []object.Ref{{Kind: object.Namespace, Key: n.Key}}
		d.Again = recheck
		return d
	case n.kept():
		unmark := PutNamespace{Project: p.Meta, From: n, To: n.unmarked()}
		return release(f, fmt.Sprintf("Namespace %q is kept.", n.Key.Name), unmark)
	}
	d := enterPhase(p, Terminating, NamespaceMarkedForDeletion, deleting, []Change{DeleteNamespace{Namespace: n.Meta}})
	d.Events = []object.Event{object.Normal(object.Project, p.Meta, NamespaceMarkedForDeletion, deleting)}
	d.Confirm, d.Again = true, recheck
	return d
}

// awaitShoots keeps access current: a Project can wait here for weeks, and a
// member who is removed meanwhile must lose it.
func awaitShoots(f Facts) Decision {
	p := f.Project
	var changes []Change
	if f.Namespace.belongsTo(p) {
		changes = accessChanges(p, f.Access)
	} else {
		changes = revocations(p, f.Access)
	}
	message := fmt.Sprintf("Namespace %q still holds Shoots; delete them first.", NamespaceName(p))
	d := enterPhase(p, Terminating, NamespaceNotEmpty, message, changes)
	d.Verdict.Blockers = object.Refs(object.Shoot, f.Shoots)
	return d
}

// release deletes the members' RBAC objects, makes the last changes, and removes the finalizer. Garbage collection
// would leave those objects behind if the Project was deleted with the propagation policy Orphan.
func release(f Facts, message string, last ...Change) Decision {
	p, access := f.Project, f.Access
	if !f.Namespace.belongsTo(p) {
		access.Grants = slices.DeleteFunc(slices.Clone(access.Grants), func(g Grant) bool { return g.Key.Namespace != "" })
	}
	d := object.Because[Change](Released, message)
	d.Changes = slices.Concat(prune(access, Access{}), last, []Change{Release{Project: p.Meta}})
	d.Confirm = true
	return d
}

// enterPhase adds to the changes the write of the phase and its event, unless p's status is up to date.
func enterPhase(p Project, phase Phase, reason object.Reason, message string, changes []Change) Decision {
	d := object.Because[Change](reason, message)
	d.Changes = changes
	if p.Phase == phase && p.ObservedGeneration == p.Generation {
		return d
	}
	event := object.Normal(object.Project, p.Meta, reason, message)
	event.Warning = phase == Failed || reason == NamespaceNotEmpty
	d.Changes = append(d.Changes, SetPhase{Project: p.Meta, Phase: phase})
	d.Events = []object.Event{event}
	return d
}
