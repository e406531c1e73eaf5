package seed

import (
	"cmp"
	"fmt"
	"time"

	"github.com/espalier-project/espalier/domain/object"
)

// The reasons of a Seed's verdicts.
const (
	Served      object.Reason = "GardenletReady"
	Unreachable object.Reason = "Unreachable"
	// Silent is also the reason of the conditions that silence has made Unknown.
	Silent object.Reason = "StatusUnknown"
	// Deserted: the Seed has been without a heartbeat for so long that its Shoots' health is unknown too.
	Deserted object.Reason = "Deserted"
)

// Facts is everything that Decide reads.
type Facts struct {
	Seed Seed
	// Cluster is valid unless Unreachable is set.
	Cluster     Cluster
	Unreachable error
	// Room is what the process is configured to offer. Without a limit, the Seed's status keeps its own.
	Room Room
}

// Decision is the outcome of a rule about a Seed.
type Decision = object.Decision[Change]

// Change is one write that a Seed needs.
type Change interface{ isChange() }

type (
	// RenewLease tells the garden that the Seed is alive.
	RenewLease struct {
		Seed object.Meta
		At   time.Time
	}
	// SetStatus writes the Seed's status.
	SetStatus struct {
		Seed   object.Meta
		Status Status
	}
	// SetReady writes only its condition GardenletReady.
	SetReady struct {
		Seed  object.Meta
		Ready object.Condition
	}
	// SetExtensionsReady writes only its condition ExtensionsReady.
	SetExtensionsReady struct {
		Seed  object.Meta
		Ready object.Condition
	}
)

func (RenewLease) isChange()         {}
func (SetStatus) isChange()          {}
func (SetReady) isChange()           {}
func (SetExtensionsReady) isChange() {}

// Decide gives one heartbeat. A Seed that does not answer, or whose cluster is
// the wrong one, gets none: silence is what the garden acts on.
func Decide(f Facts, self object.Operator, period time.Duration, now time.Time) Decision {
	s := f.Seed
	if !s.Exists() {
		return object.Because[Change](object.Gone, "The Seed does not exist.")
	}
	if f.Unreachable != nil {
		return Refuse(s, f.Unreachable, now)
	}
	if err := s.CheckCluster(f.Cluster); err != nil {
		d := Refuse(s, err, now)
		d.Again = period
		return d
	}
	d := object.Because[Change](Served, "Espalier serves this Seed.")
	d.Changes, d.Again = []Change{RenewLease{Seed: s.Meta, At: now}}, period
	ready, _ := s.Status.Ready.Become(GardenletReady.Is(object.True, Served, d.Verdict.Message), now)
	status := Status{
		Operator:           self,
		ObservedGeneration: s.Generation,
		Ready:              ready,
		Cluster:            s.clusterToRecord(f.Cluster),
		Room:               cmp.Or(f.Room, s.Status.Room),
	}
	if status != s.Status {
		d.Changes = append(d.Changes, SetStatus{Seed: s.Meta, Status: status})
	}
	return d
}

// MonitorPolicy says how long a Seed may be without a heartbeat.
type MonitorPolicy struct {
	// Started is when the garden began to listen. Earlier silence may have been its own fault.
	Started time.Time
	// Period is the silence that makes a Seed Unknown, and ShootPeriod the time from then until its Shoots are.
	Period, ShootPeriod time.Duration
}

// Monitor is the garden's side of the heartbeat. renewed is the last one, or zero.
func Monitor(s Seed, renewed time.Time, policy MonitorPolicy, now time.Time) Decision {
	if !s.Exists() {
		return object.Because[Change](object.Gone, "The Seed does not exist.")
	}
	silence := min(now.Sub(renewed), now.Sub(s.Created), now.Sub(policy.Started))
	if silence < policy.Period {
		d := object.Because[Change](Served, "The Seed's heartbeat is not overdue.")
		d.Again = policy.Period - max(silence, 0)
		return d
	}
	const never = "The Seed has never had a heartbeat. Its events say why, if a process tries to serve it."
	d := object.Because[Change](Silent, never)
	if !renewed.IsZero() {
		d.Verdict.Message = fmt.Sprintf("The Seed has had no heartbeat since %s.", renewed.UTC().Format(time.RFC3339))
	}
	ready, changed := s.Status.Ready.Become(GardenletReady.Is(object.Unknown, Silent, d.Verdict.Message), now)
	if s.isRefused() { // The wrong cluster is the cause of the silence, so its message stays.
		ready = s.Status.Ready
		d.Verdict.Message = ready.Message
	} else if changed {
		d.Changes = []Change{SetReady{Seed: s.Meta, Ready: ready}}
	}
	d.Again = ready.Transitioned.Add(policy.ShootPeriod).Sub(now)
	if d.Again <= 0 {
		d.Verdict.Reason, d.Again = Deserted, policy.Period
	}
	return d
}
