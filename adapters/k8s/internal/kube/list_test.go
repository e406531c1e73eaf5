package kube

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/espalier-project/espalier/ports"
)

// countingReader has no objects.
type countingReader struct {
	client.Reader
	lists int
}

func (r *countingReader) List(context.Context, client.ObjectList, ...client.ListOption) error {
	r.lists++
	return nil
}

func TestAListWithAnEmptyNamespaceOrSelectorIsRefused(t *testing.T) {
	reader := &countingReader{}
	list := func(options ...client.ListOption) error {
		_, err := List[*corev1.Secret](t.Context(), reader, &corev1.SecretList{}, options...)
		return err
	}
	for _, option := range []client.ListOption{
		client.InNamespace(""),
		client.HasLabels{},
		client.HasLabels{""},
		client.MatchingLabels{},
		client.MatchingFields{},
		client.MatchingLabelsSelector{Selector: labels.Everything()},
	} {
		assert.ErrorIs(t, list(option), errUnconfined, "%#v", option)
	}
	_, err := Index[*corev1.Secret]{}.FindIn(t.Context(), nil, ports.Live, "", "dev")
	assert.ErrorIs(t, err, errUnconfined)
	assert.Zero(t, reader.lists)

	assert.NoError(t, list(client.InNamespace("garden-dev"), client.HasLabels{"copied"}))
	assert.NoError(t, list(NamespaceOrAll("")))
	assert.Equal(t, 2, reader.lists)
}
