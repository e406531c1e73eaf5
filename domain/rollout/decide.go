package rollout

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// The passage of time alone turns a Shoot whose health is in doubt into a Broken one.
const recheckDoubtful = 10 * time.Second

// Decide says what a rollout does next. It starts a wave only on live facts, when none of its Shoots is upgrading or
// unhealthy and the soak is over.
func Decide(f Facts, now time.Time) Decision {
	r := f.Rollout
	switch {
	case !r.Exists() || r.Terminating:
		return object.Because[Change](object.Gone, "The rollout is gone.")
	case r.Status.Phase.IsFinal():
		return object.Because[Change](object.Reason(r.Status.Phase), r.Status.Message)
	}
	p := pass{rollout: r, next: r.Status, all: f.Members(now), malformed: f.Malformed, now: now}
	p.next.Forbidden = f.Forbidden
	p.next.Upgraded, p.next.Selected = len(p.all.in(Upgraded)), len(p.all)
	d := p.decide()
	d.Confirm = d.Confirm || r.Status.ObservedGeneration != r.Generation // Only a live look asks what its author may do.
	if len(d.Verdict.Blockers) > 0 && p.next.Phase == Progressing {
		d.Again = recheckDoubtful
	}
	return d
}

// Refused halts the rollout, because the API has turned an Upgrade down.
func Refused(r Rollout, shoot object.Key, cause error) Decision {
	if !r.Exists() || r.Status.Phase.IsFinal() {
		return Decision{}
	}
	p := pass{rollout: r, next: r.Status}
	return p.halt(shoot, fmt.Sprintf("Shoot %s cannot be upgraded: %v", shoot, cause))
}

// pass is one decision in the making.
type pass struct {
	rollout   Rollout
	next      Status
	all       members
	malformed string
	now       time.Time
}

func (p *pass) decide() Decision {
	r, broken, unfinished := p.rollout, p.all.in(Broken), p.all.in(Upgrading, Doubtful)
	switch {
	case r.Aborted:
		return p.report(Aborted, "The Shoots that it has upgraded keep their version.")
	case p.malformed != "":
		return p.report(Halted, p.malformed+"; delete this Rollout, and create another.")
	case r.isStillHalted():
		return p.halt(r.Status.HaltedBy, r.Status.Message)
	case len(broken) > 0:
		const format = "Shoot %s was healthy before it got Kubernetes %s, and is not now: %s"
		return p.halt(broken[0].Key, fmt.Sprintf(format, broken[0].Key, broken[0].KubernetesVersion, broken[0].Why))
	case r.Paused:
		return p.report(Paused, "No further wave starts. Upgrades that have begun go on.")
	case len(unfinished) > 0:
		return p.waitFor(unfinished)
	case r.Status.SoakBegan.IsZero() && p.waveHasBegun():
		return p.finishWave()
	case p.now.Before(p.soakEnds()):
		return p.soak()
	case len(p.all.in(Waiting)) == 0:
		return p.complete()
	}
	return p.startWave()
}

func (r Rollout) isStillHalted() bool {
	return r.Status.Phase == Halted && r.Resumes <= r.Status.Resumes
}

// waveHasBegun is false if no upgrade of the wave in the status has been written. That wave is then tried again.
func (p *pass) waveHasBegun() bool {
	isInWave := func(m Member) bool { return m.Upgrade.Rollout == p.rollout.UID && m.Upgrade.Wave == p.next.Wave }
	return slices.ContainsFunc(p.all, isInWave)
}

// report writes the status, unless it is as stored.
func (p *pass) report(phase Phase, message string) Decision {
	r := p.rollout
	p.next.Phase, p.next.Message, p.next.ObservedGeneration = phase, object.Excerpt(message), r.Generation
	d := object.Because[Change](object.Reason(phase), p.next.Message)
	if !reflect.DeepEqual(p.next, r.Status) {
		d.Changes = []Change{SetStatus{Rollout: r.Meta, Status: p.next}}
	}
	if phase != r.Status.Phase && phase != Progressing {
		event := object.Normal(object.Rollout, r.Meta, object.Reason(phase), p.next.Message)
		event.Warning = phase == Halted
		d.Events = []object.Event{event}
	}
	return d
}

