package kubelet

import "time"

const (
	// Containers that are to end run this long, so that clients see them run, and their controllers do not spin.
	runTime = 2 * time.Second
	// These are the real kubelet's.
	firstBackoff = 10 * time.Second
	maxBackoff   = 5 * time.Minute
)

// Stage says where a pod's containers are. All of them are at the same.
type Stage int

// The stages.
const (
	Creating Stage = iota
	Running
	// BackingOff is between a crash and the restart.
	BackingOff
	Succeeded
	Failed
)

// HasEnded is true for a stage that no other follows.
func (s Stage) HasEnded() bool { return s == Succeeded || s == Failed }

// RestartPolicy is a pod's: Always, OnFailure or Never.
type RestartPolicy string

// State is how a pod stands.
type State struct {
	Stage Stage
	// Since is when the stage began.
	Since    time.Time
	Restarts int
}

// Pod is one on a simulated node.
type Pod struct {
	State
	Script      Script
	Restart     RestartPolicy
	Terminating bool
	// Node is what the node's kubelet reports.
	Node NodeReport
}

// PodReport is what a kubelet does about a pod.
type PodReport struct {
	// Silent is true if it writes no status. State and Ready are valid otherwise.
	Silent bool
	State
	Ready bool
	// Remove finishes the pod's deletion.
	Remove bool
	// Again is when the report may differ, or zero.
	Again time.Duration
}

// RunPod takes a pod at most one stage further. A pod that may end, as a Job's, does. Any other runs forever.
func RunPod(p Pod, now time.Time) PodReport {
	switch {
	case p.Node.Silent:
		return PodReport{Silent: true}
	case p.Terminating:
		return PodReport{Silent: p.Stage.HasEnded(), State: State{Failed, now, p.Restarts}, Remove: true}
	case p.Node.Problem != "", p.Stage.HasEnded():
		return PodReport{Silent: true}
	}
	report := PodReport{State: p.State}
	if next, after := p.next(); next != p.Stage {
		report.Again = p.Since.Add(after).Sub(now)
		if after == 0 || report.Again <= 0 {
			report = p.enter(next, now)
		}
	}
	s := p.Script
	report.Ready = report.Stage == Running && !s.Unhealthy && !s.Crashes && !s.Fails && s.Invalid == ""
	return report
}

// enter sets no time to look again, because the write of the new stage brings the next pass.
func (p Pod) enter(next Stage, now time.Time) PodReport {
	report := PodReport{State: State{Stage: next, Since: now, Restarts: p.Restarts}}
	if p.Stage == BackingOff {
		report.Restarts++
	}
	return report
}

// next returns the stage that follows, and how long the present one lasts. If none follows, it returns the present.
func (p Pod) next() (Stage, time.Duration) {
	s := p.Script
	switch {
	case s.Invalid != "":
		return p.Stage, 0
	case p.Stage == Creating:
		return Running, s.Delay
	case p.Stage == BackingOff && s.Crashes:
		return Running, min(firstBackoff<<min(p.Restarts, 5), maxBackoff)
	case p.Stage == BackingOff:
		return Running, 0
	case s.Fails, s.Crashes && p.Restart == "Never":
		return Failed, runTime
	case s.Crashes:
		return BackingOff, runTime
	case p.Restart != "Always" && !s.Unhealthy:
		return Succeeded, runTime
	}
	return Running, 0
}
