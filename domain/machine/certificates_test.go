package machine_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/espalier-project/espalier/domain/machine"
)

func TestANodeGetsCertificatesOnlyForItsOwnNameAndAddress(t *testing.T) {
	type request = machine.CertificateRequest
	w := runningWorld(t, pool(2))
	const first, second = "system:node:pool-1", "system:node:pool-2"
	own, others := netip.MustParseAddr("10.250.0.3"), netip.MustParseAddr("10.250.0.4")
	joining := func(user, commonName string) request {
		return request{User: user, Groups: []string{machine.BootstrapGroup("pool-1")}, CommonName: commonName}
	}
	serving := func(user, commonName, dnsName string, addresses ...netip.Addr) request {
		return request{Serving: true, User: user, CommonName: commonName, DNSNames: []string{dnsName}, Addresses: addresses}
	}
	for name, c := range map[string]struct {
		request
		approved bool
	}{
		"a token for its name":     {joining("system:bootstrap:abcdef", first), true},
		"a token for another name": {joining("system:bootstrap:abcdef", second), false},
		"no token":                 {joining("someone", first), false},
		"no node's name":           {joining("system:bootstrap:abcdef", "pool-1"), false},
		"its name and address":     {serving(first, first, "pool-1", own), true},
		"another node's name":      {serving(first, second, "pool-2", others), false},
		"another node's address":   {serving(first, first, "pool-1", own, others), false},
		"the API server's name":    {serving(first, first, "kubernetes", own), false},
		"a node that is not ours":  {serving("system:node:x", "system:node:x", "x", own), false},
	} {
		w.Cluster.Requests = []request{c.request}
		assert.Equal(t, c.approved, len(machine.Approve(w.Facts).Changes) == 1, name)
	}
}
