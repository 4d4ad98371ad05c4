package order

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
)

// Phase is a part of a change that must be done before the next begins.
type Phase struct {
	Name string
	// Needs are objects of later phases that this one's objects refer to. They are written first, and not waited for.
	Needs   []*changeset.Entry
	Entries []*changeset.Entry
}

// All returns what the phase writes, its own entries first.
func (p Phase) All() []*changeset.Entry { return slices.Concat(p.Entries, p.Needs) }

// Schedule is the order of a change.
type Schedule struct {
	// Main holds the hooks that run first, and then the waves. It is never empty.
	Main []Phase
	// After holds the hooks that run after the config check.
	After []Phase
}

// Unordered returns the schedule that writes everything in one pass.
func Unordered(entries []*changeset.Entry) Schedule {
	return Schedule{Main: []Phase{{Name: waveName(0), Entries: entries}}}
}

// IsOrdered reports whether there is more to the schedule than one pass of plain objects.
func (s Schedule) IsOrdered() bool {
	return len(s.Main)+len(s.After) > 1 || slices.ContainsFunc(s.Main[0].Entries, func(entry *changeset.Entry) bool { return entry.Hook })
}

// slot is a place in the order. Entries in equal slots are written together.
type slot struct {
	timing Timing
	wave   int
	// alone is the name of a hook that runs by itself, after the others of its wave.
	alone string
}

func (s slot) compare(other slot) int {
	return cmp.Or(cmp.Compare(s.timing, other.timing), cmp.Compare(s.wave, other.wave), cmp.Compare(s.alone, other.alone))
}

// Sort puts entries into phases. install is true for the first ship of a release.
func Sort(entries []*changeset.Entry, install bool) Schedule {
	members := map[slot][]*changeset.Entry{}
	for _, entry := range entries {
		for _, slot := range slotsOf(entry, install) {
			members[slot] = append(members[slot], entry)
		}
	}
	slots := slices.SortedFunc(maps.Keys(members), slot.compare)
	if !slices.ContainsFunc(slots, func(s slot) bool { return s.timing != After }) {
		slots = slices.Insert(slots, 0, slot{timing: InWave})
	}

	var schedule Schedule
	references, placed := newReferences(entries), map[*changeset.Entry]bool{}
	for i, slot := range slots {
		phase := Phase{Name: nameOf(slot, slots)}
		for _, entry := range members[slot] {
			// A hook that is both before and after runs twice. Anything else is written once.
			if !placed[entry] || entry.Hook && runsPods(entry) {
				phase.Entries, placed[entry] = append(phase.Entries, entry), true
			}
		}
		if i < len(slots)-1 {
			for _, need := range references.of(phase.Entries) {
				if !placed[need] {
					phase.Needs, placed[need] = append(phase.Needs, need), true
				}
			}
		}
		switch {
		case len(phase.Entries) == 0 && len(schedule.Main) > 0:
		case slot.timing == After:
			schedule.After = append(schedule.After, phase)
		default:
			schedule.Main = append(schedule.Main, phase)
		}
	}
	return schedule
}

func slotsOf(entry *changeset.Entry, install bool) []slot {
	marks := MarksOf(entry.Desired)
	if marks.Hook == "" {
		return []slot{{timing: InWave, wave: marks.Wave}}
	}
	var slots []slot
	for _, timing := range []Timing{Before, InWave, After} {
		if marks.Timing(install)&timing == 0 {
			continue
		}
		place := slot{timing: timing, wave: marks.Wave}
		if marks.oneAtATime && runsPods(entry) {
			place.alone = entry.Ref.Name
		}
		slots = append(slots, place)
	}
	return slots
}

func runsPods(entry *changeset.Entry) bool { return workload.DeclaresPods(entry.Desired) }

func waveName(wave int) string { return fmt.Sprintf("wave %d", wave) }

// nameOf numbers the phases of hooks, where there are several.
func nameOf(place slot, all []slot) string {
	if place.timing == InWave {
		return waveName(place.wave)
	}
	name := map[Timing]string{Before: "hooks before", After: "hooks after"}[place.timing]
	if alike := slices.DeleteFunc(slices.Clone(all), func(s slot) bool { return s.timing != place.timing }); len(alike) > 1 {
		name += fmt.Sprintf(" (%d)", slices.Index(alike, place)+1)
	}
	return name
}
