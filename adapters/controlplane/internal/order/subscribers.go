package order

import (
	"context"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
)

// Subscribers are told whose control plane has changed. The zero value is ready.
type Subscribers struct {
	callbacks sync.Map // of *func(object.Key)
}

// Add subscribes until the context ends.
func (s *Subscribers) Add(ctx context.Context, changed func(object.Key)) {
	s.callbacks.Store(&changed, nil)
	context.AfterFunc(ctx, func() { s.callbacks.Delete(&changed) })
}

// Notify tells them all.
func (s *Subscribers) Notify(key object.Key) {
	for changed := range s.callbacks.Range {
		(*changed.(*func(object.Key)))(key)
	}
}
