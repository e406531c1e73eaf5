package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/project"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) project(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Projects.Facts(ctx, e.Name, ports.Cached)
	p := f.Project
	e.meta = p.Meta
	if err != nil || !p.Exists() {
		return err
	}
	d := project.Decide(f, x.Policy.Quotas)
	e.setVerdict(d.Verdict, p.Phase == project.Failed || len(d.Verdict.Blockers) > 0)
	e.fact("Phase", string(cmp.Or(p.Phase, project.Pending)))
	e.fact("Namespace", p.Namespace)
	switch {
	case refused(object.Namespace) || p.Terminating && refused(object.Shoot):
		e.because(hidden, "What decides this is in its namespace, which you may not read.", e.Trouble)
		return nil
	case !refused():
		e.pending(projectChanges(d, f))
	}
	switch {
	case d.Verdict.Reason == project.NamespaceNotEmpty:
		e.then("Once its Shoots are gone, its namespace is deleted, unless that is to be kept.")
		return x.awaitDeletion(ctx, e, d.Verdict.Blockers...)
	case len(d.Verdict.Blockers) > 0:
		e.then("It goes on as soon as the namespace lets it.")
		return x.namespace(ctx, e, f.Namespace)
	case p.Phase == project.Failed:
		e.remedy("See why its last pass failed", x.kubectl("describe", e.Object))
	}
	return x.staleness(ctx, e)
}

// namespace adds the namespace that a Project waits for as its blocker.
func (x *explainer) namespace(ctx context.Context, of *Explanation, n project.Namespace) error {
	e := &Explanation{Object: objectOf(object.Namespace, n.Key), Trouble: true, meta: n.Meta}
	of.Blockers = append(of.Blockers, e)
	owner := n.Labels[project.NameLabel]
	switch {
	case n.Terminating:
		return x.namespaceDeletion(ctx, e)
	case owner != "" && owner != of.Name:
		e.Message = fmt.Sprintf("It is labelled for Project %q, so this one needs another namespace.", owner)
	default:
		e.Message = "It was there before the Project."
		if n.Annotations[project.UIDAnnotation] == string(of.meta.UID) {
			e.Message = "It has lost the Project's labels."
		}
		e.remedy("If the Project's members are to have all that is in the namespace",
			x.kubectl("annotate", e.Object, project.UIDAnnotation+"-"),
			x.kubectl("label", e.Object, project.RoleLabel+"=project", project.NameLabel+"="+of.Name, "--overwrite"))
	}
	return nil
}

// namespaceDeletion adds the objects that our finalizers may keep in a namespace that is being deleted.
func (x *explainer) namespaceDeletion(ctx context.Context, e *Explanation) error {
	e.Message = "It goes when all that is in it has gone."
	protected := []object.Kind{
		object.SecretBinding, object.CredentialsBinding,
		object.Secret, object.InternalSecret, object.WorkloadIdentity, object.Quota,
	}
	for _, kind := range protected {
		left, err := x.Inventory.Entries(ctx, kind, e.Name)
		if err != nil {
			return err
		}
		for _, entry := range left {
			if err := x.block(ctx, e, object.Ref{Kind: kind, Key: entry.Key}); err != nil {
				return err
			}
		}
	}
	if len(e.Blockers) == 0 {
		e.remedy("See, in its conditions, what is left", x.kubectl("describe", e.Object))
	}
	return nil
}

func (x *explainer) resourceQuota(ctx context.Context, e *Explanation) error {
	subject, err := x.Troubles.Subject(ctx, e.ref())
	e.meta = subject.Meta
	if err != nil || !subject.Exists() {
		return err
	}
	sizing, err := x.Projects.Sizing(ctx, e.key())
	e.setVerdict(project.Size(sizing).Verdict, false)
	return err
}

// staleness adds whether a Project is in use, and when it would be deleted.
func (x *explainer) staleness(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	u, err := x.Projects.Usage(ctx, e.Name, ports.Cached)
	if err != nil {
		return err
	}
	policy := x.stalePolicy(u.Project)
	d := project.CheckStale(u, policy, x.Now)
	staleReasons := []object.Reason{project.Stale, project.DeletionScheduled, project.Expired}
	stale := slices.Contains(staleReasons, d.Verdict.Reason)
	switch {
	case d.Verdict.Reason == object.NotOurs:
		return nil
	case stale && u.Project.Staleness.Since.IsZero() && refused():
		e.fact("Use", "It is not marked as unused, although nothing that you may see uses it.")
		return nil
	case stale:
		e.setVerdict(d.Verdict, true)
		namespace := Object{Kind: object.Namespace, Name: u.Project.Namespace}
		exemption := x.kubectl("annotate", namespace, project.SkipAnnotation+"=true", "--overwrite")
		e.remedy("To keep it, create a Shoot in it, or have an admin of the garden exempt it", exemption)
	default:
		e.fact("Use", d.Verdict.Message)
	}
	x.forecast(e, u.Project, project.Forecast(u, policy, x.Now))
	return nil
}

func (x *explainer) forecast(e *Explanation, p project.Project, fate project.Fate) {
	if fate.Deleted.IsZero() {
		return
	}
	if !fate.Stale.Equal(p.Staleness.Since) {
		e.expect(fate.Stale, "It counts as unused, if nobody touches it.")
	}
	e.expect(fate.Deleted, "It is deleted, if nobody touches it.")
	if !x.Policy.Given && p.Staleness.AutoDelete.IsZero() {
		e.fact("Periods", "The defaults are assumed; --config gives the garden's own.")
	}
}

// stalePolicy returns the configured periods. Without a configuration, the defaults may be wrong for this
// garden. So for a Project that is marked as stale, it returns periods that agree with the dates in its status.
func (x *explainer) stalePolicy(p project.Project) project.StalePolicy {
	policy, stale := x.Policy.Staleness, p.Staleness
	if x.Policy.Given || stale.Since.IsZero() || p.LastActivity.After(stale.Since) {
		return policy
	}
	policy.MinimumLifetime = 0
	if !stale.AutoDelete.IsZero() {
		policy.GracePeriod, policy.Expiration = 0, stale.AutoDelete.Sub(stale.Since)
	}
	return policy
}
