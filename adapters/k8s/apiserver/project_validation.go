package apiserver

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gardener/gardener/pkg/apis/core"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/apiserver/internal/check"
	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/project"
)

const (
	maxProjectName   = 10
	maxExtensionRole = 20
	maxMembers       = 1000
)

func validateProject(p, old *core.Project) field.ErrorList {
	was := value(old)
	var nameErrs field.ErrorList
	// The name becomes part of a namespace and of technical IDs. A stored Project with a dot in it stays writable.
	if old == nil {
		nameErrs = validateShortName(p.Name, maxProjectName)
	}
	errs := slices.Concat(
		nameErrs,
		validateProjectNamespace(p.Spec.Namespace, specPath.Child("namespace")),
		validateFreeText(p.Spec.Description, specPath.Child("description")),
		validateFreeText(p.Spec.Purpose, specPath.Child("purpose")),
		validateSubject(p.Spec.Owner, specPath.Child("owner")),
		validateMembers(p.Spec.Members, specPath.Child("members")),
		validateProjectTolerations(value(p.Spec.Tolerations), specPath.Child("tolerations")),
		validateDualApproval(p.Spec.DualApprovalForDeletion, specPath.Child("dualApprovalForDeletion")),
		check.ImmutableOnceSet(p.Spec.Namespace, was.Spec.Namespace, specPath.Child("namespace")),
		check.ImmutableOnceSet(p.Spec.CreatedBy, was.Spec.CreatedBy, specPath.Child("createdBy")),
	)
	if was.Spec.Owner != nil && p.Spec.Owner == nil {
		errs = append(errs, field.Required(specPath.Child("owner"), "it can be changed, but not unset"))
	}
	if was.Status.Phase != "" {
		errs = append(errs, check.Required(string(p.Status.Phase), statusPath.Child("phase"))...)
	}
	return errs
}

func validateProjectNamespace(namespace *string, path *field.Path) field.ErrorList {
	if namespace == nil {
		return nil
	}
	problems := validation.IsDNS1123Label(*namespace)
	if *namespace != project.GardenNamespace && !strings.HasPrefix(*namespace, "garden-") {
		problems = append(problems, `must be "garden" or start with "garden-"`)
	}
	return check.Invalid(path, *namespace, problems)
}

func validateFreeText(text *string, path *field.Path) field.ErrorList {
	if text == nil {
		return nil
	}
	const punctuation = `.,:-_/\`
	unwanted := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsSpace(r) && !strings.ContainsRune(punctuation, r)
	}
	if strings.ContainsFunc(*text, unwanted) {
		return check.Invalid(path, *text, []string{"may hold only letters, digits, white space and " + punctuation})
	}
	return check.Required(*text, path)
}

func validateSubject(s *rbacv1.Subject, path *field.Path) field.ErrorList {
	if s == nil {
		return nil
	}
	var errs field.ErrorList
	switch s.Kind {
	case rbacv1.ServiceAccountKind:
		errs = slices.Concat(
			check.Text(s.Name, validation.IsDNS1123Subdomain, path.Child("name")),
			check.Text(s.Namespace, validation.IsDNS1123Label, path.Child("namespace")),
		)
	case rbacv1.UserKind, rbacv1.GroupKind:
		errs = check.Required(s.Name, path.Child("name"))
		if s.Namespace != "" {
			errs = append(errs, field.Forbidden(path.Child("namespace"), "only a ServiceAccount has one"))
		}
	default:
		return check.OneOf(s.Kind, path.Child("kind"), rbacv1.UserKind, rbacv1.GroupKind, rbacv1.ServiceAccountKind)
	}
	groupOfKind := rbac.APISubject(rbac.SubjectOf(*s)).APIGroup
	return append(errs, check.OneOf(s.APIGroup, path.Child("apiGroup"), groupOfKind)...)
}

func validateMembers(members []core.ProjectMember, path *field.Path) field.ErrorList {
	if len(members) > maxMembers {
		return field.ErrorList{field.TooMany(path, len(members), maxMembers)}
	}
	identity := func(m core.ProjectMember) project.Subject { return rbac.SubjectOf(m.Subject).Canonical() }
	errs := check.Unique(members, path, identity)
	for i, m := range members {
		at := path.Index(i)
		errs = slices.Concat(errs,
			validateSubject(&m.Subject, at),
			check.Distinct(m.Roles, at.Child("roles")),
		)
		if strings.HasPrefix(m.Name, "system:serviceaccount:") && identity(m).Kind == project.User {
			errs = append(errs, field.Invalid(at.Child("name"), m.Name, "must be system:serviceaccount:NAMESPACE:NAME"))
		}
		for j, role := range m.Roles {
			errs = append(errs, validateRole(role, at.Child("roles").Index(j))...)
		}
	}
	if owners := ownerRoles(members, path); len(owners) > 1 {
		errs = append(errs, field.Forbidden(owners[1], "only one member may have the role owner"))
	}
	return errs
}

func validateRole(role string, path *field.Path) field.ErrorList {
	extension, isExtension := project.MemberRole(role).Extension()
	if !isExtension {
		return check.OneOf(project.MemberRole(role), path, project.Owner, project.Admin, project.Viewer,
			project.UserAccessManager, project.ServiceAccountManager, "extension:NAME")
	}
	errs := check.Invalid(path, role, content.IsPathSegmentName(extension))
	if len(extension) > maxExtensionRole {
		errs = append(errs, field.TooLong(path, role, maxExtensionRole))
	}
	return errs
}

func validateProjectTolerations(t core.ProjectTolerations, path *field.Path) field.ErrorList {
	return slices.Concat(
		validateTolerations(t.Whitelist, path.Child("whitelist")),
		validateTolerations(t.Defaults, path.Child("defaults")),
		validateWhitelisted(t.Defaults, t.Whitelist, path.Child("defaults")),
	)
}

func validateDualApproval(rules []core.DualApprovalForDeletion, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	seen := map[string]bool{}
	for i, rule := range rules {
		at := path.Index(i)
		errs = slices.Concat(errs,
			check.OneOf(rule.Resource, at.Child("resource"), "shoots"),
			check.Selector(&rule.Selector, at.Child("selector")),
		)
		if seen[rule.Resource] {
			errs = append(errs, field.Duplicate(at.Child("resource"), rule.Resource))
		}
		seen[rule.Resource] = true
	}
	return errs
}
