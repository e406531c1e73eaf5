package contract

import (
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/binding"
	"github.com/espalier-project/espalier/domain/object"
	"github.com/espalier-project/espalier/ports"
	"github.com/espalier-project/espalier/test/internal/harness"
)

func TestOneLiveListServesEveryBindingThatWasDeletedBeforeIt(t *testing.T) {
	var lists atomic.Int64
	w := observedWorld(t, harness.CountLists("secretbindings", &lists))
	w.namespace = harness.BareGarden(t).BareProject(t)
	secret := object.Ref{Kind: object.Secret, Key: w.key("shared")}
	w.PutTarget(binding.Target{Kind: secret.Kind, Meta: at(secret.Key)})
	ref := func(i int) object.Ref { return object.Ref{Kind: object.SecretBinding, Key: w.key(fmt.Sprint("b", i))} }
	facts := func(i int, fresh ports.Freshness) binding.Facts {
		return harness.Must(w.bindings.Facts(t.Context(), ref(i), fresh))(t)
	}
	put := func(i int) {
		w.PutBinding(binding.Binding{
			Kind:        object.SecretBinding,
			Meta:        at(ref(i).Key),
			Credentials: secret,
			Providers:   []string{"local"},
		})
		protect := binding.Protect{Kind: object.SecretBinding, Object: facts(i, ports.Live).Binding.Meta}
		require.NoError(t, w.bindings.Apply(t.Context(), protect))
	}
	remove := func(i int) {
		w.Delete(ref(i))
		harness.Eventually(t, func(c *assert.CollectT) { assert.True(c, facts(i, ports.Cached).Binding.Terminating) })
	}
	holders := func(i int) (names []string) {
		for _, other := range facts(i, ports.Live).Others {
			names = append(names, other.Key.Name)
		}
		return names
	}
	for i := range 4 {
		put(i)
	}
	for i := range 3 {
		remove(i)
	}
	before := lists.Load()

	assert.Equal(t, []string{"b3"}, holders(0))
	remove(3)
	assert.Empty(t, holders(1), "a holder in the list may have been deleted since")
	put(4)
	assert.Equal(t, []string{"b4"}, holders(2), "and a new one may have come")
	assert.Equal(t, before+1, lists.Load())

	assert.Equal(t, []string{"b4"}, holders(3))
	assert.Equal(t, before+2, lists.Load(), "that deletion came after the list")
}
