package insight

import (
	"cmp"
	"context"

	"github.com/espalier-project/espalier/domain/installation"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

func (x *explainer) seed(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	s, err := x.Seeds.Seed(ctx, seed.Name(e.Name))
	e.meta = s.Meta
	if err != nil || !s.Exists() {
		return err
	}
	renewed, err := x.Seeds.Heartbeat(ctx, s.Name())
	if err != nil {
		return err
	}
	d := seed.Monitor(s, renewed, x.Policy.Seeds, x.Now)
	// The monitor also says Served of a new Seed whose first heartbeat is not overdue, so the condition decides.
	if refused() || d.Verdict.Reason == seed.Served {
		ready := s.Status.Ready
		message := cmp.Or(ready.Message, noHeartbeatYet)
		d = object.Because[seed.Change](cmp.Or(ready.Reason, unserved), message)
	}
	e.setVerdict(d.Verdict, d.Verdict.Reason != seed.Served)
	e.fact("Provider", s.Provider+" in "+s.Region)
	e.fact("Taints", join(s.Taints))
	if s.ExtensionsReady.Status == object.False {
		e.fact("Extensions", s.ExtensionsReady.Message)
	}
	if !renewed.IsZero() {
		e.fact("Heartbeat", date(renewed))
	}
	if d.Verdict.Reason == seed.Silent && d.Again > 0 {
		e.expect(x.Now.Add(d.Again), "The health of its Shoots becomes Unknown.")
	}
	if e.Trouble {
		e.remedy("Start the process that serves "+e.String()+", or see in the events why it cannot",
			x.kubectl("describe", e.Object))
	} else if s.EmergencyStop {
		e.because(shoot.Skipped, emergencyStopped, true)
		e.remedy("Lift the emergency stop",
			x.kubectl("annotate", e.Object, "shoot.gardener.cloud/emergency-stop-reconciliations-"))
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
		e.setVerdict(installation.DecideHold(hold).Verdict, true)
	}
	e.then("It goes with its last installation.")
	return x.block(ctx, e, hold.Holders...)
}
