package kit_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/espalier-project/espalier/adapters/k8s/kit"
)

// BenchmarkEvent times one change from the informer's source to the start of its pass.
func BenchmarkEvent(b *testing.B) {
	b.Run("kit", func(b *testing.B) {
		r := newRig(b)
		r.record(kit.Self[key](r.GetCache(), &corev1.ConfigMap{}))
		r.sendEvents(b)
	})
	b.Run("controller-runtime", func(b *testing.B) {
		r := newRig(b)
		silent := func(*reconcile.Request) logr.Logger { return logr.Discard() }
		record := func(_ context.Context, request reconcile.Request) (reconcile.Result, error) {
			r.seen <- request.NamespacedName
			return reconcile.Result{}, nil
		}
		bare, err := controller.New("bare", r, controller.Options{
			SkipNameValidation: new(true),
			LogConstructor:     silent,
			Reconciler:         reconcile.Func(record),
		})
		require.NoError(b, err)
		enqueue := &handler.TypedEnqueueRequestForObject[*corev1.ConfigMap]{}
		require.NoError(b, bare.Watch(source.Kind(r.GetCache(), &corev1.ConfigMap{}, enqueue)))
		r.start()
		r.sendEvents(b)
	})
}

func (r *rig) sendEvents(b *testing.B) {
	events := r.source(&corev1.ConfigMap{})
	send := func(i int) {
		events.Modify(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: strconv.Itoa(i % 100)}})
		<-r.seen
	}
	send(0)
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		send(i)
	}
}
