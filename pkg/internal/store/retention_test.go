package store

import (
	"slices"
	"strconv"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

func TestRetentionKeepsTheNewestAndTheLastTwoGoodRevisions(t *testing.T) {
	release := Release{Namespace: "prod", Name: "shop"}
	rapid.Check(t, func(t *rapid.T) {
		outcomes := rapid.SliceOfN(rapid.SampledFrom([]record.Outcome{record.Succeeded, record.Failed, record.Running}), 1, 25).Draw(t, "runs")
		keep := rapid.IntRange(1, 12).Draw(t, "keep")
		index, good, state := []metav1.ObjectMeta{release.meta(kindState)}, []int(nil), State{Revision: len(outcomes)}
		for i, outcome := range outcomes {
			rec := release.meta(kindRecord, strconv.Itoa(i))
			rec.Labels[revisionLabel], rec.Annotations[outcomeAnnotation] = strconv.Itoa(i+1), string(outcome)
			index = append(index, rec, release.revisionMeta(i+1), release.secretsMeta(i+1))
			if outcome == record.Succeeded {
				good, state.LastGood = append(good, i+1), i+1
			}
		}

		expired := expiredRevisions(index, keep, state)
		for _, meta := range index {
			stays := kindOf(meta) == kindState || revisionOf(meta) > len(outcomes)-keep ||
				slices.Contains(good[max(0, len(good)-2):], revisionOf(meta))
			if expired(meta) == stays {
				t.Fatalf("%s: expired is %v", meta.Name, !stays)
			}
		}
	})
}

func TestLeftoverPartsGoOnceNoWriteCanNeedThem(t *testing.T) {
	written := time.Unix(1e9, 0)
	replaced, live := mustSplit(t, noise(1<<20)), mustSplit(t, noise(1<<20))
	var index []metav1.ObjectMeta
	for _, p := range []part{live[0], live[1], replaced[1]} {
		p.CreationTimestamp = metav1.NewTime(written)
		index = append(index, p.ObjectMeta)
	}
	never := func(metav1.ObjectMeta) bool { return false }
	if got := toDelete(index, never, written.Add(time.Minute)); len(got) != 0 {
		t.Errorf("%s went while its write could be under way", got[0].Name)
	}
	if got := toDelete(index, never, written.Add(2*orphanAge)); len(got) != 1 || got[0].Name != replaced[1].Name {
		t.Errorf("got %v, want only %s", got, replaced[1].Name)
	}
}

func TestTheNewestRecordsOfGCStay(t *testing.T) {
	var index []metav1.ObjectMeta
	for _, second := range []string{"02", "00", "01"} {
		meta := Release{}.meta(kindRecord, second)
		meta.Labels[idLabel], meta.Annotations[startedAnnotation] = second, "2026-01-01T00:00:"+second+"Z"
		index = append(index, meta)
	}
	if got := toDelete(index, expiredRecords(index, 2), time.Time{}); len(got) != 1 || got[0].Name != "kz.record.00" {
		t.Errorf("got %v, want only the oldest", got)
	}
}
