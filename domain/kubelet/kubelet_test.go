package kubelet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/kubelet"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// life returns the pod's first changes, each as "time stage ready restarts".
func life(p kubelet.Pod) (changes []string) {
	names := map[kubelet.Stage]string{
		kubelet.Running: "Running", kubelet.BackingOff: "BackingOff",
		kubelet.Succeeded: "Succeeded", kubelet.Failed: "Failed",
	}
	p.Since = start
	for now := start; len(changes) < 5; {
		report := kubelet.RunPod(p, now)
		switch {
		case report.Silent, report.State == p.State && report.Again == 0:
			return changes
		case report.State != p.State:
			p.State = report.State
			changes = append(changes, fmt.Sprint(now.Sub(start), " ", names[p.Stage], " ", report.Ready, " ", p.Restarts))
		}
		now = now.Add(report.Again)
	}
	return changes
}

func TestAPodLivesAsItsPolicyAndItsScriptSay(t *testing.T) {
	crashLoop := []string{
		"0s Running false 0", "2s BackingOff false 0", "12s Running false 1", "14s BackingOff false 1", "34s Running false 2",
	}
	for name, c := range map[string]struct {
		restart kubelet.RestartPolicy
		script  kubelet.Script
		want    []string
	}{
		"a server":         {"Always", kubelet.Script{}, []string{"0s Running true 0"}},
		"a Job's":          {"OnFailure", kubelet.Script{}, []string{"0s Running true 0", "2s Succeeded false 0"}},
		"a slow one":       {"Always", kubelet.Script{Delay: time.Minute}, []string{"1m0s Running true 0"}},
		"a Job that hangs": {"Never", kubelet.Script{Unhealthy: true}, []string{"0s Running false 0"}},
		"a crash loop":     {"Always", kubelet.Script{Crashes: true}, crashLoop},
		"a retrying Job's": {"OnFailure", kubelet.Script{Crashes: true}, crashLoop},
		"one crash":        {"Never", kubelet.Script{Crashes: true}, []string{"0s Running false 0", "2s Failed false 0"}},
		"a failure":        {"Always", kubelet.Script{Fails: true}, []string{"0s Running false 0", "2s Failed false 0"}},
		"a bad annotation": {"Always", kubelet.Script{Invalid: "what?"}, nil},
	} {
		assert.Equal(t, c.want, life(kubelet.Pod{Restart: c.restart, Script: c.script}), name)
	}
}

func TestACrashLoopBacksOffForAtMostFiveMinutesAndEndsWithItsCause(t *testing.T) {
	p := kubelet.Pod{Restart: "Always", Script: kubelet.Script{Crashes: true}}
	p.State = kubelet.State{Stage: kubelet.BackingOff, Since: start, Restarts: 500}
	assert.Equal(t, 5*time.Minute, kubelet.RunPod(p, start).Again)

	p.Script = kubelet.Script{}
	assert.True(t, kubelet.RunPod(p, start).Ready)
}

func TestAnAPIServersClockThatIsAheadDelaysNothing(t *testing.T) {
	later := start.Add(time.Minute)

	assert.True(t, kubelet.RunPod(kubelet.Pod{Restart: "Always", State: kubelet.State{Since: later}}, start).Ready)
	assert.Empty(t, kubelet.RunNode(kubelet.Node{Created: later}, start).Problem)
}

func TestAnUnreadyNodeStartsNoPodAndOnlyASilentOneKeepsDeletedPods(t *testing.T) {
	p := kubelet.Pod{Restart: "Always", Node: kubelet.NodeReport{Problem: "ill"}}
	assert.True(t, kubelet.RunPod(p, start).Silent)

	p.Terminating = true
	assert.True(t, kubelet.RunPod(p, start).Remove)

	p.Node.Silent = true
	assert.False(t, kubelet.RunPod(p, start).Remove)
}

func TestADeletedPodKeepsItsResult(t *testing.T) {
	p := kubelet.Pod{Terminating: true, State: kubelet.State{Stage: kubelet.Succeeded}}
	report := kubelet.RunPod(p, start)

	assert.True(t, report.Silent && report.Remove)
}

func TestNodesRenewTheirLeasesTogetherAndWithinThirtySeconds(t *testing.T) {
	const due = 30 * time.Second
	for _, late := range []time.Duration{0, time.Millisecond, 4 * time.Second} {
		n := kubelet.Node{Ready: true, Renewed: start.Add(late)}
		assert.Equal(t, kubelet.NodeReport{Again: due - late}, kubelet.RunNode(n, n.Renewed))
		assert.Equal(t, kubelet.NodeReport{RenewLease: true, Again: due - late}, kubelet.RunNode(n, n.Renewed.Add(due)))
	}
}

func TestASlowNodeJoinsOnTimeAndRenewsItsLeaseMeanwhile(t *testing.T) {
	n := kubelet.Node{Created: start, Script: kubelet.Script{Delay: 40 * time.Second}}
	const slow = "It is simulated to take 40s to join."
	joining := kubelet.NodeReport{Problem: slow, RenewLease: true, Again: 30 * time.Second}
	assert.Equal(t, joining, kubelet.RunNode(n, start))

	n.Renewed = start.Add(30 * time.Second)
	assert.Equal(t, kubelet.NodeReport{Problem: slow, Again: 10 * time.Second}, kubelet.RunNode(n, n.Renewed))
	assert.Equal(t, kubelet.NodeReport{Again: 20 * time.Second}, kubelet.RunNode(n, start.Add(40*time.Second)))

	n.Ready = true
	assert.Empty(t, kubelet.RunNode(n, n.Renewed).Problem, "a node that has joined does not join again")
}

func TestANodeFailsAsItsScriptSays(t *testing.T) {
	run := func(s kubelet.Script) kubelet.NodeReport {
		return kubelet.RunNode(kubelet.Node{Ready: true, Script: s}, start)
	}

	assert.Equal(t, "This fault is simulated.", run(kubelet.Script{Unhealthy: true}).Problem)
	assert.Equal(t, "what?", run(kubelet.Script{Invalid: "what?"}).Problem)
	assert.Equal(t, kubelet.NodeReport{Silent: true}, run(kubelet.Script{Silent: true}))
}
