package machine_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/espalier-project/espalier/domain/machine"
	"github.com/espalier-project/espalier/domain/object"
)

func TestAServiceIsPublishedWithThePortsOnWhichTheHostListens(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.Cluster.Balancers = []machine.BalancedService{{Meta: object.Meta{UID: "web"}, Ports: []machine.ServicePort{
		{Protocol: "TCP", Port: 80, NodePort: 30080},
		{Protocol: "TCP", Port: 8080},
		{Protocol: "UDP", Port: 53},
	}}}
	changes := machine.DecideBalancers(w.Facts).Changes
	require.Len(t, changes, 1, "nothing is published before the host listens")
	w.Host.Balancers = changes[0].(machine.Balance).Balancers
	w.Host.Balancers[0].Listening = 30080

	d := machine.DecideBalancers(w.Facts)

	require.Len(t, d.Changes, 2)
	assert.Positive(t, d.Again, "the port that is taken is tried again")
	ingress := d.Changes[1].(machine.Publish).Ingress
	assert.True(t, ingress.Address.IsLoopback())
	assert.False(t, netip.MustParsePrefix("127.0.0.0/16").Contains(ingress.Address))
	assert.Equal(t, []machine.IngressPort{
		{Protocol: "TCP", Port: 30080},
		{Protocol: "TCP", Port: 8080, Problem: "PortUnavailableOnHost"},
		{Protocol: "UDP", Port: 53, Problem: "OnlyTCPIsSupported"},
	}, ingress.Ports)
}

func TestBalancersStayWhileTheClusterCannotBeRead(t *testing.T) {
	w := runningWorld(t, pool(1))
	w.Host.Balancers = []machine.Balancer{{Listening: 80}}
	w.Cluster = machine.Cluster{Unknown: "connection refused"}
	assert.Empty(t, machine.DecideBalancers(w.Facts).Changes)

	w.Cluster.Unknown = ""
	assert.Equal(t, []machine.Change{machine.Balance{}}, machine.DecideBalancers(w.Facts).Changes)
}
