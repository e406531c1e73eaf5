package servers

import (
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// giveMemoryBack keeps a server that is idle most of the time close to its live heap, which Go
// would let double. A busy one pays at most one more collection every ten seconds, far less than for a low GOGC.
func giveMemoryBack() {
	const worthCollecting = 4 << 20
	allocated, collected := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}, uint64(0)
	for range time.Tick(10 * time.Second) {
		if metrics.Read(allocated); allocated[0].Value.Uint64()-collected > worthCollecting {
			collected = allocated[0].Value.Uint64()
			debug.FreeOSMemory()
		}
	}
}
