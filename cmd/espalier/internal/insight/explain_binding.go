package insight

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) binding(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Bindings.Facts(ctx, e.ref(), ports.Cached)
	b := f.Binding
	e.meta = b.Meta
	if err != nil || !b.Exists() {
		return err
	}
	e.fact("Holds", join(b.Targets()))
	e.fact("Providers", join(b.Providers))
	d := binding.Decide(f)
	e.setVerdict(d.Verdict, len(d.Verdict.Blockers) > 0)
	if !refused() {
		e.pending(bindingChanges(d))
	}
	isHidden := func(r object.Ref) bool { return slices.Contains(x.Hidden(), r) }
	blockers := slices.DeleteFunc(d.Verdict.Blockers, isHidden)
	switch {
	case d.Verdict.Reason == binding.ResourceReferenced:
		e.then("It goes as soon as no Shoot names it.")
		return x.awaitDeletion(ctx, e, blockers...)
	case d.Verdict.Reason != binding.TargetMissing:
		return nil
	case len(blockers) == 0: // What seems to be missing is only hidden.
		e.because(hidden, "It holds what you may not read.", false)
		return nil
	}
	e.Message = fmt.Sprintf("%s does not exist.", blockers[0])
	e.then("What is missing is protected as soon as it exists.")
	e.remedy("Create what is missing, or else delete the binding", x.kubectl("delete", e.Object))
	return x.block(ctx, e, blockers...)
}

func (x *explainer) quota(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Bindings.Quota(ctx, e.key(), ports.Cached)
	e.meta = f.Quota
	if err != nil || !f.Quota.Exists() {
		return err
	}
	d := binding.DecideQuota(f)
	e.setVerdict(d.Verdict, len(f.Listers) > 0)
	if !refused() {
		e.pending(bindingChanges(d))
	} else if d.Confirm {
		e.because(hidden, "No binding that you may see lists it.", true)
	}
	return x.awaitDeletion(ctx, e, d.Verdict.Blockers...)
}

// credentials explains a Secret, InternalSecret or WorkloadIdentity. It reads only its metadata.
func (x *explainer) credentials(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	target, holders, err := x.Inventory.Holders(ctx, e.ref())
	e.meta = target.Meta
	if err != nil || !target.Exists() {
		return err
	}
	var refs []object.Ref
	for _, b := range holders {
		refs = append(refs, b.Ref())
	}
	named, err := x.References.Facts(ctx, e.ref(), ports.Cached)
	if err != nil {
		return err
	}
	asNamed := binding.DecideReference(named).Verdict
	e.fact("Finalizers", join(target.Finalizers))
	switch {
	case len(holders) > 0 && target.Terminating:
		e.because(binding.ResourceReferenced, "It stays for as long as bindings hold it.", true)
		if len(asNamed.Blockers) == 0 {
			e.then("It goes with its last binding.")
		}
		return errors.Join(x.awaitDeletion(ctx, e, refs...), x.awaitHolders(ctx, e, asNamed.Blockers))
	case len(asNamed.Blockers) > 0:
		e.setVerdict(asNamed, true)
		return x.awaitHolders(ctx, e, asNamed.Blockers)
	case len(holders)+len(named.Holders) > 0 && !target.Terminating:
		e.because(binding.Holding, "It is held by "+join(slices.Concat(refs, named.Holders))+".", false)
	case refused():
		e.because(hidden, "No binding that you may see holds it.", target.Terminating)
	case target.Terminating:
		message := "No binding holds it. It waits for its finalizers: " + join(target.Finalizers) + "."
		e.because(binding.Released, message, true)
		removal := x.kubectl("patch", e.Object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		e.remedy("Once you know that nothing needs "+e.String(), removal)
	default:
		e.because(binding.Released, "No binding holds it.", false)
	}
	return nil
}
