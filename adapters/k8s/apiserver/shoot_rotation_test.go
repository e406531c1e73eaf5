package apiserver

import (
	"testing"
)

func TestARotationMovesFromTheAnnotationToTheStatusIfItFitsThePhases(t *testing.T) {
	const path = "metadata.annotations[gardener.cloud/operation]"
	phaseOfCAs := func(phase string) string {
		return `status: {credentials: {rotation: {certificateAuthorities: {phase: ` + phase + `}}}}`
	}
	g := newGarden(t)
	g.create(aShoot, operation("rotate-ca-start")).must(refused(path))
	g.add(aShoot)
	g.patch(aShoot, operation("rotate-ca-start")).must(refusedWith("creation has not succeeded"))
	g.via("status").patch(aShoot, `status: {lastOperation: {type: Create, state: Succeeded}}`).must(accepted)

	g.testPatch(aShoot, []testCase{
		{"a start", operation("rotate-credentials-start"), both(raisesGeneration, storedWith(phaseOfCAs("Preparing")))},
		{"a start beside another operation", operation("maintain;rotate-ca-start"), storedWith(operation("maintain"))},
		{"a completion without a start", operation("rotate-ca-complete"), refused(path)},
		{"both phases at once", operation("rotate-ca-start;rotate-ca-complete"), refused(path)},
		{"a start with hibernation", merged(t, operation("rotate-ca-start"), `spec: {hibernation: {enabled: true}}`),
			refusedWith("wake it up first")},
	})

	g.via("status").patch(aShoot, phaseOfCAs("Prepared")).must(accepted)
	g.patch(aShoot, operation("rotate-ca-start")).must(refusedWith("must be Completed first"))
	g.patch(aShoot, operation("rotate-ca-complete")).must(raisesGeneration, storedWith(phaseOfCAs("Completing")),
		storedWith(`metadata: {annotations: {gardener.cloud/operation: null}}`))
}
