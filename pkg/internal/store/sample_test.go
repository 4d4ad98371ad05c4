package store

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

// The sample is what the first version of kz left in a cluster for one revision. Every later version must find
// and open it, so it never changes.
func TestTheV1SampleOpens(t *testing.T) {
	release := Release{Namespace: "record-sample", Name: "gateway-prod"}

	state, err := openState(t.Context(), release.configMaps(), samplePart(t, release.meta(kindState)))
	check(t, err)
	if state.Revision != 4 || state.LastGood != 4 || state.Outcome != record.Succeeded ||
		!slices.ContainsFunc(state.Owned, func(owned manifest.Owned) bool { return owned.Group == "apps" && owned.Rendered && owned.UID != "" }) {
		t.Errorf("the state is %+v", state)
	}

	meta := release.meta(kindRecord, idKey(state.RecordID))
	meta.Labels[idLabel], meta.Labels[revisionLabel] = idKey(state.RecordID), "4"
	stored, err := openRecord(t.Context(), nil, samplePart(t, meta))
	check(t, err)
	verifier, err := LoadVerifier("testdata/v1.pub")
	check(t, err)
	_, err = verifier.Verify(t.Context(), stored)
	check(t, err)

	public, err := openBundle(t.Context(), release.configMaps(), samplePart(t, release.revisionMeta(4)))
	check(t, err)
	secret, err := openBundle(t.Context(), release.secretsIn(public.SecretsIn[0]), samplePart(t, release.secretsMeta(4)))
	check(t, err)
	revision, err := mergeSecrets(public, []bundle{secret})
	check(t, err)
	hasPassword := func(object manifest.Object) bool {
		return object.Generated && manifest.StringAt(object.Object, "data", "PASSWORD") == "c2FtcGxlLW9ubHktMg=="
	}
	if len(revision.Objects) != 5 || !slices.ContainsFunc(revision.Objects, hasPassword) || len(revision.Settings) == 0 ||
		revision.Source != stored.Record.Source || public.Token != secret.Token {
		t.Errorf("the revision is %+v", revision)
	}
}

// samplePart returns the sample's object that has this name and these labels.
func samplePart(t *testing.T, want metav1.ObjectMeta) part {
	t.Helper()
	text, err := os.ReadFile("testdata/v1-cluster.json")
	check(t, err)
	var list struct {
		Items []struct {
			Metadata         metav1.ObjectMeta
			Data, BinaryData map[string][]byte
		}
	}
	check(t, json.Unmarshal(text, &list))
	for _, item := range list.Items {
		if item.Metadata.Name == want.Name && maps.Equal(item.Metadata.Labels, want.Labels) {
			return part{ObjectMeta: item.Metadata, data: slices.Concat(item.Data[dataKey], item.BinaryData[dataKey])}
		}
	}
	t.Fatalf("the sample has no %s with the labels %v", want.Name, want.Labels)
	return part{}
}
