// Package differential holds kz to kubectl apply, on a real API server.
//
// A history is one object whose manifest changes over a few versions, while people and controllers write to it.
// Each history is played twice: with kubectl apply in one namespace, and with kz in another. After each version:
//
//   - the two objects are equal, but for the differences that docs/other-managers.md lists;
//   - without --force-conflicts, kz refuses exactly the objects in which a value of somebody else's is lost;
//   - the write changed exactly what the diff showed.
//
// Half of the histories are shipped with --force-conflicts. The others have no flag, and end at their first conflict.
// Many histories share one ship and one apply. The sample is small; this plays 2,000, from another seed:
//
//	go test ./test/differential -timeout 1h -histories 2000 -seed 1000
//
// History N is the same in every run, so -seed N -histories 1 plays it alone.
package differential
