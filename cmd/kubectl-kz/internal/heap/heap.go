// Package heap lets a small heap grow by 40 MiB between garbage collections, just by being imported. A run would otherwise
// spend a quarter of its time collecting. The same amount adds to its peak memory. GOGC in the environment turns this off.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 40 << 20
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
	runtime.AddCleanup(new(*int), func(sample []metrics.Sample) {
		metrics.Read(sample)
		pace(sample[0].Value.Uint64())
	}, []metrics.Sample{{Name: "/gc/heap/live:bytes"}})
}
