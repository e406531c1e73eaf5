package tenant_test

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/shoot"
	"github.com/espalier-project/espalier/domain/tenant"
)

var noon = time.Date(2030, time.January, 1, 12, 0, 0, 0, time.UTC)

func TestOnlyASharedGardenLimitsControlPlanesAndNodes(t *testing.T) {
	limits := tenant.Limits{
		ControlPlanes: tenant.PerProject{Default: 1, Exceptions: map[string]int64{"big": 2}},
		NodeProjects:  []string{"big"},
	}
	running := []shoot.TechnicalID{"shoot--dev--a", "shoot--big--a"}
	assert.Empty(t, limits.NoRoom("shoot--dev--b", running, 0))
	assert.Empty(t, limits.NoNodes("shoot--dev--b"))

	limits.Shared = true

	assert.Contains(t, limits.NoRoom("shoot--dev--b", running, 0), "Project dev runs its limit of 1 control planes")
	assert.Empty(t, limits.NoRoom("shoot--dev--b", running, 2))
	for _, id := range []shoot.TechnicalID{"shoot--dev--a", "shoot--big--b", "shoot--dev-2--a"} {
		assert.Empty(t, limits.NoRoom(id, running, 0), id)
	}
	assert.Contains(t, limits.NoNodes("shoot--dev--big"), "--node-projects")
	assert.Empty(t, limits.NoNodes("shoot--big--a"))
}

func TestASharedGardensTenantsReachOnlyPublicAddressesAndTheExceptions(t *testing.T) {
	limits := tenant.Limits{Shared: true}
	for _, text := range []string{"10.1.2.3/16", "127.0.0.1:8443", "fd00::7"} {
		network, err := tenant.ParseNetwork(text)
		require.NoError(t, err)
		limits.Reachable = append(limits.Reachable, network)
	}
	for want, addresses := range map[bool]string{
		true: "198.51.100.7:443 [2001:db8::1]:443 10.1.9.9:1 [::ffff:10.1.9.9]:1 127.0.0.1:8443 [fd00::7]:1",
		false: "127.0.0.1:2379 127.9.9.9:8443 [::1]:1 [::ffff:127.0.0.1]:1 0.0.0.0:1 [::]:1 10.2.0.1:1 172.16.0.1:1 " +
			"192.168.0.1:1 169.254.7.7:80 100.64.0.1:1 [fd00::8]:1 [fe80::1%eth0]:1 [64:ff9b::a00:1]:1 224.0.0.1:1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			assert.Equal(t, want, limits.Networks().Allows(netip.MustParseAddrPort(address)), address)
			assert.True(t, tenant.Limits{}.Networks().Allows(netip.MustParseAddrPort(address)), address)
		}
	}
	for _, bad := range []string{"", "example.com", "10.0.0.1:0", "10.0.0.0/33"} {
		_, err := tenant.ParseNetwork(bad)
		assert.Error(t, err, bad)
	}
}

func TestAServerNameLeadsToItsShootAndAnyOtherToTheGarden(t *testing.T) {
	const id = shoot.TechnicalID("shoot--dev--demo")
	urls := map[string]string{"garden.test": "https://garden.test:443", "fd00::1": "https://[fd00::1]:443"}
	for host, url := range urls {
		address := tenant.Address{Host: host, Port: 443}

		assert.Equal(t, url, address.URL())
		assert.Equal(t, id, address.ShootOf(strings.ToUpper(address.ServerName(id))))
		for _, other := range []string{"", host, "localhost", "notgarden.test"} {
			assert.Empty(t, address.ShootOf(other), other)
		}
	}
}

func TestALoginNeedsItsSecretAndExpires(t *testing.T) {
	login, err := tenant.NewLogin("zoë@example.com", []string{"team a"}, "secret", noon, time.Hour)
	require.NoError(t, err)

	assert.True(t, login.Accepts("secret", noon.Add(time.Hour-time.Second)))
	assert.False(t, login.Accepts("secret", noon.Add(time.Hour)))
	assert.False(t, login.Accepts("", noon))
	assert.NotContains(t, string(login.Digest), "secret")
	for _, user := range []string{"", " ada", "ada\n", "admin", "espalier", "system:apiserver"} {
		_, err := tenant.NewLogin(user, nil, "secret", noon, time.Hour)
		assert.Error(t, err, "%q", user)
	}
}
