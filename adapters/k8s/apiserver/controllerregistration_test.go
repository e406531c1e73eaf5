package apiserver

import "testing"

func TestAControllerRegistrationIsValidated(t *testing.T) {
	const aRegistration = `{kind: ControllerRegistration, metadata: {name: fresh}}`
	const first = "spec.resources[0]"
	resources := func(list string) string { return `spec: {resources: [` + list + `]}` }
	deployment := func(fields string) string { return `spec: {deployment: {` + fields + `}}` }
	taken := merged(t, aRegistration, `metadata: {name: taken}`, resources(`{kind: Worker, type: aws}`))
	g := newGarden(t, aDeployment, taken)

	g.testCreate(aRegistration, []testCase{
		{"an unknown kind", resources(`{kind: Robot, type: a}`), refused(first + ".kind")},
		{"no type", resources(`{kind: Worker}`), refused(first + ".type")},
		{"a resource twice", resources(`{kind: Worker, type: a}, {kind: Worker, type: a}`), refused("spec.resources[1]")},
		{"a second primary", resources(`{kind: Worker, type: aws}`), refusedWith(`"taken" is the primary one`)},
		{"a secondary", resources(`{kind: Worker, type: aws, primary: false}`), accepted},
		{"autoEnable for an Extension", resources(`{kind: Extension, type: a, autoEnable: [shoot]}`), accepted},
		{"autoEnable for a Worker", resources(`{kind: Worker, type: a, autoEnable: [shoot]}`), refused(first)},
		{"no time to reconcile", resources(`{kind: Extension, type: a, reconcileTimeout: 0s}`),
			refused(first + ".reconcileTimeout")},
		{"deleting after the workers", resources(`{kind: Extension, type: a, lifecycle: {delete: AfterWorker}}`),
			refused(first + ".lifecycle.delete")},

		{"a ControllerDeployment", deployment(`deploymentRefs: [{name: chart}]`), accepted},
		{"an absent ControllerDeployment", deployment(`deploymentRefs: [{name: absent}]`),
			refused("spec.deployment.deploymentRefs[0].name")},
		{"two ControllerDeployments", deployment(`deploymentRefs: [{name: a}, {name: b}]`),
			refused("spec.deployment.deploymentRefs")},
		{"an unknown policy", deployment(`policy: Never`), refused("spec.deployment.policy")},
	})
	g.testPatch(taken, []testCase{
		{"no longer primary", resources(`{kind: Worker, type: aws, primary: false}`), refused(first + ".primary")},
		{"a primary for some Seeds", deployment(`seedSelector: {}`), refused("spec.deployment.seedSelector")},
	})
}
