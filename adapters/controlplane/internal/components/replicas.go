package components

// IsReplicated is true for a highly available control plane.
func (p Plane) IsReplicated() bool { return p.Pods != nil && p.Pods.Replicated }

// ReplicasOf returns the number of a component's pods.
func (p Plane) ReplicasOf(c Component) int32 {
	if p.IsReplicated() {
		return c.Replicas
	}
	return 1
}

// Unelected is the argument with which a Singleton works without being the leader.
const Unelected = "--" + leaderElectFlag + "=false"

const leaderElectFlag = "leader-elect"
