package node

import "time"

// relistEvery is how often the kubelet lists its containers. It learns of a start or an exit only then.
const relistEvery = time.Second

// firstRelist sets the phase of the relists, which has nothing to do with any Pod's start.
var firstRelist = time.Now()

// relistAfter returns the time of the first relist after a moment.
func relistAfter(moment time.Time) time.Time {
	return firstRelist.Add(moment.Sub(firstRelist).Truncate(relistEvery) + relistEvery)
}
