package apiserver

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/object"
)

const (
	meteredProfile = `
kind: CloudProfile
metadata: {name: metered}
spec:
  type: local
  regions: [{name: local}]
  kubernetes: {versions: [{version: 1.34.0}]}
  machineImages: [{name: local, versions: [{version: 1.0.0, architectures: [amd64], cri: [{name: containerd}]}]}]
  volumeTypes: [{name: slow, class: standard}, {name: fast, class: premium}]
  machineTypes:
  - {name: small, cpu: 100m, gpu: 0, memory: 1Gi}
  - {name: large, cpu: 4, gpu: 1, memory: 16Gi}
  - {name: with-disk, cpu: 2, gpu: 0, memory: 4Gi, storage: {class: premium, type: own, size: 30Gi}}`

	meteredShoot = `
kind: Shoot
metadata: {name: demo}
spec:
  cloudProfile: {name: metered}
  region: local
  credentialsBindingName: cloud
  networking: {type: calico, nodes: 10.0.0.0/8, pods: 100.64.0.0/10, services: 192.168.0.0/16}
  provider: {type: local}`

	underTrial      = `quotas: [{namespace: garden-dev, name: trial}]`
	viaSecret       = `spec: {credentialsBindingName: null, secretBindingName: cloud}`
	bindingNamePath = "spec.credentialsBindingName"
)

// meteredPool gives a Shoot one pool, with the fields that follow its machine type and its maximum.
func meteredPool(machineType string, maximum int, more string) string {
	const format = `spec: {provider: {workers: [{name: a, machine: {type: %s}, minimum: 1, maximum: %d, %s}]}}`
	return fmt.Sprintf(format, machineType, maximum, more)
}

func metrics(limits string) string { return `spec: {metrics: {` + limits + `}}` }

// enforcingGarden has aQuota with the patches, and a binding of each kind that lists it.
func enforcingGarden(t *testing.T, quotaPatches ...string) testGarden {
	g := newGarden(t, meteredProfile, merged(t, aQuota, quotaPatches...),
		merged(t, aSecretBinding, underTrial), merged(t, aCredentialsBinding, underTrial))
	g.admitter.enforceQuotas = true
	return g
}

func TestEveryMetricOfAQuotaIsEnforced(t *testing.T) {
	const slow, fast = `volume: {type: slow, size: 50Gi}`, `volume: {type: fast, size: 50Gi}`
	for _, c := range []struct{ metric, needs, less, pool string }{
		{"cpu", "300m", "299m", meteredPool("small", 3, "")},
		{"gpu", "3", "2", meteredPool("large", 3, "")},
		{"memory", "48Gi", "47Gi", meteredPool("large", 3, "")},
		{"storage.standard", "100Gi", "99Gi", meteredPool("small", 2, slow)},
		{"storage.premium", "100Gi", "99Gi", meteredPool("small", 2, fast)},
		{"storage.premium", "60Gi", "59Gi", meteredPool("with-disk", 2, "")},
		{"loadbalancer", "1", "0", meteredPool("small", 2, "")},
	} {
		t.Run(c.metric+" "+c.needs, func(t *testing.T) {
			g := enforcingGarden(t, metrics(c.metric+": "+c.less))
			const why = "Quota garden-dev/trial limits %s to %s; other Shoots use 0, and this one would need %s"
			refusal := refusedWith(fmt.Sprintf(why, c.metric, c.less, c.needs))
			g.create(meteredShoot, c.pool).must(refused(bindingNamePath), refusal)

			g.patch(aQuota, metrics(c.metric+": "+c.needs)).must(accepted)
			g.create(meteredShoot, c.pool).must(accepted)
		})
	}
}

func TestQuotasHaveNoEffectUnlessTheyAreEnforced(t *testing.T) {
	g := enforcingGarden(t, metrics("cpu: 0"), `spec: {clusterLifetimeDays: 1}`)
	g.admitter.enforceQuotas = false

	g.create(meteredShoot, meteredPool("large", 1, ""), expiringIn(1000*time.Hour)).must(accepted)
}

