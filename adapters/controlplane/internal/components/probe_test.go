package components

import (
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAProberKeepsItsConnectionAndMakesANewOneIfThatIsLost(t *testing.T) {
	var ready atomic.Bool
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !ready.Load() {
			http.Error(w, "starting", http.StatusServiceUnavailable)
		}
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	port := int(netip.MustParseAddrPort(server.Listener.Addr().String()).Port())
	component := Component{Probe: Probe{ReadyPath: "/readyz", OwnPort: "health"}}
	prober, err := component.NewProber(Plane{Ports: map[PortName]int{"health": port}}, nil)
	require.NoError(t, err)
	defer prober.Disconnect()

	assert.EqualError(t, prober.CheckReady(t.Context()), "/readyz answers 503 Service Unavailable")
	ready.Store(true)
	assert.NoError(t, prober.CheckReady(t.Context()))
	assert.EqualValues(t, 1, connections.Load())

	server.CloseClientConnections()
	assert.NoError(t, prober.CheckReady(t.Context()))
	assert.EqualValues(t, 2, connections.Load())

	prober.Disconnect()
	assert.NoError(t, prober.CheckReady(t.Context()))
	assert.EqualValues(t, 3, connections.Load())
}
