// Package rollback works out what a return to an earlier revision ships, and what it cannot undo.
package rollback

import (
	"errors"
	"fmt"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// Axis is the part of a release that a rollback takes back.
type Axis string

// The axes of a rollback.
const (
	Everything Axis = ""
	// Config is ConfigMaps, Secrets and containers' environment.
	Config Axis = "config"
	Image  Axis = "image"
)

// DefaultTarget returns the newest revision before the current one that succeeded and is still stored.
func DefaultTarget(history []*record.Record, stored []int, current, lastGood int) (int, error) {
	good := []int{lastGood}
	for _, rec := range history {
		if rec.Outcome == record.Succeeded {
			good = append(good, rec.Release.Revision)
		}
	}
	good = slices.DeleteFunc(good, func(number int) bool { return number >= current || !slices.Contains(stored, number) })
	if len(good) == 0 {
		return 0, errors.New("no earlier revision that succeeded is stored")
	}
	return slices.Max(good), nil
}

// Manifest returns the objects to ship, and a warning for each that cannot be as it was. It changes neither argument.
func Manifest(current, target []manifest.Object, axis Axis) (objects []manifest.Object, warnings []string) {
	switch axis {
	case Image:
		return earlierImages(current, target)
	case Config:
		return earlierConfig(current, target)
	default:
		return keepClaimSizes(current, target)
	}
}

// Irreversible warns of what the runs after the target revision did that no manifest takes back.
func Irreversible(history []*record.Record, target int) []string {
	var warnings []string
	for _, rec := range history {
		if rec.Release.Revision <= target {
			continue
		}
		for _, object := range rec.Objects {
			if effect := lastingEffect(object); effect != "" && (object.Applied || object.InDoubt) {
				warnings = append(warnings, fmt.Sprintf("%s/%s: revision %d %s", object.Kind, object.Name, rec.Release.Revision, effect))
			}
		}
	}
	return warnings
}

func lastingEffect(object record.Object) string {
	started := object.Action == record.Create || object.Action == record.Replace
	deleted := object.Action == record.Prune || object.Action == record.Replace
	switch object.Kind {
	case manifest.Job.Kind:
		if started {
			return "ran it, and a rollback does not undo what it did"
		}
	case manifest.CronJob.Kind:
		if started || object.Action == record.Update {
			return "changed it, and a rollback does not undo what its Jobs have done since"
		}
	case manifest.Claim.Kind, manifest.Volume.Kind, manifest.Namespace.Kind, manifest.CRD.Kind:
		if deleted {
			return "deleted it, and a rollback does not bring back what it held"
		}
		if object.Kind == manifest.CRD.Kind && object.Action == record.Update {
			return "changed it, and a rollback does not convert the objects that were stored since"
		}
	}
	return ""
}

func byRef(objects []manifest.Object) map[manifest.Ref]manifest.Object {
	index := make(map[manifest.Ref]manifest.Object, len(objects))
	for _, object := range objects {
		index[object.Ref()] = object
	}
	return index
}

func cloned(object manifest.Object) manifest.Object {
	object.Unstructured = object.DeepCopy()
	return object
}
