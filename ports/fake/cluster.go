package fake

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/espalier-project/espalier/domain/managed"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
)

// Cluster implements ports.Target.
type Cluster struct {
	mu       sync.Mutex
	objects  map[managed.ID]managed.Object
	unserved []string
	created  int
}

func newCluster() *Cluster { return &Cluster{objects: map[managed.ID]managed.Object{}} }

// SetUnserved names the kinds that the cluster does not know.
func (c *Cluster) SetUnserved(kinds ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unserved = kinds
}

// Edit changes how an object is observed.
func (c *Cluster) Edit(id managed.ID, change func(*managed.Object)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	o := c.objects[id]
	change(&o)
	keep(c.objects, id, o, o.Meta, o.Protected)
}

// Names returns the names of the cluster's objects, sorted.
func (c *Cluster) Names() (names []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id := range c.objects {
		names = append(names, id.Key.Name)
	}
	slices.Sort(names)
	return names
}

// Put implements ports.Target.
func (c *Cluster) Put(_ context.Context, owner object.Key, m managed.Manifest) (managed.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.unserved, m.ID.Kind) {
		return managed.Object{}, managed.ErrUnserved
	}
	o := c.objects[m.ID]
	if !o.Exists() {
		c.created++
		o.Meta = object.Meta{Key: m.ID.Key, UID: object.UID(fmt.Sprint("object-", c.created))}
	}
	o.ID, o.Owner = m.ID, owner
	c.objects[m.ID] = o
	return o, nil
}

// Observe implements ports.Target.
func (c *Cluster) Observe(_ context.Context, id managed.ID) (managed.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[id], nil
}

// Delete implements ports.Target.
func (c *Cluster) Delete(_ context.Context, seen managed.Object) (err error) {
	c.Edit(seen.ID, func(o *managed.Object) {
		o.Terminating = o.Terminating || *o == seen
		if !o.Terminating { // The object has changed since it was seen.
			err = ports.ErrConflict
		}
	})
	return err
}

// Close implements ports.Target.
func (*Cluster) Close() {}
