package sharedport

import (
	"container/list"
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/utils/lru"
)

const (
	maxConnections = 4096
	// A source is an IPv4 address, or the /64 that one IPv6 host can have. An office behind NAT is one source.
	maxPerSource = 256
	// Each new connection costs an API server a handshake.
	newPerSecond, newAtOnce = 100, maxPerSource
)

// gate bounds the connections, in all and for each source.
type gate struct {
	max, maxPerSource int

	mu   sync.Mutex
	open map[netip.Prefix][]*ticket
	all  int
	// silent has the connections that have not said whom they want, oldest first.
	silent list.List
	// rates has a *rate.Limiter for each of the latest sources.
	rates *lru.Cache
}

func newGate() *gate {
	return &gate{
		max:          maxConnections,
		maxPerSource: maxPerSource,
		open:         map[netip.Prefix][]*ticket{},
		rates:        lru.New(maxConnections),
	}
}

// ticket is one connection's place.
type ticket struct {
	gate     *gate
	conn     net.Conn
	source   netip.Prefix
	rate     *rate.Limiter
	silent   *list.Element
	released bool
}

// admit makes room in a full gate by closing another connection, so that a few sources cannot keep users out.
func (g *gate) admit(conn net.Conn) (_ *ticket, admitted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &ticket{gate: g, conn: conn, source: sourceOf(conn)}
	if len(g.open[t.source]) >= g.maxPerSource {
		return nil, false
	}
	if g.all >= g.max {
		evicted := g.chooseToEvict(t.source)
		if evicted == nil {
			return nil, false
		}
		_ = evicted.conn.Close()
		evicted.leave()
	}
	limiter, known := g.rates.Get(t.source)
	if !known {
		limiter = rate.NewLimiter(newPerSecond, newAtOnce)
		g.rates.Add(t.source, limiter)
	}
	g.all++
	g.open[t.source] = append(g.open[t.source], t)
	t.rate, t.silent = limiter.(*rate.Limiter), g.silent.PushBack(t)
	return t, true
}

// chooseToEvict returns the oldest silent connection, or else the newest of the source that has the most. It returns
// nil if the newcomer's source would then have more than that one.
func (g *gate) chooseToEvict(newcomer netip.Prefix) *ticket {
	if oldest := g.silent.Front(); oldest != nil {
		return oldest.Value.(*ticket)
	}
	most := slices.MaxFunc(slices.Collect(maps.Values(g.open)), func(a, b []*ticket) int { return len(a) - len(b) })
	if len(most) <= len(g.open[newcomer])+1 {
		return nil
	}
	return most[len(most)-1]
}

func sourceOf(conn net.Conn) netip.Prefix {
	const ipv6Host = 64
	remote, _ := netip.ParseAddrPort(conn.RemoteAddr().String()) // All that have no IP address are one source.
	address := remote.Addr().Unmap()
	source, _ := address.Prefix(min(address.BitLen(), ipv6Host))
	return source
}

// proceed is for a connection that has spoken. It waits for the source's turn, and is false if that comes too late.
func (t *ticket) proceed(ctx context.Context, deadline time.Time) bool {
	t.gate.mu.Lock()
	t.gate.silent.Remove(t.silent)
	t.gate.mu.Unlock()
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	return t.rate.Wait(ctx) == nil
}

func (t *ticket) release() {
	t.gate.mu.Lock()
	defer t.gate.mu.Unlock()
	t.leave()
}

// leave needs the gate's lock.
func (t *ticket) leave() {
	if t.released {
		return
	}
	g := t.gate
	t.released = true
	g.silent.Remove(t.silent)
	g.all--
	g.open[t.source] = slices.DeleteFunc(g.open[t.source], func(other *ticket) bool { return other == t })
	if len(g.open[t.source]) == 0 {
		delete(g.open, t.source)
	}
}
