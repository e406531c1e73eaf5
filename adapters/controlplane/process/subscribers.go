package process

import (
	"context"
	"sync"

	"github.com/espalier-project/espalier/domain/object"
)

// subscribers are told whose control plane has changed. The zero value is ready.
type subscribers struct {
	callbacks sync.Map // of *func(object.Key)
}

func (s *subscribers) add(ctx context.Context, changed func(object.Key)) {
	s.callbacks.Store(&changed, nil)
	context.AfterFunc(ctx, func() { s.callbacks.Delete(&changed) })
}

func (s *subscribers) notify(key object.Key) {
	for changed := range s.callbacks.Range {
		(*changed.(*func(object.Key)))(key)
	}
}
