package filter

import (
	"testing"

	gardenv1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/event"
)

func TestAnUpdateToAnotherUIDCountsAsADeletion(t *testing.T) {
	update := func(before, after types.UID) event.TypedUpdateEvent[*corev1.Secret] {
		return event.TypedUpdateEvent[*corev1.Secret]{
			ObjectOld: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{UID: before}},
			ObjectNew: &corev1.Secret{ObjectMeta: metav1.ObjectMeta{UID: after}},
		}
	}
	deletions := OnlyDeletions[*corev1.Secret]()

	assert.True(t, deletions.Update(update("first", "second")))
	assert.False(t, deletions.Update(update("first", "first")))
	assert.False(t, deletions.Create(event.TypedCreateEvent[*corev1.Secret]{Object: &corev1.Secret{}}))
	assert.True(t, deletions.Delete(event.TypedDeleteEvent[*corev1.Secret]{Object: &corev1.Secret{}}))
}

func TestLosingTheFinalizerCountsAsAChangeOfTheSpecAndGainingItDoesNot(t *testing.T) {
	bare := &gardenv1beta1.Shoot{}
	protected := &gardenv1beta1.Shoot{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"gardener"}}}

	assert.True(t, SpecChanged(protected, bare))
	assert.False(t, SpecChanged(bare, protected))
}
