package apiserver

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gardener/gardener/pkg/apis/core"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/espalier-project/espalier/adapters/k8s/internal/rbac"
	"github.com/espalier-project/espalier/domain/project"
)

const (
	maxProjectName   = 10
	maxExtensionRole = 20
	maxMembers       = 1000
)

// prepareProject makes the owner a member, and the only one with that role.
func prepareProject(p, _ *core.Project) {
	team := teamOf(p)
	// Which of several would-be owners is meant is not for us to guess.
	if p.Spec.Owner == nil || len(ownerRoles(p.Spec.Members, nil)) > 1 {
		return
	}
	for i, m := range project.WithOwner(team.Members, team.Owner) {
		if i == len(p.Spec.Members) {
			p.Spec.Members = append(p.Spec.Members, core.ProjectMember{Subject: *p.Spec.Owner})
		}
		p.Spec.Members[i].Roles = convert(m.Roles, func(r project.MemberRole) string { return string(r) })
	}
}

// ownerRoles returns where in the members the role owner stands.
func ownerRoles(members []core.ProjectMember, path *field.Path) []*field.Path {
	var places []*field.Path
	for i, m := range members {
		if j := slices.Index(m.Roles, core.ProjectMemberOwner); j >= 0 {
			places = append(places, path.Index(i).Child("roles").Index(j))
		}
	}
	return places
}

func validateProject(p, old *core.Project) field.ErrorList {
	spec, was := field.NewPath("spec"), value(old)
	var nameErrs field.ErrorList
	// The name becomes part of a namespace and of technical IDs. A stored Project with a dot in it stays writable.
	if old == nil {
		nameErrs = validateShortName(p.Name, validation.IsDNS1123Label, maxProjectName)
	}
	errs := slices.Concat(
		nameErrs,
		validateProjectNamespace(p.Spec.Namespace, spec.Child("namespace")),
		validateFreeText(p.Spec.Description, spec.Child("description")),
		validateFreeText(p.Spec.Purpose, spec.Child("purpose")),
		validateSubject(p.Spec.Owner, spec.Child("owner")),
		validateMembers(p.Spec.Members, spec.Child("members")),
		validateProjectTolerations(value(p.Spec.Tolerations), spec.Child("tolerations")),
		validateDualApproval(p.Spec.DualApprovalForDeletion, spec.Child("dualApprovalForDeletion")),
		immutableOnceSet(p.Spec.Namespace, was.Spec.Namespace, spec.Child("namespace")),
		immutableOnceSet(p.Spec.CreatedBy, was.Spec.CreatedBy, spec.Child("createdBy")),
	)
	if was.Spec.Owner != nil && p.Spec.Owner == nil {
		errs = append(errs, field.Required(spec.Child("owner"), "it can be changed, but not unset"))
	}
	if was.Status.Phase != "" {
		errs = append(errs, required(string(p.Status.Phase), field.NewPath("status", "phase"))...)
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
	return invalid(path, *namespace, problems)
}

func validateFreeText(text *string, path *field.Path) field.ErrorList {
	if text == nil {
		return nil
	}
	const punctuation = `.,:-_/\`
	if strings.ContainsFunc(*text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsSpace(r) && !strings.ContainsRune(punctuation, r)
	}) {
		return invalid(path, *text, []string{"may hold only letters, digits, white space and " + punctuation})
	}
	return required(*text, path)
}

func validateSubject(s *rbacv1.Subject, path *field.Path) field.ErrorList {
	if s == nil {
		return nil
	}
	var errs field.ErrorList
	switch s.Kind {
	case rbacv1.ServiceAccountKind:
		errs = slices.Concat(
			validateName(s.Name, validation.IsDNS1123Subdomain, path.Child("name")),
			validateName(s.Namespace, validation.IsDNS1123Label, path.Child("namespace")),
		)
	case rbacv1.UserKind, rbacv1.GroupKind:
		if errs = required(s.Name, path.Child("name")); s.Namespace != "" {
			errs = append(errs, field.Forbidden(path.Child("namespace"), "only a ServiceAccount has one"))
		}
	default:
		return oneOf(s.Kind, path.Child("kind"), rbacv1.UserKind, rbacv1.GroupKind, rbacv1.ServiceAccountKind)
	}
	return append(errs, oneOf(s.APIGroup, path.Child("apiGroup"), rbac.APISubject(rbac.SubjectOf(*s)).APIGroup)...)
}

func validateMembers(members []core.ProjectMember, path *field.Path) field.ErrorList {
	if len(members) > maxMembers {
		return field.ErrorList{field.TooMany(path, len(members), maxMembers)}
	}
	errs := unique(members, path, func(m core.ProjectMember) project.Subject { return rbac.SubjectOf(m.Subject).Canonical() })
	for i, m := range members {
		at := path.Index(i)
		errs = slices.Concat(errs, validateSubject(&m.Subject, at), unique(m.Roles, at.Child("roles"), func(role string) string { return role }))
		if strings.HasPrefix(m.Name, "system:serviceaccount:") && rbac.SubjectOf(m.Subject).Canonical().Kind == project.User {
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
		return oneOf(project.MemberRole(role), path, project.Owner, project.Admin, project.Viewer, project.UserAccessManager, project.ServiceAccountManager, "extension:NAME")
	}
	errs := invalid(path, role, content.IsPathSegmentName(extension))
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

// covers is true if a toleration without a value, or with the same one, has that key.
func covers(tolerations []core.Toleration, t core.Toleration) bool {
	return slices.ContainsFunc(tolerations, func(other core.Toleration) bool {
		return other.Key == t.Key && (value(other.Value) == "" || value(other.Value) == value(t.Value))
	})
}

func validateTolerations(tolerations []core.Toleration, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, t := range tolerations {
		at := path.Index(i)
		errs = slices.Concat(errs,
			validateName(t.Key, validation.IsQualifiedName, at.Child("key")),
			invalid(at.Child("value"), value(t.Value), validation.IsValidLabelValue(value(t.Value))))
		if covers(tolerations[:i], t) {
			errs = append(errs, field.Duplicate(at, t.Key))
		}
	}
	return errs
}

func validateWhitelisted(tolerations, whitelist []core.Toleration, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, t := range tolerations {
		if !covers(whitelist, t) {
			errs = append(errs, field.Forbidden(path.Index(i), "it is not on the Project's whitelist of tolerations"))
		}
	}
	return errs
}

func validateDualApproval(rules []core.DualApprovalForDeletion, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	for i, rule := range rules {
		at := path.Index(i)
		errs = slices.Concat(errs,
			oneOf(rule.Resource, at.Child("resource"), "shoots"),
			metavalidation.ValidateLabelSelector(&rule.Selector, metavalidation.LabelSelectorValidationOptions{}, at.Child("selector")))
		if slices.ContainsFunc(rules[:i], func(earlier core.DualApprovalForDeletion) bool { return earlier.Resource == rule.Resource }) {
			errs = append(errs, field.Duplicate(at.Child("resource"), rule.Resource))
		}
	}
	return errs
}
