package shoots

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/adapters/k8s/internal/convert"
	"github.com/espalier-project/espalier/adapters/k8s/internal/kube"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/domain/shoot"
)

func TestAnAttemptIsReadAndWrittenInTheReleasedFormat(t *testing.T) {
	const released = `{"generation":1,"started":"2026-01-01T12:00:00Z","number":2,` +
		`"done":["Waiting for etcd"],"advanced":"2026-01-01T12:00:03Z"}`
	record := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "espalier-attempts", Name: "shoot-1234", UID: "of-the-record"},
		Data:       map[string]string{"attempt.json": released},
	}
	api := &oneConfigMap{stored: record}
	attempts := NewAttempts(&kube.Cluster{Live: api})
	of := object.Meta{Key: object.Key{Namespace: "garden-dev", Name: "demo"}, UID: "1234"}

	attempt, err := attempts.Attempt(t.Context(), of)

	require.NoError(t, err)
	started := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, shoot.Attempt{
		Generation: 1,
		Started:    started,
		Number:     2,
		Done:       []shoot.StepName{"Waiting for etcd"},
		Advanced:   started.Add(3 * time.Second),
	}, attempt)

	api.stored = nil
	require.NoError(t, attempts.Save(t.Context(), of, attempt))
	assert.Equal(t, convert.Key(record), convert.Key(api.stored))
	assert.JSONEq(t, released, api.stored.Data["attempt.json"])
}

// oneConfigMap is a cluster that holds nothing else.
type oneConfigMap struct {
	client.Client
	stored *corev1.ConfigMap
}

func (c *oneConfigMap) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if key != client.ObjectKeyFromObject(c.stored) {
		return apierrors.NewNotFound(corev1.Resource("configmaps"), key.Name)
	}
	c.stored.DeepCopyInto(into.(*corev1.ConfigMap))
	return nil
}

func (c *oneConfigMap) Update(_ context.Context, o client.Object, _ ...client.UpdateOption) error {
	c.stored = o.(*corev1.ConfigMap)
	return nil
}
