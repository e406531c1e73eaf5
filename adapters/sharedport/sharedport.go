// Package sharedport serves many TLS servers on one port. It reads only the server name in a client's first message,
// and then passes bytes on. So TLS ends at each server, and client certificates work as without it.
package sharedport

import (
	"context"
	"net"
	"sync"
	"time"
)

const (
	// A client has this long to say whom it wants.
	helloTimeout = 10 * time.Second
	// A connection is closed once one end has taken nothing of what waits for it for this long. The servers
	// themselves close one on which nothing is asked.
	stallTimeout = 2 * time.Minute
	dialTimeout  = 5 * time.Second
	// Accept fails for a moment while the process has no file descriptor left.
	acceptPause = 100 * time.Millisecond
)

// Route returns the address of the server with a name, or "" if there is none. A client may send no name.
type Route func(serverName string) (address string)

// Serve closes the listener and all its connections when the context ends, and then returns.
func Serve(ctx context.Context, listener net.Listener, route Route) {
	port{route: route, gate: newGate(), helloTimeout: helloTimeout, stallTimeout: stallTimeout}.serve(ctx, listener)
}

type port struct {
	route                      Route
	gate                       *gate
	helloTimeout, stallTimeout time.Duration
}

func (p port) serve(ctx context.Context, listener net.Listener) {
	var serving sync.WaitGroup
	defer serving.Wait()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for ctx.Err() == nil {
		client, err := listener.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
			case <-time.After(acceptPause):
			}
			continue
		}
		ticket, admitted := p.gate.admit(client)
		if !admitted {
			_ = client.Close()
			continue
		}
		serving.Go(func() {
			defer ticket.release()
			defer client.Close() //nolint:errcheck // Nothing is buffered.
			defer context.AfterFunc(ctx, func() { _ = client.Close() })()
			p.forward(ctx, client, ticket)
		})
	}
}

// unrecognizedName is the fatal TLS alert of that name, which clients print in place of a bare EOF.
var unrecognizedName = []byte{21, 3, 3, 0, 2, 2, 112}

func (p port) forward(ctx context.Context, client net.Conn, ticket *ticket) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	deadline := time.Now().Add(p.helloTimeout)
	if client.SetDeadline(deadline) != nil {
		return
	}
	name, hello, err := readHello(client)
	if err != nil || !ticket.proceed(ctx, deadline) {
		return
	}
	address := p.route(name)
	if address == "" {
		_, _ = client.Write(unrecognizedName) // The connection ends either way.
		return
	}
	server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if _, err := server.Write(hello); err != nil || client.SetDeadline(time.Time{}) != nil {
		return
	}
	// TLS has its own way to end one direction, so the end of either stream is that of both.
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		p.relay(server, client)
		cancel()
	})
	p.relay(client, server)
	_ = client.Close()
	cancel()
}

// relay is io.Copy with a deadline for each write.
func (p port) relay(to, from net.Conn) {
	const bufferSize = 64 << 10
	buffer := make([]byte, bufferSize)
	for {
		n, readErr := from.Read(buffer)
		if to.SetWriteDeadline(time.Now().Add(p.stallTimeout)) != nil {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
