package apiserver

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestTheSpecAndTheStatusHaveTheirOwnRoutes(t *testing.T) {
	const specAndStatus = `{spec: {purpose: a}, status: {phase: Ready}}`
	g := newGarden(t)

	g.testPatch(devProject, []testCase{
		{"the spec", specAndStatus, both(raisesGeneration, storedWith(`{spec: {purpose: a}, status: {phase: null}}`))},
		{"a label", `metadata: {labels: {a: b}}`, keepsGeneration},
	})
	g.via("status").patch(devProject, specAndStatus).
		must(keepsGeneration, storedWith(`{spec: {purpose: null}, status: {phase: Ready}}`))
}

func TestRemovingAProtectingFinalizerNeedsARight(t *testing.T) {
	g := newGarden(t)
	g.patch(devProject, `metadata: {finalizers: [gardener, example.com/hold]}`).must(accepted)

	g.as("ada").testPatch(devProject, []testCase{
		{"somebody else's", `metadata: {finalizers: [gardener]}`, accepted},
		{"Espalier's", `metadata: {finalizers: [example.com/hold]}`, refusedWith("only Espalier and cluster admins")},
	})
	g.as("espalier", "release finalizers").patch(devProject, `metadata: {finalizers: null}`).must(accepted)
}

func TestARefusalNamesAtMostAHundredErrors(t *testing.T) {
	const registration = `{kind: ControllerRegistration, metadata: {name: a}}`
	manyBad := `spec: {resources: ` + numbered(150, `{kind: Nonsense, type: t#}`) + `}`
	hasAHundred := func(r response) {
		status, refused := errors.AsType[*apierrors.StatusError](r.err)
		require.True(t, refused, "%v", r.err)
		assert.Len(t, status.Status().Details.Causes, 100)
	}
	g := newGarden(t)

	g.create(registration, manyBad).must(hasAHundred)
	g.add(registration)
	g.patch(registration, manyBad).must(hasAHundred)
}

func TestEveryKindCanBeShownAndSelectedWithoutItsOptionalFields(t *testing.T) {
	for _, k := range kinds() {
		table, err := k.ConvertToTable(t.Context(), k.blank(), nil)
		require.NoError(t, err, k.name())
		assert.Len(t, table.Rows[0].Cells, len(table.ColumnDefinitions), k.name())

		_, selectable, err := k.selectable(k.blank())
		require.NoError(t, err, k.name())
		for name := range selectable {
			_, _, err := k.checkSelector(name, "a")
			assert.NoError(t, err, k.name())
		}
		_, _, err = k.checkSelector("spec.colour", "red")
		assert.ErrorContains(t, err, "spec.colour", k.name())
	}
}
