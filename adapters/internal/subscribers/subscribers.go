// Package subscribers keeps the callbacks that a host calls when something that it runs has changed.
package subscribers

import (
	"context"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
)

// Set is safe for concurrent use. The zero value is empty.
type Set struct {
	callbacks sync.Map // of *func(object.Key)
}

// Add subscribes a callback until the context ends.
func (s *Set) Add(ctx context.Context, changed func(object.Key)) {
	s.callbacks.Store(&changed, nil)
	context.AfterFunc(ctx, func() { s.callbacks.Delete(&changed) })
}

// Notify calls every callback with the key of the object that is concerned.
func (s *Set) Notify(key object.Key) {
	for callback := range s.callbacks.Range {
		changed := *callback.(*func(object.Key))
		changed(key)
	}
}
