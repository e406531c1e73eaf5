package apiserver

import (
	"strings"
	"testing"
)

const anExposureClass = `
kind: ExposureClass
metadata: {name: private}
handler: private
scheduling:
  seedSelector:
    matchLabels: {network: private}
    matchExpressions: [{key: tier, operator: Exists}]
    providerTypes: [local]
  tolerations: [{key: edge}]`

func TestAnExposureClassIsValidatedAndFixed(t *testing.T) {
	g := newGarden(t)
	g.testCreate(anExposureClass, []testCase{
		{"a name with a dot", `metadata: {name: a.b}`, refused("metadata.name")},
		{"no handler", `handler: null`, refused("handler")},
		{"the longest handler", `handler: ` + strings.Repeat("a", 34), accepted},
		{"a longer one", `handler: ` + strings.Repeat("a", 35), refused("handler")},
		{"no scheduling", `scheduling: null`, accepted},
		{"a bad selector", `scheduling: {seedSelector: {matchExpressions: [{key: a, operator: In}]}}`,
			refused("scheduling.seedSelector.matchExpressions[0].values")},
		{"a toleration twice", `scheduling: {tolerations: [{key: a}, {key: a}]}`, refused("scheduling.tolerations[1]")},
	})

	g.add(anExposureClass)
	g.testPatch(anExposureClass, []testCase{
		{"a label", `metadata: {labels: {a: b}}`, accepted},
		{"its handler", `handler: public`, refused("handler")},
		{"its scheduling", `scheduling: {tolerations: null}`, refused("scheduling")},
	})
}

func TestANewShootTakesOnItsExposureClass(t *testing.T) {
	const ofClass = `
spec:
  seedSelector:
    matchLabels: {network: private}
    matchExpressions: [{key: tier, operator: Exists}]
    providerTypes: [local]
  tolerations: [{key: edge}]`
	exposed := merged(t, aShoot, `spec: {exposureClassName: private}`)
	deleted := merged(t, anExposureClass, `metadata: {name: deleted}`, withFinalizer)
	g := newGarden(t, anExposureClass, deleted)
	g.delete(deleted).must(accepted)
	g.create(exposed).must(refusedWith("whitelist of tolerations"))
	g.patch(devProject, `spec: {tolerations: {whitelist: [{key: edge}]}}`).must(accepted)

	g.testCreate(exposed, []testCase{
		{"its selector and tolerations", `{}`, storedWith(ofClass)},
		{"only once", ofClass, storedWith(ofClass)},
		{"beside its own", `spec: {seedSelector: {matchLabels: {a: b}, providerTypes: [aws]}}`,
			storedWith(`spec: {seedSelector: {matchLabels: {a: b, network: private}, providerTypes: [aws, local]}}`)},
		{"another value of a label", `spec: {seedSelector: {matchLabels: {network: public}}}`,
			refused("spec.seedSelector.matchLabels")},
		{"another value of a toleration", `spec: {tolerations: [{key: edge, value: a}]}`, refused("spec.tolerations[0]")},
		{"an absent class", `spec: {exposureClassName: absent}`, refused("spec.exposureClassName")},
		{"a deleted class", `spec: {exposureClassName: deleted}`, refusedWith("the ExposureClass is being deleted")},
	})

	g.add(exposed)
	g.delete(anExposureClass).must(accepted)
	g.patch(exposed, `spec: {hibernation: {enabled: true}}`).must(accepted)
}
