package apiserver

import "testing"

const aProject = `{kind: Project, metadata: {name: fresh}}`

func members(list string) string { return `spec: {members: [` + list + `]}` }

func TestANewProjectIsDefaulted(t *testing.T) {
	const protected = `[{key: seed.gardener.cloud/protected}]`

	newGarden(t).testCreate(aProject, []testCase{
		{"its creator", `spec: {createdBy: {kind: User, name: forged}}`, storedWith(`spec: {createdBy: {name: admin}}`)},
		{"its creator owns it", `{}`,
			storedWith(`spec: {owner: {name: admin}, members: [{name: admin, role: admin, roles: [owner]}]}`)},
		{"a member owns it", members(`{kind: User, name: a, role: owner}`), storedWith(`spec: {owner: {name: a}}`)},
		{"only its owner has that role",
			`spec: {owner: {kind: User, name: a}, members: [{kind: User, name: b, roles: [uam, owner]}]}`,
			storedWith(members(`{name: b, role: uam, roles: null}, {name: a, role: admin, roles: [owner]}`))},
		{"the garden's own tolerates protected Seeds", `spec: {namespace: garden}`,
			storedWith(`spec: {tolerations: {defaults: ` + protected + `, whitelist: ` + protected + `}}`)},
	})
}

func TestANewProjectIsValidated(t *testing.T) {
	role := func(name string) string { return members(`{kind: User, name: a, role: "` + name + `"}`) }
	viewers := func(count int) string {
		return `spec: {members: ` + numbered(count, `{kind: User, name: user-#}`) + `}`
	}

	newGarden(t).testCreate(aProject, []testCase{
		{"a name of 10 characters", `metadata: {name: ten-chars0}`, accepted},
		{"a longer name", `metadata: {name: eleven-char}`, refused("metadata.name")},
		{"a name with a dot", `metadata: {name: a.b}`, refused("metadata.name")},
		{"a name with two dashes", `metadata: {name: a--b}`, refused("metadata.name")},
		{"a namespace without the prefix", `spec: {namespace: kube-system}`, refused("spec.namespace")},
		{"another Project's namespace", `spec: {namespace: garden-dev}`, refusedWith("belongs to another Project")},
		{"an empty description", `spec: {description: ""}`, refused("spec.description")},
		{"markup in its purpose", `spec: {purpose: "<b>"}`, refused("spec.purpose")},
		{"several bad fields", `{metadata: {name: far-too-long}, spec: {namespace: default, purpose: "?"}}`,
			refused("metadata.name", "spec.namespace", "spec.purpose")},

		{"an unknown role", role("boss"), refused("spec.members[0].roles[0]")},
		{"an extension's role", role("extension:12345678901234567890"), accepted},
		{"a longer role", role("extension:123456789012345678901"), refused("spec.members[0].roles[0]")},
		{"an unknown kind of member", members(`{kind: Robot, name: a}`), refused("spec.members[0].kind")},
		{"a User with a namespace", members(`{kind: User, name: a, namespace: b}`), refused("spec.members[0].namespace")},
		{"a ServiceAccount without one", members(`{kind: ServiceAccount, name: a}`), refused("spec.members[0].namespace")},
		{"two owners", members(`{kind: User, name: a, role: owner}, {kind: User, name: b, role: owner}`),
			refused("spec.members[1].roles[0]")},
		{"one ServiceAccount in both spellings",
			members(`{kind: User, name: "system:serviceaccount:a:b"}, {kind: ServiceAccount, namespace: a, name: b}`),
			refused("spec.members[1]")},
		{"1000 members with the owner", viewers(999), accepted},
		{"1001 members", viewers(1000), refusedWith("spec.members: Too many: 1001: must have at most 1000 items")},

		{"a default that is not whitelisted", `spec: {tolerations: {defaults: [{key: a}]}}`,
			refused("spec.tolerations.defaults[0]")},
		{"a toleration that another covers", `spec: {tolerations: {whitelist: [{key: a}, {key: a, value: b}]}}`,
			refused("spec.tolerations.whitelist[1]")},
		{"dual approval for Seeds", `spec: {dualApprovalForDeletion: [{resource: seeds, selector: {}}]}`,
			refused("spec.dualApprovalForDeletion[0].resource")},
	})
}

func TestAChangeOfAProjectIsValidated(t *testing.T) {
	g := newGarden(t)

	g.testPatch(devProject, []testCase{
		{"another owner", `spec: {owner: {name: ada}}`, accepted},
		{"no owner", `spec: {owner: null}`, refused("spec.owner")},
		{"another namespace", `spec: {namespace: garden-other}`, refused("spec.namespace")},
		{"another creator", `spec: {createdBy: {name: ada}}`, refused("spec.createdBy")},
	})
	g.via("status").patch(devProject, `status: {phase: Ready}`).must(accepted)
	g.via("status").patch(devProject, `status: {phase: null}`).must(refused("status.phase"))
}

func TestSomeChangesOfAProjectNeedARightOfTheirOwn(t *testing.T) {
	const whitelist = `spec: {tolerations: {whitelist: [{key: a}]}}`
	person := members(`{kind: User, name: admin, roles: [admin, owner]}, {kind: User, name: bob}`)
	g := newGarden(t)

	g.as("ada").testPatch(devProject, []testCase{
		{"its purpose", `spec: {purpose: a}`, accepted},
		{"a person", person, refused("spec.members")},
		{"its owner", `spec: {owner: {name: ada}}`, refused("spec.owner")},
		{"its whitelist", whitelist, refused("spec.tolerations.whitelist")},
	})
	g.as("ada", "manage-members projects", "modify-spec-tolerations-whitelist projects").testPatch(devProject, []testCase{
		{"a person with the right", person, accepted},
		{"its whitelist with the right", whitelist, accepted},
	})
	g.as("ada").create(aProject, `spec: {namespace: garden}`).must(refusedWith(`only cluster admins may name "garden"`))
}

func TestAProjectIsDeletedOnceConfirmedAndThenTakesNoShoot(t *testing.T) {
	g := newGarden(t)
	g.delete(devProject).must(refusedWith("its deletion must be confirmed"))

	g.patch(devProject, merged(t, confirmDeletion, withFinalizer)).must(accepted)
	g.delete(devProject).must(accepted)

	g.create(aShoot).must(refusedWith(`its Project "dev" is being deleted`))
}
