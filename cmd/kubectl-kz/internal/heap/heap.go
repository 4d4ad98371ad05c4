// Package heap, when imported, puts off the first garbage collection until the heap has 64 MiB. Most runs end before
// that, and would otherwise spend a quarter of their time collecting. GOGC in the environment turns this off.
package heap

import (
	"os"
	"runtime"
	"runtime/debug"
)

// The heap may always grow to 4 MiB for each 100 percent.
const firstPercent = 1600

//nolint:gochecknoinits // The packages that start after this one allocate enough for a collection before main.
func init() {
	if os.Getenv("GOGC") == "" {
		usual := debug.SetGCPercent(firstPercent)
		// Nothing holds this, so its cleanup runs after the first collection.
		runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	}
}
