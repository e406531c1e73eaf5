package shoot

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
)

// NodeSupport is what a control plane does for nodes. The zero value is that of a Shoot without workers.
type NodeSupport struct {
	// Enabled adds kube-scheduler, the controllers of nodes and volumes, and the means for kubelets to join.
	Enabled bool
	// Tunnel sends the API server's calls to kubelets, webhooks and aggregated APIs through konnectivity. It is set
	// only for Espalier's own nodes, because no other provider runs the tunnel's agent.
	Tunnel bool
	// Simulated has the API server call the simulator in place of a kubelet.
	Simulated bool
	// PodRange is the CIDR from which each node gets its part, or empty.
	PodRange string
}

// Components returns the components of a control plane with this support, each after those that it needs.
func (n NodeSupport) Components() []Component {
	components := Components()
	if n.Tunnel {
		components = slices.Insert(components, 1, Tunnel)
	}
	if n.Enabled {
		components = append(components, Scheduler)
	}
	return components
}

func (f Facts) nodeSupport() NodeSupport {
	s := f.Shoot
	if !s.HasWorkers() {
		return NodeSupport{}
	}
	worker := extension.Resource{Kind: extension.Worker, Type: s.Provider}
	return NodeSupport{Enabled: true, Tunnel: f.Provides(worker), Simulated: f.Simulates(worker), PodRange: s.PodRange}
}

// Info returns the data of the ConfigMap kube-system/shoot-info, from which workloads learn where they run.
func (f Facts) Info() map[string]string {
	s := f.Shoot
	var extensions []string
	for _, order := range s.extensionOrders(f.Catalog) {
		extensions = append(extensions, order.Type)
	}
	const timeOfDay = "150405-0700"
	begin := time.Time{}.Add(s.Maintenance.Window.Begin)
	info := map[string]string{
		"projectName":       f.Project,
		"shootName":         s.Key.Name,
		"provider":          s.Provider,
		"region":            s.Region,
		"kubernetesVersion": s.KubernetesVersion,
		"maintenanceBegin":  begin.Format(timeOfDay),
		"maintenanceEnd":    begin.Add(s.Maintenance.Window.Length).Format(timeOfDay),
		"extensions":        strings.Join(extensions, ","),
		"serviceNetwork":    cmp.Or(s.Settings.ServiceRange, DefaultServiceRange),
	}
	optional := map[string]string{
		"domain":      s.Domain.Name,
		"nodeNetwork": s.NodeRange,
		"podNetwork":  cmp.Or(s.PodRange, strings.Join(s.Status.Networks.Pods, ",")),
	}
	for key, value := range optional {
		if value != "" {
			info[key] = value
		}
	}
	return info
}

// Node is a node of a Shoot's cluster, as care sees it.
type Node struct {
	Name string
	// Pool is empty for a node that has joined by itself.
	Pool           string
	KubeletVersion string
	// Problem is empty if the node is Ready and under no pressure.
	Problem string
}

// NodeFindings are what care could learn about a cluster's nodes. The zero value is for nodes that it does not check.
type NodeFindings struct {
	Checked bool
	// Nodes is valid unless Err is set.
	Nodes []Node
	Err   error
	// TunnelErr is why the API server could not reach the kubelet of ToProbe.
	TunnelErr error
}

// ChecksNodes is true for Espalier's own nodes: the real ones, which have a tunnel, and the simulated ones.
func (f Findings) ChecksNodes() bool {
	simulated := func(o ExtensionObject) bool { return o.ListsMachines && f.Extensions.Catalog.Simulates(o.Resource) }
	return f.Plane.Has(Tunnel) || slices.ContainsFunc(f.Extensions.Objects, simulated)
}

// ToProbe returns a node whose kubelet must answer through the tunnel, or an absent one.
func (f NodeFindings) ToProbe() Node {
	return object.First(f.Nodes, func(n Node) bool { return n.Pool != "" && n.Problem == "" })
}

// everyNodeReady returns the condition, or an absent one if the nodes are not checked.
func (f NodeFindings) everyNodeReady(s Shoot) object.Condition {
	switch {
	case !f.Checked:
		return object.Condition{}
	case f.Err != nil:
		return EveryNodeReady.Is(object.Unknown, checkError, f.Err.Error())
	}
	for _, pool := range s.Pools {
		if reason, message := f.poolProblem(pool, cmp.Or(pool.KubernetesVersion, s.KubernetesVersion)); reason != "" {
			return EveryNodeReady.Is(object.False, reason, object.Excerpt(message))
		}
	}
	return EveryNodeReady.Is(object.True, "EveryNodeReady", "Every pool has its nodes, and all of them are ready.")
}

func (f NodeFindings) poolProblem(pool Pool, version string) (object.Reason, string) {
	nodes := slices.DeleteFunc(slices.Clone(f.Nodes), func(n Node) bool { return n.Pool != pool.Name })
	for _, n := range nodes {
		if n.Problem != "" {
			return "NodeUnhealthy", fmt.Sprintf("Node %s of pool %s is unhealthy: %s", n.Name, pool.Name, n.Problem)
		}
		if strings.TrimPrefix(n.KubeletVersion, "v") != version {
			const format = "Node %s of pool %s runs kubelet %s, and is to run %s."
			return "KubeletVersionMismatch", fmt.Sprintf(format, n.Name, pool.Name, n.KubeletVersion, version)
		}
	}
	if len(nodes) < pool.Minimum {
		return "MissingNodes", fmt.Sprintf("Pool %s has %d of its %d nodes.", pool.Name, len(nodes), pool.Minimum)
	}
	return "", ""
}

// brokenTunnel returns a failing condition, or an absent one.
func (f NodeFindings) brokenTunnel() object.Condition {
	if f.TunnelErr == nil {
		return object.Condition{}
	}
	message := fmt.Sprintf("The API server cannot reach the kubelet of %s: %v", f.ToProbe().Name, f.TunnelErr)
	return SystemComponentsHealthy.Is(object.False, "TunnelConnectionBroken", object.Excerpt(message))
}
