package apiserver

import "testing"

func TestOnlyANewShootGetsTheDefaultsOfACreation(t *testing.T) {
	const (
		workers = `
spec:
  networking: {type: calico}
  provider: {workers: [{name: a, minimum: 1, maximum: 1, machine: {type: local}}]}`
		noAutoscaler = `spec: {kubernetes: {verticalPodAutoscaler: null}}`
		ownChoice    = `spec: {kubernetes: {verticalPodAutoscaler: {enabled: false}}}`
		noRotation   = `spec: {maintenance: {autoRotation: null}}`
	)
	g := newGarden(t)
	g.testCreate(aShoot, []testCase{
		{"a period for the key of etcd", `{}`, both(warns(), storedWith(
			`spec: {maintenance: {autoRotation: {credentials: {etcdEncryptionKey: {rotationPeriod: 672h0m0s}}}}}`))},
		{"no autoscaler without workers", `{}`, storedWith(noAutoscaler)},
		{"one with workers", workers, storedWith(`spec: {kubernetes: {verticalPodAutoscaler: {enabled: true}}}`)},
		{"unless it is turned off", merged(t, workers, ownChoice), storedWith(ownChoice)},
	})

	g.create(aShoot, workers).must(accepted)
	g.patch(aShoot, noAutoscaler).must(storedWith(noAutoscaler))
	g.patch(aShoot, noRotation).must(storedWith(noRotation))
}

func TestANewShootNamesOneProfile(t *testing.T) {
	newGarden(t).testCreate(aShoot, []testCase{
		{"in both fields", `spec: {cloudProfileName: local}`, accepted},
		{"another in each", `spec: {cloudProfileName: other}`, refused("spec.cloudProfileName")},
	})
}

func TestAFormerDefaultIsDropped(t *testing.T) {
	anonymous := func(setting string) string {
		return `spec: {kubernetes: {version: 1.34.0, kubeAPIServer: {enableAnonymousAuthentication: ` + setting + `}}}`
	}
	newGarden(t).testCreate(aShoot, []testCase{
		{"false", anonymous("false"), storedWith(anonymous("null"))},
		{"true", anonymous("true"), storedWith(anonymous("true"))},
	})
}
