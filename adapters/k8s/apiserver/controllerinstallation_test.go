package apiserver

import "testing"

func TestAControllerInstallationIsValidated(t *testing.T) {
	const anInstallation = `
kind: ControllerInstallation
metadata: {name: fresh, finalizers: [example.com/hold]}
spec: {registrationRef: {name: a}, seedRef: {name: a}}`
	const withDeployment = `spec: {deploymentRef: {name: a}}`
	g := newGarden(t)

	g.testCreate(anInstallation, []testCase{
		{"no registration", `spec: {registrationRef: null}`, refused("spec.registrationRef.name")},
		{"no Seed", `spec: {seedRef: null}`, refused("spec.seedRef.name")},
		{"a Shoot in place of a Seed", `spec: {seedRef: null, shootRef: {name: a}}`, accepted},
	})

	g.create(anInstallation).must(accepted)
	g.testPatch(anInstallation, []testCase{
		{"another deployment", withDeployment, raisesGeneration},
		{"another registration", `spec: {registrationRef: {name: b}}`, refused("spec.registrationRef.name")},
		{"another Seed", `spec: {seedRef: {name: b}}`, refused("spec.seedRef.name")},
	})

	g.delete(anInstallation).must(accepted)
	g.patch(anInstallation, withDeployment).must(refusedWith("it cannot change while the object is being deleted"))
}
