// Package life plays the long life of two releases in one namespace: ships, failed ships, kills, prunes, rollbacks,
// deletes, lost state and edits by hand, in random order. After each step it compares the cluster with a small model.
//
// `go test` plays a few short lives. -lives and -steps make them more and longer, and -seed picks others.
// The steps come from a seeded generator and are not shrunk, since each try would take as long as a life.
package life
