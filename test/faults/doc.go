// Package faults ships, rolls back and deletes through a faulty proxy, and checks each time that kz claims no
// false success, deletes nothing that is needed, leaves a true record, and converges on the next ship.
//
// `go test` runs a seeded sample of the trials. -seed picks another sample, and -all runs every trial.
package faults
