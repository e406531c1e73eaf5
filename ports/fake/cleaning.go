package fake

import (
	"context"
	"maps"
	"slices"

	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

// Clean implements ports.ShootClusters. It deletes the objects of shoot.CleanupKinds that no ManagedResource owns,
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
		kind := object.First(shoot.CleanupKinds(), func(k shoot.CleanupKind) bool {
			return k.Group == id.Group && k.Kind == id.Kind
		})
		if kind.Kind == "" || o.Owner != (object.Key{}) {
			continue
		}
		if kind.Awaited {
			awaited = append(awaited, kind.Resource+" "+id.Key.String())
		}
		o.Terminating = true
		keep(c.objects, id, o, o.Meta, o.Protected && !kind.AdmissionPolicy)
	}
	if len(awaited) == 0 {
		return ""
	}
	return slices.Min(awaited)
}
