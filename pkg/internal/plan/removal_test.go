package plan

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
)

// liveObject makes an object whose UID is its name. The text goes on inside its metadata, which it must close.
func liveObject(apiVersion, kind, name, rest string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	text := fmt.Appendf(nil, "{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, %s}", apiVersion, kind, name, rest)
	if err := yaml.Unmarshal(text, &object.Object); err != nil {
		panic(err)
	}
	return object
}

func TestNotShipped(t *testing.T) {
	managed := liveObject("v1", "ConfigMap", "menu", "managedFields: [{manager: kz/cafe, operation: Apply}]}")
	secret := liveObject("v1", "Secret", "menu", "managedFields: [{manager: kubectl-edit, operation: Update}]}")
	bare := liveObject("v1", "ConfigMap", "menu", "}")
	unmanaged := liveObject("v1", "ConfigMap", "menu", "managedFields: [{manager: kubectl-edit, operation: Update}]}")
	for name, test := range map[string]struct {
		live    *unstructured.Unstructured
		shipped manifest.Owned
		want    string
	}{
		"as shipped":                       {managed, manifest.Owned{UID: "menu", LiveDigest: manifest.Digest(managed)}, ""},
		"written by a killed run":          {managed, manifest.Owned{}, ""},
		"restored with its managers":       {managed, manifest.Owned{UID: "old", LiveDigest: "x"}, ""},
		"every field edited":               {unmanaged, manifest.Owned{UID: "menu", LiveDigest: "x"}, ""},
		"only a name":                      {unmanaged, manifest.Owned{UID: "menu", Bare: true, LiveDigest: manifest.Digest(unmanaged)}, ""},
		"generated, and let go by another": {bare, manifest.Owned{UID: "menu", Generated: true, LiveDigest: manifest.Digest(bare)}, ""},
		"a Secret's only value edited":     {secret, manifest.Owned{UID: "menu", LiveDigest: manifest.Digest(secret)}, ""},
		"a Secret, never written":          {secret, manifest.Owned{UID: "menu"}, "does not manage"},
		"recreated":                        {unmanaged, manifest.Owned{UID: "old", LiveDigest: "x"}, "recreated"},
		"only a name, recreated":           {unmanaged, manifest.Owned{UID: "old", Bare: true}, "recreated"},
		"listed, and never written":        {unmanaged, manifest.Owned{UID: "menu"}, "does not manage"},
		"declared, with no right to edit":  {unmanaged, manifest.Owned{UID: "menu", LiveDigest: manifest.Digest(unmanaged)}, "does not manage"},
	} {
		if got := notShipped(test.live, test.shipped, "cafe"); (got == "") != (test.want == "") || !strings.Contains(got, test.want) {
			t.Errorf("%s: the reason is %q, want %q", name, got, test.want)
		}
	}
}

