package plan

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/changeset"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest/manifesttest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

const ourManager = "kz/cafe"

// managed writes one entry of managed fields. The manager is a name, with " Apply" after it for an apply.
func managed(manager, fields string) string {
	name, _, isApply := strings.Cut(manager, " Apply")
	return fmt.Sprintf("{manager: %s, operation: %s, fieldsType: FieldsV1, fieldsV1: {%s}}",
		name, map[bool]string{true: "Apply", false: "Update"}[isApply], fields)
}

func written(entry *changeset.Entry, fields []foreignField) (paths []string) {
	for _, own := range byManager(entry, fields) {
		paths = append(paths, own...)
	}
	return paths
}

func TestConflictsAndKeptFields(t *testing.T) {
	const (
		size   = `"f:size": {}`
		wheels = `"f:wheels": {'k:{"name":"front"}': {".": {}, "f:name": {}, "f:size": {}}}`
	)
	for name, test := range map[string]struct {
		last, desired, live string
		// manager owns fields of the spec, and the release owns ours.
		manager, fields, ours string
		force                 bool
		conflicts, kept       []string
	}{
		"a foreign value is overwritten": {last: "size: 1", desired: "size: 1", live: "size: 2", manager: "tuner", fields: size, conflicts: []string{"spec.size"}},
		"a foreign value is blanked":     {last: `size: ""`, desired: `size: ""`, live: "size: 2", manager: "tuner", fields: size, conflicts: []string{"spec.size"}},
		"a foreign value is removed":     {last: "size: 1", live: "size: 2", manager: "tuner", fields: size, conflicts: []string{"spec.size"}},
		"somebody has left a null":       {last: "size: 1", desired: "size: 1", live: "size: null", manager: "tuner", fields: size},
		"the overlay comes to agree":     {last: "size: 1", desired: "size: 2", live: "size: 2", manager: "tuner", fields: size},
		"a shared value changes":         {last: "size: 2", desired: "size: 3", live: "size: 2", manager: "tuner", fields: size},
		"it is only spelled differently": {last: "size: 0.5", desired: "size: 1", live: "size: 500m", manager: "tuner", fields: size, ours: size},
		"an operator drops a zero value from a list": {
			last: "mounts: [{path: a, readOnly: false}]", desired: "mounts: [{path: b, readOnly: false}]", live: "mounts: [{path: a, limits: {}}]",
			manager: "operator", fields: `"f:mounts": {}`,
		},
		"somebody drops another value from a list": {
			last: "mounts: [{path: a, readOnly: true}]", desired: "mounts: [{path: a, readOnly: true}]", live: "mounts: [{path: a}]",
			manager: "tuner", fields: `"f:mounts": {}`, conflicts: []string{"spec.mounts"},
		},
		"somebody adds a zero to a list": {
			last: "pools: [{zone: a}]", desired: "pools: [{zone: a}]", live: "pools: [{zone: a, size: 0}]",
			manager: "tuner", fields: `"f:pools": {}`, conflicts: []string{"spec.pools"},
		},
		"kubectl apply set it": {desired: "size: 1", live: "size: 2", manager: "kubectl Apply", fields: size},

		"a controller shares a removed field": {last: "size: 2", live: "size: 2", manager: "tuner", fields: size, force: true, kept: []string{"spec.size"}},
		"a person shares a removed field":     {last: "size: 2", live: "size: 2", manager: "kubectl-edit", fields: size},
		"a block goes around a foreign field": {
			last: "tls: {mode: a}", live: "tls: {mode: a, ca: b}", manager: "filler", fields: `"f:tls": {"f:ca": {}}`, conflicts: []string{"spec.tls.ca"},
		},
		"an atomic map loses only the overlay's key": {
			last: "match: {a: x, b: x}", desired: "match: {a: x}", live: "match: {a: x, b: x, c: x}", manager: "shifter", fields: `"f:match": {}`,
		},
		"an atomic map goes with a foreign key": {
			last: "match: {a: x}", live: "match: {a: x, c: x}", manager: "shifter", fields: `"f:match": {}`, ours: `"f:match": {}`, conflicts: []string{"spec.match.c"},
		},
		"a key does not keep a changed item": {
			last: "wheels: [{name: front, size: 1}]", desired: "wheels: []", live: "wheels: [{name: front, size: 2}]", manager: "tuner Apply", fields: wheels,
			conflicts: []string{"spec.wheels[front].size"},
		},
		"half of a changed block does not stay": {
			last: "probe: {path: a, port: 1}", live: "probe: {path: b, port: 1}", manager: "tuner Apply", fields: `"f:probe": {"f:path": {}, "f:port": {}}`,
			conflicts: []string{"spec.probe.path"},
		},
		"a name does not keep an item": {
			last: "wheels: [{name: front, size: 1}]", live: "wheels: [{name: front, size: 1}]", manager: "maker",
			fields: `"f:wheels": {'k:{"name":"front"}': {".": {}, "f:name": {}}}`, ours: wheels + `, "f:zip": {"f:code": {}}`,
		},
		"a controller only made the map": {last: "tls: {mode: a}", live: "tls: {mode: a}", manager: "maker", fields: `"f:tls": {}`, ours: `"f:tls": {"f:mode": {}}`},
		"a controller's item in a declared list": {
			last: "wheels: []", desired: "wheels: []", live: "wheels: [{name: front, size: 2}]", manager: "fitter Apply", fields: wheels,
			kept: []string{"spec.wheels[front].name", "spec.wheels[front].size"},
		},
		"the same, when forced": {
			last: "wheels: []", desired: "wheels: []", live: "wheels: [{name: front, size: 2}]", manager: "fitter Apply", fields: wheels, force: true,
			conflicts: []string{"spec.wheels[front].name", "spec.wheels[front].size"},
		},
		"a new null": {desired: "size: null", live: "size: 2", manager: "tuner", fields: size, conflicts: []string{"spec.size"}},
	} {
		t.Run(name, func(t *testing.T) {
			const cart = "{apiVersion: kz.test/v1, kind: Cart, metadata: {%s}, spec: {%s}}"
			owners := "managedFields: [" + managed(test.manager, `"f:spec": {`+test.fields+"}") + ", " +
				managed(ourManager+" Apply", `"f:spec": {`+test.ours+"}") + "]"
			entry := &changeset.Entry{
				Desired: manifesttest.Object(t, fmt.Sprintf(cart, "", test.desired)), Live: manifesttest.Object(t, fmt.Sprintf(cart, owners, test.live)),
				Patch: &changeset.Patch{Last: manifesttest.Object(t, fmt.Sprintf(cart, "", test.last)).Object},
			}
			entry.Ref = manifest.RefOf(entry.Desired)
			kept := keptFields(entry, ourManager, test.force)
			for _, field := range kept {
				entry.Patch.Keep = append(entry.Patch.Keep, field.path)
			}
			if got := written(entry, kept); !slices.Equal(got, test.kept) {
				t.Errorf("kept %q, want %q", got, test.kept)
			}
			if got := written(entry, conflicts(entry, entry.Patch, entry.Merged(entry.Live), ourManager)); !slices.Equal(got, test.conflicts) {
				t.Errorf("the conflicts are %q, want %q", got, test.conflicts)
			}
		})
	}
}

