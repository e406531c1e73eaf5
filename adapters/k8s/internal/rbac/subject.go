// Package rbac converts between RBAC subjects and the domain's.
package rbac

import (
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/espalier-project/espalier/domain/project"
)

// SubjectOf returns the domain's form of a subject.
func SubjectOf(s rbacv1.Subject) project.Subject {
	return project.Subject{Kind: project.SubjectKind(s.Kind), Namespace: s.Namespace, Name: s.Name}
}

// APISubject returns the API's form of a subject.
func APISubject(s project.Subject) rbacv1.Subject {
	subject := rbacv1.Subject{Kind: string(s.Kind), Namespace: s.Namespace, Name: s.Name}
	if s.Kind != project.ServiceAccount {
		subject.APIGroup = rbacv1.GroupName
	}
	return subject
}

// MemberOf returns the domain's form of a Project member.
func MemberOf(subject rbacv1.Subject, roles []string) project.Member {
	member := project.Member{Subject: SubjectOf(subject)}
	for _, role := range roles {
		member.Roles = append(member.Roles, project.MemberRole(role))
	}
	return member
}