func TestFindDependants(t *testing.T) {
	type objects = []*unstructured.Unstructured
	const here = "namespace: cafe}"
	ownedBy := func(kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: brew.test/v1, kind: %s, name: %s, uid: %[2]s}], %s", kind, name, here)
	}
	brew := liveObject("brew.test/v1", "Brew", "drip", here)
	order := liveObject("brew.test/v1", "Order", "first", ownedBy("Brew", "drip"))
	secretOf := func(kind, name string) objects {
		return objects{liveObject("v1", "Secret", "key", ownedBy(kind, name))}
	}
	flags := liveObject("v1", "ConfigMap", "flags", here)
	successor := brew.DeepCopy()
	successor.SetUID("second")
	volume := func(policy string) objects {
		return objects{liveObject("v1", "PersistentVolume", "disk", "}, spec: {claimRef: {namespace: cafe, name: data}, persistentVolumeReclaimPolicy: "+policy+"}")}
	}
	claim := liveObject("v1", "PersistentVolumeClaim", "data", here)
	const takesKey = "deleting it would delete Secret/key too"

	for name, test := range map[string]struct {
		staying, candidates, others objects
		want                        map[string]string
	}{
		"no tie":                  {staying: objects{brew}, candidates: objects{flags}},
		"an owner":                {staying: secretOf("Brew", "drip"), candidates: objects{brew, flags}, want: map[string]string{"drip": takesKey}},
		"a recreated owner":       {staying: secretOf("Brew", "drip"), candidates: objects{successor}},
		"an owner's owner":        {staying: secretOf("Order", "first"), candidates: objects{brew}, others: objects{order}, want: map[string]string{"drip": takesKey}},
		"an owner that is gone":   {staying: secretOf("Order", "first"), candidates: objects{brew}},
		"an owner that is hidden": {staying: secretOf("Hidden", "x"), candidates: objects{brew, flags}, want: map[string]string{"drip": "unknown"}},
		"owners in a circle": {
			staying: secretOf("Order", "loop"), candidates: objects{brew}, others: objects{liveObject("brew.test/v1", "Order", "loop", ownedBy("Order", "loop"))},
		},
		"a cluster-scoped owner": {
			staying: secretOf("Roaster", "big"), candidates: objects{liveObject("brew.test/v1", "Roaster", "big", "}")}, want: map[string]string{"big": takesKey},
		},
		"a chain of candidates": {
			staying: secretOf("Order", "first"), candidates: objects{brew, order},
			want: map[string]string{"first": takesKey, "drip": "deleting it would delete Order/first too"},
		},
		"the CRD of an owner": {
			staying: secretOf("Brew", "drip"), others: objects{brew}, want: map[string]string{"brews": takesKey},
			candidates: objects{liveObject("apiextensions.k8s.io/v1", "CustomResourceDefinition", "brews", "}, spec: {group: brew.test, names: {kind: Brew}}")},
		},
		"the account of a token": {
			staying: objects{liveObject("v1", "Secret", "key",
				"annotations: {kubernetes.io/service-account.name: robot}, "+here+", type: kubernetes.io/service-account-token")},
			candidates: objects{liveObject("v1", "ServiceAccount", "robot", here)}, want: map[string]string{"robot": takesKey},
		},
		"the Service of Endpoints": {
			staying: objects{liveObject("v1", "Endpoints", "db", here)}, candidates: objects{liveObject("v1", "Service", "db", here)},
			want: map[string]string{"db": "deleting it would delete Endpoints/db too"},
		},
		"the claim of a volume":          {staying: volume("Delete"), candidates: objects{claim}, want: map[string]string{"data": "deleting it would delete PersistentVolume/disk too"}},
		"the claim of a retained volume": {staying: volume("Retain"), candidates: objects{claim}},
		"what a Pod uses": {
			staying:    objects{liveObject("v1", "Pod", "till", here+", spec: {volumes: [{configMap: {name: flags}}]}")},
			candidates: objects{flags, liveObject("v1", "Namespace", "cafe", "}"), claim},
			want:       map[string]string{"flags": "Pod/till needs it", "cafe": "Pod/till needs it"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			entries := func(all objects) (entries []*changeset.Entry) {
				for _, object := range all {
					entries = append(entries, &changeset.Entry{Ref: manifest.RefOf(object), Live: object})
				}
				return entries
			}
			found, err := findDependants(entries(test.staying), entries(test.candidates), func(ref manifest.Ref) (owner *unstructured.Unstructured, err error) {
				if ref.Kind == "Hidden" {
					err = apierrors.NewForbidden(schema.GroupResource{}, ref.Name, errors.New("no"))
				}
				for _, other := range test.others {
					if manifest.RefOf(other) == ref {
						owner = other
					}
				}
				return owner, err
			})
			got := map[string]string{}
			for entry, by := range found {
				if got[entry.Ref.Name] = by.reason(); by.unreadOwner != nil {
					got[entry.Ref.Name] = "unknown"
				}
			}
			if err != nil || !maps.Equal(got, test.want) {
				t.Errorf("got %q and %v, want %q", got, err, test.want)
			}
		})
	}
}
