package insight

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Action is what a change does to its object.
type Action string

// The actions.
const (
	Create Action = "create"
	Update Action = "change"
	Delete Action = "delete"
)

// Change is one write, in words.
type Change struct {
	Action Action `json:"action"`
	Object
	Detail string `json:"detail,omitempty"`
}

func (c Change) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", c.Action, c.Object, c.Detail), ": ")
}

const (
	addFinalizer    = "add the finalizer"
	removeFinalizer = "remove the finalizer"
)

func change(kind object.Kind, m object.Meta, detail string) Change {
	return Change{Update, objectOf(kind, m.Key), detail}
}

func put(exists bool, kind object.Kind, key object.Key, detail string) Change {
	if exists {
		return Change{Update, objectOf(kind, key), detail}
	}
	return Change{Create, objectOf(kind, key), detail}
}

func describe[C any](d object.Decision[C], inWords func(C) Change) (changes []Change) {
	for _, c := range d.Changes {
		changes = append(changes, inWords(c))
	}
	return changes
}

func projectChanges(d project.Decision, f project.Facts) []Change {
	return describe(d, func(c project.Change) Change {
		switch c := c.(type) {
		case project.PutNamespace:
			detail := details(
				diff("labels", pairs(c.From.Labels), pairs(c.To.Labels)),
				diff("annotations", pairs(c.From.Annotations), pairs(c.To.Annotations)),
				ownership(c.From.Owner, c.To.Owner),
			)
			return put(c.From.Exists(), object.Namespace, c.To.Key, detail)
		case project.DeleteNamespace:
			return Change{Delete, objectOf(object.Namespace, c.Namespace.Key), "with all that is in it"}
		case project.PutResourceQuota:
			detail := diff("limits", pairs(f.Quota.Hard), pairs(c.Quota.Hard))
			return put(c.Quota.Exists(), object.ResourceQuota, c.Quota.Key, detail)
		case project.Resize:
			detail := details(diff("limits", nil, pairs(c.Limits)), diff("annotations", nil, pairs(c.Annotations)))
			return change(object.ResourceQuota, c.Quota, detail)
		case project.PutRole:
			exists := slices.ContainsFunc(f.Access.Roles, func(r project.Role) bool { return r.Name == c.Role.Name })
			return put(exists, clusterRole, object.Key{Name: c.Role.Name}, "")
		case project.PutGrant:
			old := object.First(f.Access.Grants, func(g project.Grant) bool { return g.Key == c.Grant.Key })
			detail := diff("subjects", subjects(old), subjects(c.Grant))
			return put(old.Key.Name != "", grantKind(c.Grant.Key), c.Grant.Key, detail)
		case project.DeleteRole:
			return Change{Action: Delete, Object: Object{Kind: clusterRole, Name: c.Name}}
		case project.DeleteGrant:
			return Change{Action: Delete, Object: objectOf(grantKind(c.Key), c.Key)}
		}
		return ownChange(c)
	})
}

// ownChange describes a change to the Project itself.
func ownChange(c project.Change) Change {
	switch c := c.(type) {
	case project.Protect:
		return change(object.Project, c.Project, addFinalizer)
	case project.Release:
		return change(object.Project, c.Project, removeFinalizer)
	case project.SetPhase:
		return change(object.Project, c.Project, "phase "+string(c.Phase))
	case project.AssignNamespace:
		return change(object.Project, c.Project, "namespace "+c.Namespace)
	case project.RecordActivity:
		return change(object.Project, c.Project, "note activity")
	case project.Delete:
		return Change{Action: Delete, Object: objectOf(object.Project, c.Project.Key)}
	case project.SetStaleness:
		if !c.Staleness.AutoDelete.IsZero() {
			return change(object.Project, c.Project, "announce its deletion for "+date(c.Staleness.AutoDelete))
		}
		if !c.Staleness.Since.IsZero() {
			return change(object.Project, c.Project, "mark it as unused")
		}
		return change(object.Project, c.Project, "mark it as in use")
	}
	return undescribed(c)
}

func bindingChanges(d binding.Decision) []Change {
	return describe(d, func(c binding.Change) Change {
		switch c := c.(type) {
		case binding.Protect:
			return change(c.Kind, c.Object, addFinalizer)
		case binding.Release:
			return change(c.Kind, c.Object, removeFinalizer)
		case binding.Mark:
			labels := diff("labels", pairs(c.From.Labels), pairs(c.To.Labels))
			finalizers := diff("finalizers", c.From.Finalizers, c.To.Finalizers)
			return change(c.From.Kind, c.From.Meta, details(labels, finalizers))
		case binding.MergeProfile:
			return change(object.NamespacedCloudProfile, c.Profile, "merge its parent into its status")
		}
		return undescribed(c)
	})
}

func installationChanges(d installation.Decision) []Change {
	return describe(d, func(c installation.Change) Change {
		switch c := c.(type) {
		case installation.Protect:
			return change(c.Kind, c.Of, addFinalizer)
		case installation.Free:
			return change(c.Kind, c.Of, removeFinalizer)
		case installation.Put:
			detail := "refer to the present state of ControllerRegistration " + c.Installation.Registration
			return put(c.Installation.Exists(), object.ControllerInstallation, c.Installation.Key, detail)
		case installation.Delete:
			return Change{Action: Delete, Object: objectOf(object.ControllerInstallation, c.Installation.Key)}
		}
		return undescribed(c)
	})
}

func seedChanges(d seed.Decision) []Change {
	return describe(d, func(c seed.Change) Change {
		if c, ok := c.(seed.SetExtensionsReady); ok {
			return change(object.Seed, c.Seed, fmt.Sprintf("condition %s=%s", c.Ready.Type, c.Ready.Status))
		}
		return undescribed(c)
	})
}

func shootChanges(d shoot.Decision) []Change {
	return describe(d, func(c shoot.Change) Change {
		switch c := c.(type) {
		case shoot.Bind:
			return change(object.Shoot, c.Shoot, "place it on Seed "+string(c.Seed))
		case shoot.SetStatus:
			return change(object.Shoot, c.Shoot.Meta, "state "+string(c.Status.Operation.State))
		}
		return undescribed(c)
	})
}

// undescribed names a change that has no description here by its Go type, so that a plan never leaves it out.
func undescribed[C any](c C) Change { return Change{Action: Update, Detail: fmt.Sprintf("%T", c)} }

const clusterRole object.Kind = "ClusterRole"

func grantKind(key object.Key) object.Kind {
	if key.Namespace == "" {
		return "ClusterRoleBinding"
	}
	return "RoleBinding"
}

func subjects(g project.Grant) (names []string) {
	for _, s := range g.Subjects {
		names = append(names, string(s.Kind)+":"+object.Key{Namespace: s.Namespace, Name: s.Name}.String())
	}
	return names
}

func ownership(from, to object.UID) string {
	switch {
	case from == to:
		return ""
	case to == "":
		return "it outlives the Project"
	}
	return "it goes with the Project"
}

func pairs[V any](m map[string]V) (all []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		all = append(all, fmt.Sprintf("%s=%v", key, m[key]))
	}
	return all
}

// diff returns "what -old +new", or "" if there is no difference.
func diff(what string, from, to []string) string {
	var words []string
	only := func(sign string, in, notIn []string) {
		for _, item := range in {
			if !slices.Contains(notIn, item) {
				words = append(words, sign+item)
			}
		}
	}
	only("-", from, to)
	only("+", to, from)
	if len(words) == 0 {
		return ""
	}
	return what + " " + strings.Join(words, " ")
}

func details(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
