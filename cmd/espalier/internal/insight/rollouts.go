package insight

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/rollout"
	"github.com/espalier-project/espalier/domain/service"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// Rollouts is a list of them, without their Shoots.
type Rollouts struct {
	Items []Rollout `json:"items"`
}

// Rollout is how a rollout stands, or how it would go.
type Rollout struct {
	Object
	Selector string        `json:"selector"`
	Version  string        `json:"version"`
	Phase    rollout.Phase `json:"phase,omitempty"`
	Message  string        `json:"message,omitempty"`
	// Shoots is absent for a rollout that is over, since they may have moved on.
	Shoots []RolloutShoot `json:"shoots,omitempty"`
}

// RolloutShoot is where one Shoot stands in a rollout.
type RolloutShoot struct {
	Object
	State rollout.State `json:"state"`
	// Wave is, for a Shoot that waits, the one that it will be in if nothing changes.
	Wave    int    `json:"wave,omitempty"`
	Version string `json:"version"`
	To      string `json:"to,omitempty"`
	Detail  string `json:"detail,omitempty"`
}

// RolloutOf lists the Shoots by their waves, and those without a wave last.
func RolloutOf(f rollout.Facts, now time.Time) Rollout {
	r := f.Rollout
	report := Rollout{
		Object:   objectOf(object.Rollout, r.Key),
		Selector: r.Selector,
		Version:  cmp.Or(r.Status.Version, r.Version),
		Phase:    r.Status.Phase,
		Message:  withRecovery(r.Status.Message, f, now),
	}
	ahead := map[object.Key]int{}
	for i, wave := range f.Waves(now) {
		for _, m := range wave {
			ahead[m.Key] = r.Status.Wave + 1 + i
		}
	}
	for _, m := range f.Members(now) {
		row := RolloutShoot{
			Object:  objectOf(object.Shoot, m.Key),
			State:   m.State,
			Wave:    cmp.Or(m.Wave, ahead[m.Key]),
			Version: m.KubernetesVersion,
			Detail:  m.Why,
		}
		if m.State == rollout.Waiting {
			row.To = m.To
		}
		if m.Hibernation.Enabled {
			row.Detail = details("it is hibernated", row.Detail)
		}
		report.Shoots = append(report.Shoots, row)
	}
	slices.SortStableFunc(report.Shoots, func(a, b RolloutShoot) int {
		return cmp.Compare(cmp.Or(a.Wave, math.MaxInt), cmp.Or(b.Wave, math.MaxInt))
	})
	return report
}

// RolloutFacts gathers a stored rollout's facts as its controller does at the start of a pass.
func (g Garden) RolloutFacts(ctx context.Context, key object.Key) (rollout.Facts, error) {
	return service.GatherStoredRollout(ctx, g.Rollouts, key, ports.Cached)
}

// haltedRollouts returns a row for each, because it waits for a person even after its Shoot has recovered.
func (g Garden) haltedRollouts(ctx context.Context, namespace string) (rows []Row, err error) {
	entries, err := g.Inventory.Entries(ctx, object.Rollout, namespace)
	for _, entry := range entries {
		r, err := g.Rollouts.Rollout(ctx, entry.Key)
		if err != nil {
			return nil, err
		}
		if r.Status.Phase == rollout.Halted {
			row := Row{Object: objectOf(object.Rollout, r.Key), Level: Trouble}
			row.State, row.Detail = string(rollout.Halted), r.Status.Message
			rows = append(rows, row)
		}
	}
	return rows, err
}

// withRecovery adds to the message of a halt if its Shoot is healthy by now.
func withRecovery(message string, f rollout.Facts, now time.Time) string {
	status := f.Rollout.Status
	hasRecovered := func(m rollout.Member) bool {
		return m.Key == status.HaltedBy && m.Wave > 0 && m.State == rollout.Upgraded
	}
	if status.Phase != rollout.Halted || message != status.Message || !slices.ContainsFunc(f.Members(now), hasRecovered) {
		return message
	}
	return strings.TrimSuffix(message, ".") + ". It has recovered since, and the rollout can be resumed."
}

func (x *explainer) rollout(ctx context.Context, e *Explanation) error {
	refused := x.watchRefusals()
	f, err := x.RolloutFacts(ctx, e.key())
	r := f.Rollout
	e.meta = r.Meta
	if err != nil || !r.Exists() {
		return err
	}
	e.fact("Selector", r.Selector)
	e.fact("Version", cmp.Or(r.Status.Version, r.Version))
	e.fact("Author", r.Author.User)
	e.fact("Upgraded", fmt.Sprintf("%d of %d", r.Status.Upgraded, r.Status.Selected))
	if refused() { // The rule would take what is hidden for absent.
		e.because(object.Reason(r.Status.Phase), r.Status.Message, r.Status.Phase == rollout.Halted)
		return nil
	}
	d := rollout.Decide(f, x.Now)
	phase := rollout.Phase(d.Verdict.Reason)
	d.Verdict.Message = withRecovery(d.Verdict.Message, f, x.Now)
	e.setVerdict(d.Verdict, phase == rollout.Halted)
	e.pending(rolloutChanges(d))
	command := func(verb string, more ...string) []string {
		return x.espalier(append([]string{"rollout", verb, e.Name, "-n", e.Namespace}, more...)...)
	}
	switch {
	case phase == rollout.Halted && len(d.Verdict.Blockers) > 0:
		e.then("Nothing, until it is resumed.")
		e.remedy("Once the cause is put right, go on with a new canary", command("resume"))
		e.remedy("Or go on without that Shoot", command("resume", "--ignore", d.Verdict.Blockers[0].Key.String()))
		e.remedy("Or end it", command("abort"))
	case phase == rollout.Paused:
		e.remedy("Go on", command("resume"))
	}
	return x.block(ctx, e, d.Verdict.Blockers...)
}

func (p *planner) rollout(ctx context.Context, ref object.Ref) (Pass, error) {
	f, err := p.RolloutFacts(ctx, ref.Key)
	d := rollout.Decide(f, p.Now)
	return passOf(d.Verdict, rolloutChanges(d)), err
}

func rolloutChanges(d rollout.Decision) []Change {
	return describe(d, func(c rollout.Change) Change {
		switch c := c.(type) {
		case rollout.SetStatus:
			return change(object.Rollout, c.Rollout, "phase "+string(c.Status.Phase))
		case rollout.Upgrade:
			return change(object.Shoot, c.Shoot, "upgrade it to Kubernetes "+c.Version)
		}
		return undescribed(c)
	})
}

func lastUpgrade(u shoot.Upgrade) string {
	switch {
	case len(u.Versions) == 0:
		return ""
	case u.WasHealthy:
		return join(u.Versions) + "; it was healthy before"
	}
	return join(u.Versions)
}
