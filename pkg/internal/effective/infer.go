package effective

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/workload"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const (
	// A container's start is stamped by its node's clock and a write by the server's, both in whole seconds.
	// Wrongly current is the worse error, so it has the wider margin.
	clearlyBefore = 2 * time.Second
	clearlyAfter  = time.Minute

	// The forms of [record.Config.Holds].
	contentMark = "content:"
	versionMark = "version:"
	differsFrom = "not:"
)

// mark identifies a slot's content. It is never for a Secret's, which could be guessed from it.
func mark(at slot, held content) string {
	return contentMark + digest(fmt.Sprint(at.target, held.set), held.text)
}

// mark identifies what the slot should hold.
func (v value) mark() string {
	if !v.isSecret() {
		return mark(v.slot, v.want)
	}
	var versions []string
	for _, r := range v.origins() {
		versions = append(versions, r.version())
	}
	return versionMark + digest(versions...)
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// infer gives the verdict on a value that could not be seen, as far as the last record and the API settle it.
func (s *containerView) infer(v value, unobserved error) finding {
	_, missing := v.missingKey()
	switch verdict := s.inferVerdict(v); {
	case v.uncertainty() != "":
		return unknown(v, unobserved.Error())
	case missing, verdict == record.Stale && v.via != record.ViaVolume: // A volume may have caught up, or not.
		return s.inferredStale(v)
	case verdict == record.Current && s.mayBeCached(v):
		return unknown(v, cachedByKubelet)
	case verdict == record.Current && s.startedWith(v.emptiedBy, v.via):
		return s.current(v, record.Inferred)
	}
	return unknown(v, unobserved.Error())
}

func (s *containerView) inferVerdict(v value) record.Verdict {
	if verdict := s.verdictFromRecord(v); verdict != record.Unknown {
		return verdict
	}
	return s.verdictFromTimestamps(v)
}

// verdictFromRecord goes by what the last record says that this very run of the container holds. It needs no clock.
func (s *containerView) verdictFromRecord(v value) record.Verdict {
	recorded, listed := s.recorded[v.slot]
	holds, old := recorded.Holds, s.previous[v.slot]
	switch unchanged := old.want == v.want; {
	case !listed && s.recorded != nil && !v.want.set && unchanged:
		return record.Current // It was never there.
	case holds == "":
		return record.Unknown
	case holds == v.mark(), holds == old.mark() && unchanged:
		return record.Current
	case holds == differsFrom+v.mark(), holds == differsFrom+old.mark() && unchanged, holds == old.mark():
		return record.Stale
	case strings.HasPrefix(holds, contentMark) && !v.isSecret():
		return record.Stale
	}
	return record.Unknown
}

// verdictFromTimestamps goes by the times of the container's start and of the writes. A write after the start proves nothing by
// itself: it may have changed another key, or changed this one back.
func (s *containerView) verdictFromTimestamps(v value) record.Verdict {
	switch {
	case s.startedWith(v.reads, v.via):
		return record.Current
	case !s.startedWithPrevious(v):
		return record.Unknown
	case s.previous[v.slot].want == v.want:
		return record.Current
	case s.startedBeforeChange(v):
		return record.Stale
	}
	return record.Unknown
}

// startedWith reports whether the container surely started with the keys as they are now.
func (s *containerView) startedWith(reads []read, via record.Via) bool {
	created, started := s.pod.CreationTimestamp.Time, workload.StartedAt(s.status)
	return !slices.ContainsFunc(reads, func(r read) bool {
		written := r.written(r.key)
		if written.IsZero() {
			// An optional source that is absent gave nothing, unless it is known to have been there.
			return r.object != nil || r.fault() != "" || r.former[r.key]
		}
		// The container had to wait for a source that it requires, so it has the first version at least.
		original := written.Equal(r.object.GetCreationTimestamp().Time) && !r.optional && !s.changedNow(r)
		after := created.After(written) || original && (!created.Before(written) || started.After(written))
		// A subPath can stay old across a restart of the container.
		return !after && (via != record.ViaEnv || started.Sub(written) < clearlyAfter)
	})
}

// startedWithPrevious reports whether the container started no earlier than the version that this run replaced.
func (s *containerView) startedWithPrevious(v value) bool {
	if s.recorded[v.slot].Verdict == record.Stale {
		return false
	}
	replaced := false
	for _, r := range v.reads {
		old := read{source: s.before.get(r.ref), key: r.key, optional: r.optional}
		written := old.written(r.key)
		switch {
		case old.source == r.source && s.startedWith([]read{r}, v.via):
		case old.source == r.source || written.IsZero():
			return false
		case !s.pod.CreationTimestamp.Time.Before(written), v.via == record.ViaEnv && workload.StartedAt(s.status).Sub(written) >= clearlyAfter:
			replaced = true
		default:
			return false
		}
	}
	return replaced
}

// startedBeforeChange reports whether the container started before this run changed one of the value's keys.
func (s *containerView) startedBeforeChange(v value) bool {
	return s.recorded != nil || slices.ContainsFunc(v.reads, func(r read) bool {
		written := r.written(r.key)
		return s.changedNow(r) && s.pod.CreationTimestamp.Time.Before(written) && written.Sub(workload.StartedAt(s.status)) >= clearlyBefore
	})
}

// changedNow reports whether this run changed a key.
func (s *containerView) changedNow(r read) bool {
	return s.before.get(r.ref).file(r.key) != r.file(r.key)
}

// inferredStale says what the container holds only where that is known.
func (s *containerView) inferredStale(v value) finding {
	old, recorded := s.previous[v.slot], s.recorded[v.slot]
	f := s.stale(v, v.filled(nil, content{}), old.filled(nil, content{}), record.Inferred)
	if !v.fromInit && !blamesCache(f.Config) {
		f.Reason += ", and the container started before the change"
	}
	if recorded.Holds == old.mark() || recorded.Holds == "" && old.want != v.want {
		return f
	}
	f.Expected, _ = displayValues(v.filled(nil, content{}), content{}, v.isSecret(), s.Secrets)
	f.Found, f.Holds = olderValue, differsFrom+v.mark()
	if v.isSecret() {
		f.Found = manifest.Mask
	} else if strings.HasPrefix(recorded.Holds, contentMark) {
		f.Holds = recorded.Holds
	}
	if recorded.Verdict == record.Stale {
		f.Found = recorded.Found
	}
	return f
}
