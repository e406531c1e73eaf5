package insight

import (
	"context"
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
	if e.meta = b.Meta; err != nil || !b.Exists() {
		return err
	}
	e.fact("Holds", join(b.Targets()))
	e.fact("Providers", join(b.Providers))
	d := binding.Decide(f)
	e.judge(d.Verdict, len(d.Verdict.Blockers) > 0)
	if !refused() {
		e.pending(bindingChanges(d))
	}
	switch missing := slices.DeleteFunc(d.Verdict.Blockers, func(r object.Ref) bool { return slices.Contains(x.Hidden(), r) }); {
	case d.Verdict.Reason == binding.ResourceReferenced:
		e.then("It goes as soon as no Shoot names it.")
		return x.awaitDeletion(ctx, e, missing...)
	case d.Verdict.Reason != binding.TargetMissing:
	case len(missing) == 0:
		e.judge(object.Verdict{Reason: hidden, Message: "It holds what you may not read."}, false)
	default:
		e.Message = fmt.Sprintf("%s does not exist.", missing[0])
		e.then("What is missing is protected as soon as it exists.")
		e.remedy("Create what is missing, or else delete the binding", x.kubectl("delete", e.Object))
		return x.block(ctx, e, missing...)
	}
	return nil
}

func (x *explainer) quota(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Bindings.Quota(ctx, e.key(), ports.Cached)
	if e.meta = f.Quota; err != nil || !f.Quota.Exists() {
		return err
	}
	d := binding.DecideQuota(f)
	if e.judge(d.Verdict, len(f.Listers) > 0); !refused() {
		e.pending(bindingChanges(d))
	} else if d.Confirm {
		e.judge(object.Verdict{Reason: hidden, Message: "No binding that you may see lists it."}, true)
	}
	return x.awaitDeletion(ctx, e, d.Verdict.Blockers...)
}

// credentials reads only metadata.
func (x *explainer) credentials(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	target, holders, err := x.Inventory.Holders(ctx, e.ref())
	if e.meta = target.Meta; err != nil || !target.Exists() {
		return err
	}
	var refs []object.Ref
	for _, b := range holders {
		refs = append(refs, b.Ref())
	}
	e.fact("Finalizers", join(target.Finalizers))
	switch {
	case len(holders) > 0 && target.Terminating:
		e.judge(object.Verdict{Reason: binding.ResourceReferenced, Message: "It stays for as long as bindings hold it."}, true)
		e.then("It goes with its last binding.")
		return x.awaitDeletion(ctx, e, refs...)
	case len(holders) > 0:
		e.judge(object.Verdict{Reason: binding.Holding, Message: "It is held by " + join(refs) + "."}, false)
	case refused():
		e.judge(object.Verdict{Reason: hidden, Message: "No binding that you may see holds it."}, target.Terminating)
	case target.Terminating:
		e.judge(object.Verdict{Reason: binding.Released, Message: "No binding holds it. It waits for its finalizers: " + join(target.Finalizers) + "."}, true)
		e.remedy("Once you know that nothing needs "+e.String(), x.kubectl("patch", e.Object, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`))
	default:
		e.judge(object.Verdict{Reason: binding.Released, Message: "No binding holds it."}, false)
	}
	return nil
}
