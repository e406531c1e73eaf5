package servers

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// releaseUnusedMemory keeps a mostly idle server close to its live heap, which Go would otherwise let double.
// A busy server pays at most one more collection every ten seconds, which costs far less than a low GOGC.
func releaseUnusedMemory() {
	const worthCollecting = 4 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	var atLastCollection uint64
	for range time.Tick(10 * time.Second) {
		metrics.Read(sample)
		allocated := sample[0].Value.Uint64()
		if allocated-atLastCollection > worthCollecting {
			atLastCollection = allocated
			debug.FreeOSMemory()
		}
	}
}