func TestTakeOver(t *testing.T) {
	const (
		annotation = `annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"old": "MQ=="}}'}, `
		keyA       = `"f:data": {"f:a": {}}`
		dropped    = ".metadata.annotations.kubectl.kubernetes.io/last-applied-configuration"
	)
	type handover struct{ displaced, dropped, lastKeys string }
	for name, test := range map[string]struct {
		kind, metadata string
		owners         []string
		want           *handover
	}{
		"the release's own":  {"ConfigMap", "", []string{managed(ourManager+" Apply", keyA), managed("kubectl-edit", keyA)}, nil},
		"only created":       {"ConfigMap", "", []string{managed("kubectl-create", keyA)}, nil},
		"a shared Namespace": {"Namespace", annotation, []string{managed("kubectl-client-side-apply", keyA), managed("kz/bar Apply", keyA)}, nil},
		"created, then applied": {
			"ConfigMap", annotation, []string{managed("kubectl-create", keyA), managed("kubectl-client-side-apply", keyA), managed("tuner", keyA)},
			&handover{"kubectl-create kubectl-client-side-apply", dropped, "old"},
		},
		"without managed fields": {"ConfigMap", annotation, nil, &handover{"", dropped, "old"}},
		"stringData, server-side": {
			"Secret", "", []string{managed("kubectl Apply", `"f:stringData": {"f:a": {}}`)}, &handover{"kubectl", dropped, "a"},
		},
		"another release's": {"ConfigMap", "", []string{managed("kz/bar Apply", keyA)}, &handover{displaced: "kz/bar"}},
		"Argo CD's": {
			"ConfigMap", "", []string{managed("argocd-controller Apply", keyA)},
			&handover{"argocd-controller", ".metadata.labels.argocd.argoproj.io/instance .metadata.annotations.argocd.argoproj.io/tracking-id", ""},
		},
		"after a killed patch": {"ConfigMap", "", []string{managed(ourManager, keyA)}, &handover{}},
	} {
		t.Run(name, func(t *testing.T) {
			live := manifesttest.Object(t, fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {%smanagedFields: [%s]}, data: {a: MQ==, b: MQ==}}",
				test.kind, test.metadata, strings.Join(test.owners, ", ")))
			var got *handover
			if patch := takeOver(&changeset.Entry{Ref: manifest.RefOf(live), Live: live, Desired: manifesttest.Object(t, "{}")}, "cafe"); patch != nil {
				got = &handover{}
				add := func(to *string, word string) { *to = strings.TrimSpace(*to + " " + word) }
				for _, owner := range patch.Displaced {
					add(&got.displaced, owner.Manager)
				}
				for _, path := range patch.Drop {
					add(&got.dropped, path.String())
				}
				for key := range manifest.MapAt(patch.Last, "data") {
					add(&got.lastKeys, key)
				}
			}
			if !reflect.DeepEqual(got, test.want) {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestOnlySetsValues(t *testing.T) {
	for name, test := range map[string]struct {
		live, desired, applied string
		want                   bool
	}{
		"a value changes":       {"a: 1, b: 2", "a: 3", "a: 3, b: 2", true},
		"an item is added":      {"a: [1]", "a: [1, 2]", "a: [1, 2]", true},
		"a null finds nothing":  {"a: 1", "a: 2, b: null", "a: 2", true},
		"a key goes":            {"a: {b: 1, c: 1}", "a: {b: 1}", "a: {b: 1}", false},
		"an item goes":          {"a: [1, 2]", "a: [1]", "a: [1]", false},
		"a block becomes null":  {"a: {b: 1}", "a: {}", "a: null", false},
		"a null leaves a value": {"a: 1", "a: null", "a: 1", false},
		"the account stays":     {"serviceAccountName: a", "", "serviceAccountName: a", false},
	} {
		t.Run(name, func(t *testing.T) {
			const pod = "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {%s}}"
			entry := &changeset.Entry{Live: manifesttest.Object(t, fmt.Sprintf(pod, test.live)), Desired: manifesttest.Object(t, fmt.Sprintf(pod, test.desired))}
			if got := onlySetsValues(entry, manifesttest.Object(t, fmt.Sprintf(pod, test.applied))); got != test.want {
				t.Errorf("got %t", got)
			}
		})
	}
}

func TestImmutableFields(t *testing.T) {
	invalid := func(causes ...*field.Error) error { return apierrors.NewInvalid(manifest.Service, "web", causes) }
	spec := field.NewPath("spec")
	for name, test := range map[string]struct {
		err  error
		want []string
	}{
		"no error":      {},
		"a selector":    {invalid(field.Invalid(spec.Child("selector"), "x", "field is immutable")), []string{"spec.selector"}},
		"a cluster IP":  {invalid(field.Invalid(spec.Child("clusterIPs").Index(0), "x", "may not change once set")), []string{"spec.clusterIPs[0]"}},
		"a StatefulSet": {invalid(field.Forbidden(spec, "updates to statefulset spec for fields other than 'replicas' are forbidden")), []string{"spec"}},
		"twice, beside another fault": {
			invalid(field.Forbidden(spec, "is immutable"), field.Required(spec.Child("ports"), ""), field.Forbidden(spec, "cannot be changed")), []string{"spec"},
		},
		"a wrong value":     {err: invalid(field.Invalid(spec.Child("port"), 70000, "must be between 1 and 65535"))},
		"a webhook's words": {err: apierrors.NewForbidden(schema.GroupResource{}, "web", errors.New("the image is immutable"))},
	} {
		t.Run(name, func(t *testing.T) {
			if got := immutableFields(test.err); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestNeededBy(t *testing.T) {
	entry := func(action record.Action, text string) *changeset.Entry {
		object := manifesttest.Object(t, text)
		entry := &changeset.Entry{Ref: manifest.RefOf(object), Desired: object, Result: object, Action: action, Write: true}
		entry.Resource.Group, entry.Resource.Resource = entry.Ref.Group, strings.ToLower(entry.Ref.Kind)+"s"
		if action != record.Create {
			entry.Live = object
		}
		return entry
	}
	const (
		crd        = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: carts.kz.test}}"
		cart       = "{apiVersion: kz.test/v1, kind: Cart, metadata: {name: red}, spec: {target: web}}"
		account    = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: red}}"
		deployment = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {serviceAccountName: red}}}}"
		noAccount  = `serviceaccount "red" not found`
		denied     = `admission webhook "a.kz.test" denied the request: web not found`
	)
	for name, test := range map[string]struct {
		subject, refusal string
		others           []*changeset.Entry
		circular         bool
		first, inApply   string
	}{
		"accepted":                     {subject: deployment, others: []*changeset.Entry{entry(record.Create, account)}},
		"accepted by a CRD's old form": {subject: cart, others: []*changeset.Entry{entry(record.Update, crd)}, first: "CustomResourceDefinition/carts.kz.test"},
		"a new account":                {subject: deployment, refusal: noAccount, others: []*changeset.Entry{entry(record.Create, account)}, first: "ServiceAccount/red"},
		"each needs the other":         {subject: deployment, refusal: noAccount, others: []*changeset.Entry{entry(record.Create, account)}, circular: true},
		"a workload":                   {subject: cart, refusal: denied, others: []*changeset.Entry{entry(record.Create, deployment)}, inApply: "Deployment/web"},
		"a running operator":           {subject: deployment, refusal: noAccount, others: []*changeset.Entry{entry(record.Create, cart)}, first: "Cart/red"},
		"an operator of this change": {
			subject: deployment, refusal: noAccount, others: []*changeset.Entry{entry(record.Create, cart), entry(record.Create, crd)}, inApply: "Cart/red",
		},
		"a missing permission": {subject: cart, refusal: `cannot patch resource "carts" in API group "kz.test"`, others: []*changeset.Entry{entry(record.Update, crd)}},
	} {
		t.Run(name, func(t *testing.T) {
			resp := response{entry: entry(record.Create, test.subject)}
			if test.refusal != "" {
				resp.err = apierrors.NewForbidden(schema.GroupResource{Resource: "things"}, "it", errors.New(test.refusal))
			}
			if test.circular {
				test.others[0].Needs = []*changeset.Entry{resp.entry}
			}
			first, inApply := findPrerequisites(append(test.others, resp.entry)).neededBy(resp)
			if first, inApply := strings.Join(changeset.Names(first), " "), strings.Join(changeset.Names(inApply), " "); first != test.first || inApply != test.inApply {
				t.Errorf("first %q and in the apply %q, want %q and %q", first, inApply, test.first, test.inApply)
			}
		})
	}
}

func TestARefusedPatchDoesNotQuoteTheObject(t *testing.T) {
	err := apierrors.NewInvalid(schema.GroupKind{}, "", field.ErrorList{
		field.Invalid(field.NewPath("patch"), `{"data":{"pin":"4711": "}}`, `strict decoding error: unknown field "dta"`),
	})
	if got, want := causeOf(err), `strict decoding error: unknown field "dta"`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
