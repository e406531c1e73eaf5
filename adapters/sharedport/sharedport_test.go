package sharedport

import (
	"crypto/rand"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start serves a port in front of a server that answers to the name example.com, and returns its address.
func start(t *testing.T, handler http.HandlerFunc, adjust func(*port)) string {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	routes := map[string]string{"example.com": server.Listener.Addr().String()}
	p := port{gate: newGate(), helloTimeout: time.Hour, stallTimeout: time.Hour}
	p.route = func(name string) string { return routes[name] }
	adjust(&p)
	var serving sync.WaitGroup
	serving.Go(func() { p.serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	return listener.Addr().String()
}

func greet(w http.ResponseWriter, r *http.Request) {
	_, _ = io.WriteString(w, "hello, "+r.TLS.ServerName)
}

func dial(t *testing.T, address string) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn
}

func ask(conn net.Conn, name string) (io.Reader, error) {
	secured := tls.Client(conn, &tls.Config{ServerName: name, InsecureSkipVerify: true})
	_, err := io.WriteString(secured, "GET / HTTP/1.0\r\n\r\n")
	return secured, err
}

func assertServed(t *testing.T, conn net.Conn) {
	t.Helper()
	answer, err := ask(conn, "example.com")
	require.NoError(t, err)
	text, _ := io.ReadAll(answer)
	assert.Contains(t, string(text), "hello, example.com")
}

func assertClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.Copy(io.Discard, conn)
	assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestAClientReachesTheServerThatItNames(t *testing.T) {
	address := start(t, greet, func(*port) {})

	assertServed(t, dial(t, address))
	_, err := ask(dial(t, address), "other.example.com")
	assert.ErrorContains(t, err, "unrecognized name")
	plain := dial(t, address)
	_, err = io.WriteString(plain, "GET / HTTP/1.0\r\n\r\n")
	require.NoError(t, err)
	assertClosed(t, plain)
}

func TestASilentClientIsDropped(t *testing.T) {
	assertClosed(t, dial(t, start(t, greet, func(p *port) { p.helloTimeout = time.Millisecond })))
}

func TestAClientThatTakesNothingIsDropped(t *testing.T) {
	dropped := make(chan error)
	flood := func(w http.ResponseWriter, _ *http.Request) {
		_, err := io.Copy(w, rand.Reader)
		dropped <- err
	}
	address := start(t, flood, func(p *port) { p.stallTimeout = 200 * time.Millisecond })

	_, err := ask(dial(t, address), "example.com")

	require.NoError(t, err)
	assert.Error(t, <-dropped)
}

func TestOneSourceCannotTakeEveryConnection(t *testing.T) {
	address := start(t, greet, func(p *port) { p.gate.maxPerSource = 2 })

	first, second, third := dial(t, address), dial(t, address), dial(t, address)

	assertClosed(t, third)
	assertServed(t, first)
	assertServed(t, second)
}

func TestSilentConnectionsMakeRoomInAFullPort(t *testing.T) {
	address := start(t, greet, func(p *port) { p.gate.max = 2 })

	oldest, silent := dial(t, address), dial(t, address)

	assertServed(t, dial(t, address))
	assertClosed(t, oldest)
	assertServed(t, silent)
}

// from is a connection that only has an address.
type from struct {
	net.Conn
	host   byte
	closed bool
}

func (f *from) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, f.host)} }

func (f *from) Close() error {
	f.closed = true
	return nil
}

func TestTheSourceWithTheMostConnectionsMakesRoomInAFullPort(t *testing.T) {
	g := newGate()
	g.max = 3
	speak := func(conn *from) bool {
		ticket, admitted := g.admit(conn)
		return admitted && ticket.proceed(t.Context(), time.Now().Add(time.Hour))
	}
	modest, older, newer := &from{host: 1}, &from{host: 2}, &from{host: 2}
	require.True(t, speak(modest) && speak(older) && speak(newer))

	assert.False(t, speak(&from{host: 1}))
	assert.True(t, speak(&from{host: 3}))
	assert.Equal(t, []bool{false, false, true}, []bool{modest.closed, older.closed, newer.closed})
}
