package project

import (
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/espalier-project/espalier/domain/object"
)

// The labels and annotations, here called marks, that tie a namespace to its Project.
const (
	RoleLabel           = "gardener.cloud/role"
	NameLabel           = "project.gardener.cloud/name"
	KeepAnnotation      = "namespace.gardener.cloud/keep-after-project-deletion"
	UIDAnnotation       = "namespace.gardener.cloud/project"
	createdByAnnotation = "namespace.gardener.cloud/created-by-project-controller"

	projectRole = "project"
)

// Namespace is a Project's namespace, or one that stands in its way.
type Namespace struct {
	object.Meta
	Labels      map[string]string
	Annotations map[string]string
	// Owner is the Project in the namespace's owner references, if any.
	Owner object.UID
}

// NamespaceName returns the name of the namespace that p has or will get.
func NamespaceName(p Project) string {
	if p.Namespace != "" {
		return p.Namespace
	}
	return fmt.Sprintf("garden-%s-%.5s", p.Key.Name, fmt.Sprintf("%x", sha256.Sum256([]byte(p.UID))))
}

// belongsTo is true if an admin has labelled the namespace for p, and no
// earlier Project of that name has claimed it.
func (n Namespace) belongsTo(p Project) bool {
	uid, claimed := n.Annotations[UIDAnnotation]
	return n.Labels[RoleLabel] == projectRole && n.Labels[NameLabel] == p.Key.Name &&
		(!claimed || uid == string(p.UID))
}

func (n Namespace) adopted() bool { return !object.Truthy(n.Annotations[createdByAnnotation]) }

// kept is true if the namespace must outlive its Project.
func (n Namespace) kept() bool { return n.adopted() || object.Truthy(n.Annotations[KeepAnnotation]) }

func (n Namespace) sameMarks(other Namespace) bool {
	return n.Owner == other.Owner && maps.Equal(n.Labels, other.Labels) && maps.Equal(n.Annotations, other.Annotations)
}

// markedFor returns the namespace as p wants it. A kept namespace gets no
// owner, so that garbage collection can never take it.
func (n Namespace) markedFor(p Project) Namespace {
	marked := n.clone()
	marked.Key = object.Key{Name: NamespaceName(p)}
	marked.Labels[RoleLabel] = projectRole
	marked.Labels[NameLabel] = p.Key.Name
	marked.Annotations[UIDAnnotation] = string(p.UID)
	if !n.Exists() {
		marked.Annotations[createdByAnnotation] = "true"
	}
	if marked.adopted() {
		marked.Annotations[KeepAnnotation] = "true"
	}
	marked.Owner = p.UID
	if marked.kept() {
		marked.Owner = ""
	}
	return marked
}

func (n Namespace) unmarked() Namespace {
	free := n.clone()
	delete(free.Labels, RoleLabel)
	delete(free.Labels, NameLabel)
	delete(free.Annotations, UIDAnnotation)
	delete(free.Annotations, createdByAnnotation)
	delete(free.Annotations, KeepAnnotation)
	free.Owner = ""
	return free
}

func (n Namespace) clone() Namespace {
	n.Labels, n.Annotations = merged(n.Labels, nil), merged(n.Annotations, nil)
	return n
}
