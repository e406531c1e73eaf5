package insight

import (
	"context"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// referenced explains a profile, an ExposureClass or a ConfigMap, which stays while something names it.
func (x *explainer) referenced(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.References.Facts(ctx, e.ref(), ports.Cached)
	e.meta = f.Object.Meta
	if err != nil || !f.Object.Exists() {
		return err
	}
	e.fact("Finalizers", join(f.Object.Finalizers))
	d := binding.DecideReference(f)
	e.setVerdict(d.Verdict, len(d.Verdict.Blockers) > 0)
	switch {
	case d.Verdict.Reason == object.Gone: // Only the finalizers of others are left.
		e.because(binding.Released, "It waits for its finalizers: "+join(f.Object.Finalizers)+".", true)
	case !refused():
		e.pending(bindingChanges(d))
	case len(f.Holders) == 0:
		const unknown = "What names it is not known, because you may not list all that could."
		e.because(hidden, unknown, f.Object.Terminating)
	}
	return x.awaitHolders(ctx, e, d.Verdict.Blockers)
}

// awaitHolders is block for the objects that name e's. It suggests an edit, since a holder need not be deleted.
func (x *explainer) awaitHolders(ctx context.Context, e *Explanation, holders []object.Ref) error {
	if len(holders) == 0 {
		return nil
	}
	e.then("It stays for as long as something names it.")
	first := len(e.Blockers)
	err := x.block(ctx, e, holders...)
	for _, b := range e.Blockers[first:] {
		switch {
		case !b.meta.Exists() || b.meta.Terminating:
		case b.Kind == object.NamespacedCloudProfile: // Its parent cannot be changed.
			b.remedy("Delete "+b.String(), x.kubectl("delete", b.Object))
		default:
			b.Blockers, b.Remedies = nil, nil // The holder's own problems do not matter here.
			b.remedy("Have "+b.String()+" no longer name "+e.String(), x.kubectl("edit", b.Object))
		}
	}
	return err
}