func TestAQuotasScopeSaysWhichShootsCountTogether(t *testing.T) {
	const inOther = `metadata: {namespace: garden-other}`
	for scope, c := range map[string]struct {
		patch string
		want  expectation
	}{
		"credentials": {`{}`, refusedWith("limits cpu to 9; other Shoots use 8, and this one would need 4")},
		"project":     {projectScope, accepted},
	} {
		t.Run(scope, func(t *testing.T) {
			g := enforcingGarden(t, metrics("cpu: 9"), c.patch)
			pool := meteredPool("large", 1, "")
			g.add(`{kind: Project, metadata: {name: other}, spec: {namespace: garden-other}}`)
			g.add(merged(t, aCredentialsBinding, underTrial, inOther))
			g.add(merged(t, aCredentialsBinding, `metadata: {name: free}`))
			g.add(merged(t, meteredShoot, pool, inOther))
			g.add(merged(t, meteredShoot, pool, `metadata: {name: first}`, viaSecret))
			g.add(merged(t, meteredShoot, pool, `{metadata: {name: free}, spec: {credentialsBindingName: free}}`))

			g.create(meteredShoot, meteredPool("large", 2, ""), viaSecret).must(refused("spec.secretBindingName"))
			g.create(meteredShoot, pool).must(c.want)
		})
	}
}

func TestAShootOverItsQuotaIsRefusedOnlyMore(t *testing.T) {
	g := enforcingGarden(t)
	g.add(merged(t, meteredShoot, meteredPool("large", 3, "")))
	g.patch(meteredShoot, withFinalizer).must(accepted)
	g.patch(aQuota, metrics("cpu: 1, storage.standard: 500Gi")).must(accepted)

	g.testPatch(meteredShoot, []testCase{
		{"more nodes", meteredPool("large", 4, ""), refusedWith("other Shoots use 0, and this one would need 16")},
		{"fewer nodes", meteredPool("large", 2, ""), accepted},
		{"smaller nodes", meteredPool("with-disk", 4, ""), accepted},
		{"more of what fits", meteredPool("large", 3, `volume: {type: slow, size: 50Gi}`), accepted},
		{"another edit of a pool", meteredPool("large", 3, `labels: {a: b}`), accepted},
		{"hibernation", `spec: {hibernation: {enabled: true}}`, accepted},
	})
	g.patch(meteredShoot, confirmDeletion).must(accepted)
	g.delete(meteredShoot).must(accepted)
	g.patch(meteredShoot, `metadata: {finalizers: null}`).must(accepted)
}

func TestAShootThatMovesUnderAQuotaMustFitIntoIt(t *testing.T) {
	g := enforcingGarden(t, metrics("cpu: 4"))
	g.add(merged(t, aCredentialsBinding, `metadata: {name: free}`))
	g.add(merged(t, aCredentialsBinding, `metadata: {name: second}`, underTrial))
	g.add(merged(t, meteredShoot, meteredPool("large", 2, ""), `spec: {credentialsBindingName: free}`))

	g.patch(meteredShoot, `spec: {credentialsBindingName: cloud}`).must(refused(bindingNamePath))
	g.patch(meteredShoot, merged(t, `spec: {credentialsBindingName: cloud}`, meteredPool("large", 1, ""))).must(accepted)

	g.patch(aQuota, metrics("cpu: 1")).must(accepted)
	g.patch(meteredShoot, `spec: {credentialsBindingName: second}`).must(accepted)
}

func TestAWithdrawnMachineTypeCountsAsTheSmallestOne(t *testing.T) {
	g := enforcingGarden(t, metrics("memory: 32Gi"))
	g.add(merged(t, meteredShoot, meteredPool("large", 2, "")))
	onlyTwo := `[{name: small, cpu: 1, gpu: 0, memory: 1Gi}, {name: huge, cpu: 64, gpu: 8, memory: 1Ti}]`
	g.patch(meteredProfile, `spec: {machineTypes: `+onlyTwo+`}`).must(accepted)

	g.patch(meteredShoot, meteredPool("large", 33, "")).must(refusedWith("this one would need 33Gi"))
	g.patch(meteredShoot, meteredPool("large", 3, "")).must(accepted)
	g.create(meteredShoot, `metadata: {name: other}`, meteredPool("small", 29, "")).must(accepted)
}

func TestAShootCannotGrowWhileItsQuotaIsMissing(t *testing.T) {
	g := enforcingGarden(t)
	g.add(merged(t, meteredShoot, meteredPool("large", 2, "")))
	g.delete(aQuota).must(accepted)

	g.patch(meteredShoot, meteredPool("large", 3, "")).must(refusedWith("Quota garden-dev/trial, which does not exist"))
	g.patch(meteredShoot, meteredPool("large", 1, "")).must(accepted)
}

func TestHugeAmountsDoNotOverflow(t *testing.T) {
	g := enforcingGarden(t, metrics("storage.standard: 1Ei"))

	g.create(meteredShoot, meteredPool("small", 100, `volume: {type: slow, size: 1000000Gi}`)).must(accepted)
	g.patch(meteredShoot, meteredPool("small", 2000, `volume: {type: slow, size: 1000000Gi}`)).must(refusedWith("Quota"))
}

