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
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) seed(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	s, err := x.Seeds.Seed(ctx, seed.Name(e.Name))
	if e.meta = s.Meta; err != nil || !s.Exists() {
		return err
	}
	renewed, err := x.Seeds.Heartbeat(ctx, s.Name())
	if err != nil {
		return err
	}
	ready, d := s.Status.Ready, seed.Monitor(s, renewed, x.Policy.Seeds, x.Now)
	// The monitor gives a new Seed time, but that does not make it served.
	if refused() || d.Verdict.Reason == seed.Served {
		d = object.Because[seed.Change](cmp.Or(ready.Reason, unserved), cmp.Or(ready.Message, "It has had no heartbeat yet."))
	}
	e.judge(d.Verdict, d.Verdict.Reason != seed.Served)
	e.fact("Provider", s.Provider+" in "+s.Region)
	e.fact("Taints", join(s.Taints))
	if !renewed.IsZero() {
		e.fact("Heartbeat", date(renewed))
	}
	if d.Verdict.Reason == seed.Silent && d.Again > 0 {
		e.expect(x.Now.Add(d.Again), "The health of its Shoots becomes Unknown.")
	}
	if e.Trouble {
		e.remedy("Start the process that serves "+e.String()+", or see in the events why it cannot", x.kubectl("describe", e.Object))
	} else if s.EmergencyStop {
		e.judge(object.Verdict{Reason: shoot.Skipped, Message: "It is annotated to stop all reconciliations."}, true)
		e.remedy("Lift the emergency stop", x.kubectl("annotate", e.Object, "shoot.gardener.cloud/emergency-stop-reconciliations-"))
	}
	if !s.Terminating {
		return nil
	}
	return x.seedDeletion(ctx, e)
}

func (x *explainer) seedDeletion(ctx context.Context, e *Explanation) error {
	hold, err := x.Installations.Hold(ctx, e.ref(), ports.Cached)
	if err != nil {
		return err
	}
	if len(hold.Holders) > 0 {
		e.fact("Service", e.Message)
		e.judge(installation.DecideHold(hold).Verdict, true)
	}
	e.then("It goes with its last installation.")
	return x.block(ctx, e, hold.Holders...)
}

// held is for ControllerRegistrations and ControllerDeployments.
func (x *explainer) held(ctx context.Context, e *Explanation) error {
	hold, err := x.Installations.Hold(ctx, e.ref(), ports.Cached)
	if e.meta = hold.Of; err != nil || !hold.Of.Exists() {
		return err
	}
	blocked := hold.Of.Terminating && len(hold.Holders) > 0
	if e.judge(installation.DecideHold(hold).Verdict, blocked); !blocked {
		return nil
	}
	return x.block(ctx, e, hold.Holders...)
}

func (x *explainer) installation(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.Installations.Facts(ctx, e.Name, ports.Cached)
	i := f.Installation
	if e.meta = i.Meta; err != nil || !i.Exists() {
		return err
	}
	e.fact("Extension", i.Registration)
	e.fact("Seed", string(i.Seed))
	for _, t := range []object.ConditionType{extension.Valid, extension.Installed, extension.Healthy, extension.Progressing, extension.Required} {
		e.condition(i.Condition(t))
	}
	switch d := installation.DecideInstall(f, x.Now); {
	case f.Seed.Exists() && f.Seed.Status.Ready.Status != object.True:
		e.judge(object.Verdict{Reason: unserved, Message: fmt.Sprintf("Nothing works on it while Seed %q is not served.", i.Seed)}, true)
		return x.block(ctx, e, seedRef(i.Seed))
	case i.Terminating:
		return x.removal(ctx, e, f)
	case d.Verdict.Reason != installation.Installing && !refused():
		e.judge(d.Verdict, d.Verdict.Reason != object.NotOurs && d.Verdict.Reason != installation.Accepted)
	default:
		x.release(e, i)
	}
	return nil
}

// release goes by the conditions: only the installer renders the chart.
func (x *explainer) release(e *Explanation, i extension.Installation) {
	lacks := i.Lacks()
	c := cmp.Or(lacks, i.Condition(extension.Healthy))
	e.judge(object.Verdict{Reason: cmp.Or(c.Reason, installation.Pending), Message: cmp.Or(c.Message, "It is being installed.")}, lacks.Type != "")
	switch lacks.Type {
	case "":
	case extension.Valid:
		e.then("The chart is tried again when it changes, and from time to time.")
		e.remedy("Correct the chart or its values in the ControllerDeployment that this names", x.kubectl("get", Object{Kind: object.ControllerRegistration, Name: i.Registration}, "-o", "yaml"))
	default:
		e.then("Shoots that need the extension wait for it.")
		e.remedy("Look at its pods, on Seed "+string(i.Seed), []string{"kubectl", "get", "pods", "-n", i.Namespace()})
	}
}

func (x *explainer) removal(ctx context.Context, e *Explanation, f installation.Facts) (err error) {
	i, refused := f.Installation, x.watchRefusals()
	required := i.Condition(extension.Required)
	inUse := object.Verdict{Reason: required.Reason, Message: required.Message}
	if site, reached := x.site(ctx, f.Seed); reached {
		f.Usage = map[extension.Resource]extension.Usage{}
		for _, r := range f.Registration.Resources {
			if f.Usage[r], err = site.ExtensionObjects.Usage(ctx, r, ports.Live); err != nil {
				return err
			}
		}
		if !refused() {
			inUse = installation.DecideRequired(f, x.Now).Verdict
		}
	}
	if inUse.Reason != installation.ObjectsExist {
		removing := i.Condition(extension.Installed)
		e.judge(object.Verdict{Reason: removing.Reason, Message: removing.Message}, removing.Reason == installation.DeletionFailed)
		e.then("It goes once its objects have been removed from the Seed.")
		return nil
	}
	e.judge(inUse, true)
	e.then("It is uninstalled once no object needs it.")
	return x.users(ctx, e, f)
}

func (x *explainer) users(ctx context.Context, e *Explanation, f installation.Facts) error {
	demand, err := x.Installations.Demand(ctx, f.Seed.Name(), ports.Cached)
	if err != nil {
		return err
	}
	var users []object.Key
	for _, s := range demand.Shoots {
		if slices.ContainsFunc(s.Orders(demand.Catalog), func(o shoot.Order) bool { return f.Registration.Serves(o.Resource) }) {
			users = append(users, s.Key)
		}
	}
	for _, r := range f.Registration.Resources {
		if len(users) == 0 && f.Usage[r] != extension.Unused {
			e.remedy(fmt.Sprintf("Find those of type %s, on Seed %s", r.Type, f.Seed.Name()), []string{"kubectl", "get", strings.ToLower(string(r.Kind)), "-A"})
		}
	}
	return x.awaitDeletion(ctx, e, object.Refs(object.Shoot, users)...)
}
