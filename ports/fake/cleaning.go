package fake

import (
	"context"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// awaitedResources has the kinds for which a provider builds something.
var awaitedResources = map[string]string{
	"Ingress":               "ingresses",
	"Service":               "services",
	"PersistentVolumeClaim": "persistentvolumeclaims",
}

// Clean implements ports.ShootClusters. It deletes the objects that no ManagedResource owns,
// which a test makes with Cluster.Edit. One that is Protected stays as Terminating.
func (c *ControlPlanes) Clean(_ context.Context, access shoot.Access) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	plane, err := c.reach(access)
	if err != nil {
		return "", err
	}
	return plane.cluster.clean(), nil
}

func (c *Cluster) clean() (left string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	var awaited []string
	for id, o := range maps.Clone(c.objects) {
		if o.Owner != (object.Key{}) {
			continue
		}
		if resource, isAwaited := awaitedResources[id.Kind]; isAwaited {
			awaited = append(awaited, resource+" "+id.Key.String())
		}
		o.Terminating = true
		keep(c.objects, id, o, o.Meta, o.Protected)
	}
	if len(awaited) == 0 {
		return ""
	}
	return slices.Min(awaited)
}
