// Package kubelet holds the rules of a simulated kubelet: what it reports of its node ([RunNode]) and of its pods
// ([RunPod]). It runs nothing.
package kubelet

import (
	"fmt"
	"time"
)

const (
	// Kubernetes gives up on a node whose Lease is 50 seconds old.
	renewLeaseWithin = 30 * time.Second
	// Renewals fall on multiples of this, because waking up for each one costs more than the request does.
	leaseTick = 5 * time.Second
)

func nextRenewal(last time.Time) time.Time { return last.Add(renewLeaseWithin).Truncate(leaseTick) }

// Script is what the annotation espalier.dev/simulate asks of a node or a pod. The zero value is that all goes well.
type Script struct {
	// Delay is how long a node takes to join, or a pod to start.
	Delay time.Duration
	// Unhealthy keeps it from being Ready.
	Unhealthy bool
	// Silent stops a node's kubelet.
	Silent bool
	// Crashes has a pod's containers exit with an error. Fails ends the pod, whatever its restart policy.
	Crashes, Fails bool
	// Invalid says what is wrong with the annotation, if anything is.
	Invalid string
}

// Node is a simulated node.
type Node struct {
	Script  Script
	Created time.Time
	// Ready is what its status says.
	Ready bool
	// Renewed is when this process last renewed its Lease, or zero.
	Renewed time.Time
}

// NodeReport is what a kubelet tells the API server.
type NodeReport struct {
	// Silent is true if it tells nothing.
	Silent bool
	// Problem is why the node is not Ready, or empty.
	Problem    string
	RenewLease bool
	// Again is when the report may differ.
	Again time.Duration
}

// RunNode returns what a node's kubelet reports now.
func RunNode(n Node, now time.Time) NodeReport {
	if n.Script.Silent {
		return NodeReport{Silent: true}
	}
	report := NodeReport{Again: nextRenewal(n.Renewed).Sub(now)}
	if report.Again <= 0 {
		report.RenewLease, report.Again = true, nextRenewal(now).Sub(now)
	}
	untilJoined := n.Created.Add(n.Script.Delay).Sub(now)
	switch {
	case n.Script.Invalid != "":
		report.Problem = n.Script.Invalid
	case n.Script.Unhealthy:
		report.Problem = "This fault is simulated."
	case n.Script.Delay > 0 && untilJoined > 0 && !n.Ready:
		report.Problem = fmt.Sprintf("It is simulated to take %v to join.", n.Script.Delay)
		report.Again = min(report.Again, untilJoined)
	}
	return report
}
