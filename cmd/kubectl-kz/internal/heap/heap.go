// Package heap paces the garbage collector, just by being imported. A small heap may grow by 40 MiB between collections,
// as a run would otherwise spend a quarter of its time collecting. A large one is held close to what it needs.
// GOGC in the environment turns this off.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 40 << 20
	// A large heap stops doubling at this size. Past it, the heap gets a third more than it needs.
	softLimit = 1100 << 20
	// The runtime treats any smaller heap as one of this size.
	smallest = 4 << 20
)

//nolint:gochecknoinits // The packages that start after this one allocate enough for a collection before main.
func init() {
	if os.Getenv("GOGC") == "" {
		pace(smallest)
	}
}

// pace sets when the next collection starts, and has itself called again after it.
func pace(live uint64) {
	debug.SetGCPercent(int(max(100, 100*headroom/max(live, smallest))))
	if live > softLimit/4 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(max(softLimit, live+live/3)))
	}
	runtime.AddCleanup(new(*int), func(sample []metrics.Sample) {
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