// halt lasts until the rollout is resumed, which then begins with a canary again.
func (p *pass) halt(shoot object.Key, message string) Decision {
	p.next.HaltedBy, p.next.Resumes, p.next.CanaryPassed = shoot, max(p.rollout.Resumes, p.next.Resumes), false
	d := p.report(Halted, message)
	d.Verdict.Blockers = []object.Ref{{Kind: object.Shoot, Key: shoot}}
	d.Confirm = !p.rollout.isStillHalted() // A cache may still show the fault that someone has mended before resuming.
	return d
}

func (p *pass) waitFor(shoots members) Decision {
	first := shoots[0]
	d := p.report(Progressing, fmt.Sprintf("Waiting for Shoot %s: %s.", first.Key, strings.TrimSuffix(first.Why, ".")))
	for _, m := range shoots {
		d.Verdict.Blockers = append(d.Verdict.Blockers, object.Ref{Kind: object.Shoot, Key: m.Key})
	}
	return d
}

// finishWave begins the soak.
func (p *pass) finishWave() Decision {
	p.next.SoakBegan = p.now
	provesVersion := func(m Member) bool { return m.Wave == p.next.Wave && m.servesWell() }
	if slices.ContainsFunc(p.all, provesVersion) && p.next.HaltedBy == (object.Key{}) {
		p.next.CanaryPassed = true
	}
	d := p.soak()
	d.Confirm = true // A cache may not have seen the wave begin.
	return d
}

// soakEnds leaves no time for a wave of sleeping Shoots, which has nothing to show.
func (p *pass) soakEnds() time.Time {
	hasRun := func(m Member) bool { return m.Wave == p.next.Wave && !m.Upgrade.WasAsleep }
	if !slices.ContainsFunc(p.all, hasRun) {
		return p.next.SoakBegan
	}
	return p.next.SoakBegan.Add(p.rollout.Soak)
}

func (p *pass) soak() Decision {
	const format = "Wave %d is done, and is watched until %s."
	d := p.report(Progressing, fmt.Sprintf(format, p.next.Wave, p.soakEnds().UTC().Format(time.RFC3339)))
	d.Again = max(p.soakEnds().Sub(p.now), object.AtOnce)
	return d
}

// complete ends the rollout. It counts as Completed only if at least one Shoot has the version.
func (p *pass) complete() Decision {
	switch {
	case len(p.all) == 0: // A tool may apply the rollout before its Shoots.
		return p.report(Progressing, "Waiting for a Shoot that matches the selector.")
	case p.next.Upgraded == 0:
		first := p.all[0]
		return p.halt(first.Key, fmt.Sprintf("Every Shoot is skipped, such as %s: %s.", first.Key, first.Why))
	}
	const format = "Shoots with Kubernetes %s or later: %d. Skipped: %d."
	d := p.report(Completed, fmt.Sprintf(format, p.rollout.Version, p.next.Upgraded, len(p.all.in(Skipped))))
	d.Confirm = true
	return d
}

func (p *pass) startWave() Decision {
	size, isCanary := p.rollout.waveSize(p.all)
	ready := p.all.inTurn().that(Member.isSettled)
	switch {
	case len(ready) == 0:
		return p.waitFor(p.all.in(Waiting))
	case size == 0:
		d := p.report(Progressing, "Waiting for a canary: one of the selected Shoots must be awake and healthy.")
		d.Again = recheckDoubtful
		return d
	}
	if p.next.Wave == 0 || !p.next.SoakBegan.IsZero() {
		p.next.Wave++
	}
	p.next.SoakBegan, p.next.Version = time.Time{}, ready[0].To
	p.next.HaltedBy = object.Key{}
	wave := ready.that(func(m Member) bool { return m.To == p.next.Version })
	wave = wave[:min(size, len(wave))]
	message := fmt.Sprintf("Wave %d upgrades %d of the Shoots to Kubernetes %s.", p.next.Wave, len(wave), p.next.Version)
	if isCanary {
		message = fmt.Sprintf("The canary %s gets Kubernetes %s.", wave[0].Key, p.next.Version)
	}
	d := p.report(Progressing, message)
	for _, m := range wave {
		record := m.NewUpgrade(p.now, shoot.VersionName("", m.To))
		record.Rollout, record.Wave = p.rollout.UID, p.next.Wave
		record.AwakeUntil = p.now.Add(p.rollout.Soak).UTC().Truncate(time.Second)
		d.Changes = append(d.Changes, Upgrade{Shoot: m.Meta, Version: m.To, Record: record})
	}
	d.Events = append(d.Events, object.Normal(object.Rollout, p.rollout.Meta, "WaveStarted", message))
	d.Confirm = true // No version can go back.
	return d
}
