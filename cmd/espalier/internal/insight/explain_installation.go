package insight

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) registrationOrDeployment(ctx context.Context, e *Explanation) error {
	hold, err := x.Installations.Hold(ctx, e.ref(), ports.Cached)
	e.meta = hold.Of
	if err != nil || !hold.Of.Exists() {
		return err
	}
	blocked := hold.Of.Terminating && len(hold.Holders) > 0
	e.setVerdict(installation.DecideHold(hold).Verdict, blocked)
	if !blocked {
		return nil
	}
	return x.block(ctx, e, hold.Holders...)
}

func (x *explainer) installation(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Installations.Facts(ctx, e.Name, ports.Cached)
	i := f.Installation
	e.meta = i.Meta
	if err != nil || !i.Exists() {
		return err
	}
	e.fact("Extension", i.Registration)
	e.fact("Seed", string(i.Seed))
	conditions := []object.ConditionType{
		extension.Valid, extension.Installed, extension.Healthy, extension.Progressing, extension.Required,
	}
	for _, t := range conditions {
		e.condition(i.Condition(t))
	}
	d := installation.DecideInstall(f, x.Now)
	switch {
	case f.Seed.Exists() && f.Seed.Status.Ready.Status != object.True:
		e.because(unserved, seedNotServed(i.Seed), true)
		return x.block(ctx, e, seedRef(i.Seed))
	case i.Terminating:
		return x.removal(ctx, e, f)
	case d.Verdict.Reason != installation.Installing && !refused():
		e.setVerdict(d.Verdict, d.Verdict.Reason != object.NotOurs && d.Verdict.Reason != installation.Accepted)
	default:
		x.release(e, i)
	}
	return nil
}

// release explains an installation from its conditions, because only the installer renders the chart.
func (x *explainer) release(e *Explanation, i extension.Installation) {
	lacks := i.Lacks()
	c := cmp.Or(lacks, i.Condition(extension.Healthy))
	e.because(cmp.Or(c.Reason, installation.Pending), cmp.Or(c.Message, "It is being installed."), lacks.Type != "")
	switch lacks.Type {
	case "":
	case extension.Valid:
		e.then("The chart is tried again when it changes, and from time to time.")
		registration := Object{Kind: object.ControllerRegistration, Name: i.Registration}
		e.remedy("Correct the chart or its values in the ControllerDeployment that this names",
			x.kubectl("get", registration, "-o", "yaml"))
	default:
		e.then("Shoots that need the extension wait for it.")
		e.remedy("Look at its pods, on Seed "+string(i.Seed), []string{"kubectl", "get", "pods", "-n", i.Namespace()})
	}
}

// removal explains an installation that is being deleted. If the Seed cannot be asked
// whether objects still need the extension, the condition Required counts.
func (x *explainer) removal(ctx context.Context, e *Explanation, f installation.Facts) (err error) {
	refused := x.watchRefusals()
	i := f.Installation
	required := i.Condition(extension.Required)
	inUse := object.Verdict{Reason: required.Reason, Message: required.Message}
	if site, reached := x.site(ctx, f.Seed); reached {
		f, err = service.GatherUsage(ctx, site, f, ports.Live) // A report has no cache of the Seed.
		if err != nil {
			return err
		}
		if !refused() {
			inUse = installation.DecideRequired(f, x.Now).Verdict
		}
	}
	if inUse.Reason != installation.ObjectsExist {
		removing := i.Condition(extension.Installed)
		e.because(removing.Reason, removing.Message, removing.Reason == installation.DeletionFailed)
		e.then("It goes once its objects have been removed from the Seed.")
		return nil
	}
	e.setVerdict(inUse, true)
	e.then("It is uninstalled once no object needs it.")
	return x.users(ctx, e, f)
}

// users adds the Shoots that still need an extension. If there are none, it suggests how to find the objects that do.
func (x *explainer) users(ctx context.Context, e *Explanation, f installation.Facts) error {
	demand, err := service.GatherDemand(ctx, x.Installations, nil, f.Seed.Name(), ports.Cached)
	if err != nil {
		return err
	}
	needsIt := func(o shoot.Order) bool { return f.Registration.Serves(o.Resource) }
	var users []object.Key
	for _, s := range demand.Shoots {
		if slices.ContainsFunc(s.Orders(demand.Catalog), needsIt) {
			users = append(users, s.Key)
		}
	}
	for _, r := range f.Registration.Resources {
		if len(users) == 0 && f.Usage[r] != extension.Unused {
			e.remedy(fmt.Sprintf("Find those of type %s, on Seed %s", r.Type, f.Seed.Name()),
				[]string{"kubectl", "get", strings.ToLower(string(r.Kind)), "-A"})
		}
	}
	return x.awaitDeletion(ctx, e, object.Refs(object.Shoot, users)...)
}
