package project

import (
	"slices"
	"strings"
)

// DualApproval is one rule of a Project's dualApprovalForDeletion, as it bears on one Shoot.
type DualApproval struct {
	// SelectsShoot is true if the rule's selector matches the Shoot's labels.
	SelectsShoot           bool
	ExemptsServiceAccounts bool
}

// ShootDeletion is a request to delete one of a Project's Shoots.
type ShootDeletion struct {
	// ConfirmedBy is the user who annotated the Shoot for deletion, and RequestedBy the one who now deletes it.
	ConfirmedBy, RequestedBy string
}

// IsSelfConfirmed reports whether one user has taken both steps. If not, dual approval is given.
func (d ShootDeletion) IsSelfConfirmed() bool { return d.ConfirmedBy == d.RequestedBy }

// NeedsSecondUser reports whether one of the rules leaves this deletion to a user who has not confirmed it.
func (d ShootDeletion) NeedsSecondUser(rules []DualApproval) bool {
	byServiceAccount := strings.HasPrefix(d.RequestedBy, "system:serviceaccount:")
	return d.IsSelfConfirmed() && slices.ContainsFunc(rules, func(rule DualApproval) bool {
		exempt := byServiceAccount && rule.ExemptsServiceAccounts
		return rule.SelectsShoot && !exempt
	})
}
