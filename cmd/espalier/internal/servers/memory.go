package servers

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// releaseUnusedMemory keeps a mostly idle server close to its live heap, which Go would otherwise let double.
// A busy server is left alone until it is quiet again, because its heap is large, and Go collects that often enough.
func releaseUnusedMemory() {
	const worthCollecting, busy = 4 << 20, 32 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastCollection, atLastTick uint64
	for range time.Tick(10 * time.Second) {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		isQuiet := allocated-atLastTick < busy
		atLastTick = allocated
		if isQuiet && allocated-atLastCollection > worthCollecting {
			atLastCollection = allocated
			debug.FreeOSMemory()
		}
	}
}