func TestOfShootsThatAreCreatedAtOnceOnlyThoseThatFitAreAccepted(t *testing.T) {
	g := enforcingGarden(t, metrics("loadbalancer: 3"))
	answers := make([]response, 12)
	var creating sync.WaitGroup
	for i := range answers {
		name := fmt.Sprintf(`metadata: {name: s%d}`, i)
		creating.Go(func() { answers[i] = g.create(meteredShoot, meteredPool("small", 1, ""), name) })
	}
	creating.Wait()

	created := 0
	for _, answer := range answers {
		if answer.err == nil {
			created++
		}
	}
	assert.Equal(t, 3, created)
}

func TestAWriteHoldsItsLocksUntilItEnds(t *testing.T) {
	var l locks
	a, b := object.Key{Name: "a"}, object.Key{Name: "b"}
	first, endFirst := beginWrite(t.Context())
	impatient, giveUp := context.WithCancel(t.Context())
	giveUp()
	second, endSecond := beginWrite(impatient)
	defer endSecond()

	require.NoError(t, l.holdForWrite(first, []object.Key{a}))
	require.NoError(t, l.holdForWrite(first, []object.Key{a}), "a second attempt of the same write")
	require.NoError(t, l.holdForWrite(second, []object.Key{b}))
	require.ErrorIs(t, l.holdForWrite(second, []object.Key{b, a}), context.Canceled)

	endFirst()
	assert.NoError(t, l.holdForWrite(second, []object.Key{b, a}))
}

func expiringAt(text string) string {
	return `metadata: {annotations: {shoot.gardener.cloud/expiration-timestamp: ` + text + `}}`
}

func expiringIn(span time.Duration) string {
	return expiringAt(`"` + time.Now().Add(span).UTC().Format(time.RFC3339) + `"`)
}

func TestAShootsLifeIsExtendedByOneLifetimeAtMost(t *testing.T) {
	const path = "metadata.annotations[shoot.gardener.cloud/expiration-timestamp]"
	const tooEarly = path + ": a Shoot always gets its full notice, so an earlier time has no effect"
	g := enforcingGarden(t, `spec: {clusterLifetimeDays: 2}`)
	pool := meteredPool("small", 1, "")
	g.create(meteredShoot, pool, expiringIn(49*time.Hour)).must(refused(path))
	g.create(meteredShoot, pool).must(accepted)
	announced := time.Now().Add(30 * time.Hour).UTC().Format(time.RFC3339)
	g.via("status").patch(meteredShoot, `status: {constraints: [{type: UnlimitedLifetime, status: "False", `+
		`reason: ExpirationScheduled, message: "It will be deleted on `+announced+`."}]}`).must(accepted)

	g.testPatch(meteredShoot, []testCase{
		{"a whole lifetime", expiringIn(48 * time.Hour), warns()},
		{"more", expiringIn(49 * time.Hour), both(refused(path), refusedWith("trial has clusterLifetimeDays: 2"))},
		{"no time", expiringAt("tomorrow"), refusedWith("it must be a time such as")},
		{"the past", expiringIn(-time.Hour), warns(tooEarly)},
	})

	g.patch(aQuota, `spec: {clusterLifetimeDays: 1}`).must(accepted)
	g.patch(meteredShoot, expiringAt(`"`+announced+`"`)).must(warns())
	g.patch(meteredShoot, expiringAt("null")).must(accepted)

	g.patch(aQuota, `spec: {clusterLifetimeDays: null}`).must(accepted)
	g.patch(meteredShoot, expiringAt("tomorrow")).must(accepted)
}

func TestAProjectsOwnProfileCannotShrinkAMachineType(t *testing.T) {
	g := enforcingGarden(t, metrics("cpu: 8"))
	g.add(`
kind: NamespacedCloudProfile
metadata: {name: own}
spec:
  parent: {kind: CloudProfile, name: metered}
  machineTypes: [{name: large, cpu: 0, gpu: 0, memory: 0}]`)

	const onOwn = `spec: {cloudProfile: {kind: NamespacedCloudProfile, name: own}}`
	g.create(meteredShoot, meteredPool("large", 100, ""), onOwn).must(refusedWith("this one would need 400"))
}

func TestAShootCannotBringAFarDateUnderAQuota(t *testing.T) {
	const far = `metadata: {annotations: {shoot.gardener.cloud/expiration-timestamp: "2099-01-01T00:00:00Z"}}`
	g := enforcingGarden(t, `spec: {clusterLifetimeDays: 7}`)
	g.create(aShoot, far).must(accepted)

	g.patch(aShoot, `spec: {credentialsBindingName: cloud}`).must(refusedWith("at the latest"))
}
