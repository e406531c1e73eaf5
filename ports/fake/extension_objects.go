package fake

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/espalier-project/espalier/domain/extension"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/seed"
	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/ports"
)

// ExtensionObject is an object on a Seed that needs an extension.
type ExtensionObject struct {
	Key      object.Key
	Resource extension.Resource
	Class    string

	// These are set for one that a Shoot has ordered.
	record shoot.Record
	state  shoot.ExtensionObject
}

type extensionKey struct {
	seed seed.Name
	kind extension.Kind
	key  object.Key
}

// PutExtensionObject creates or retypes an extension object.
func (s *Site) PutExtensionObject(o ExtensionObject) {
	defer s.garden.lock()()
	s.garden.live.extensions[extensionKey{s.name, o.Resource.Kind, o.Key}] = o
}

// DeleteExtensionObject removes an extension object.
func (s *Site) DeleteExtensionObject(o ExtensionObject) {
	defer s.garden.lock()()
	delete(s.garden.live.extensions, extensionKey{s.name, o.Resource.Kind, o.Key})
}

// Extend plays the extensions: act may edit the status of each object that Shoots
// have ordered. One that is being deleted goes once it is not Protected.
func (s *Site) Extend(act func(*shoot.ExtensionObject)) {
	defer s.garden.lock()()
	for key, o := range s.garden.live.extensions {
		if key.seed == s.name && o.state.Exists() {
			act(&o.state)
			keep(s.garden.live.extensions, key, o, o.state.Meta, o.state.Protected)
		}
	}
}

// Succeed is what an extension does with an object when all goes well.
func Succeed(o *shoot.ExtensionObject) {
	o.Protected, o.Pending, o.Error, o.ObservedGeneration = !o.Terminating, false, nil, o.Generation
	o.Operation = shoot.Operation{State: shoot.Succeeded, Updated: o.Request.At}
	if o.Kind == extension.OperatingSystemConfig {
		o.UserData = "cloud-config-" + o.Key.Name
	}
}

// Beat renews the heartbeat Lease of the extension in a namespace.
func (s *Site) Beat(namespace string) {
	defer s.garden.lock()()
	s.heartbeats[namespace] = s.garden.now
}

// HasCluster reports whether a Shoot's Cluster object exists.
func (s *Site) HasCluster(id shoot.TechnicalID) bool {
	defer s.garden.lock()()
	_, exists := s.described[id]
	return exists
}

// SetUnsynced names the kinds whose caches have not filled yet.
func (s *Site) SetUnsynced(kinds ...extension.Kind) {
	defer s.garden.lock()()
	s.unsynced = kinds
}

type extensionObjects struct{ site *Site }

func (e extensionObjects) Usage(
	_ context.Context,
	resource extension.Resource,
	fresh ports.Freshness,
) (extension.Usage, error) {
	defer e.site.garden.lock()()
	unsynced := fresh == ports.Cached && slices.Contains(e.site.unsynced, resource.Kind)
	if unsynced || !slices.Contains(extension.Kinds(), resource.Kind) {
		return extension.NotYetKnown, nil
	}
	for key, o := range e.site.garden.view(fresh).extensions {
		if key.seed == e.site.name && o.Resource == resource && extension.CountsOnSeed(o.Class) {
			return extension.InUse, nil
		}
	}
	return extension.Unused, nil
}

func (e extensionObjects) Heartbeat(_ context.Context, namespace string) (time.Time, error) {
	defer e.site.garden.lock()()
	return e.site.heartbeats[namespace], nil
}

type shootObjects struct{ site *Site }

func (s shootObjects) keyOf(of shoot.Shoot, order shoot.Order) extensionKey {
	return extensionKey{s.site.name, order.Kind, object.Key{Namespace: string(of.Status.TechnicalID), Name: order.Name}}
}

func (s shootObjects) Objects(_ context.Context, id shoot.TechnicalID) ([]shoot.ExtensionObject, error) {
	defer s.site.garden.lock()()
	var found []shoot.ExtensionObject
	for key, o := range s.site.garden.live.extensions {
		if key.seed == s.site.name && key.key.Namespace == string(id) && o.state.Exists() {
			found = append(found, o.state)
		}
	}
	slices.SortFunc(found, func(a, b shoot.ExtensionObject) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), a.Key.Compare(b.Key))
	})
	return found, nil
}

func (s shootObjects) Differs(_ context.Context, of shoot.Shoot, order shoot.Order) (bool, error) {
	defer s.site.garden.lock()()
	stored := s.site.garden.live.extensions[s.keyOf(of, order)]
	return stored.Resource != order.Resource || stored.record != order.Record, nil
}

func (s shootObjects) Trigger(_ context.Context, c shoot.Trigger) error {
	g, key := s.site.garden, s.keyOf(c.Shoot, c.Order)
	return g.write(func() error {
		state := g.live.extensions[key].state
		if state.Revision != c.Seen.Revision {
			return ports.ErrConflict
		}
		state.Meta = g.put(state.Meta, key.key)
		state.Resource, state.Request, state.Pending = c.Order.Resource, c.Request, true
		state.Host, state.RecordType = c.Order.Record.Host, c.Order.Record.Type
		g.live.extensions[key] = ExtensionObject{
			Key:      key.key,
			Resource: c.Order.Resource,
			record:   c.Order.Record,
			state:    state,
		}
		return nil
	})
}

func (s shootObjects) Withdraw(_ context.Context, c shoot.Withdraw) error {
	g, key := s.site.garden, extensionKey{s.site.name, c.Object.Kind, c.Object.Key}
	return g.write(func() error {
		o := g.live.extensions[key]
		if err := sameObject(o.state.Meta, c.Object.Meta); err != nil {
			return err
		}
		o.state.Meta, o.state.Request = g.terminate(o.state.Meta), c.Request
		keep(g.live.extensions, key, o, o.state.Meta, o.state.Protected)
		return nil
	})
}
