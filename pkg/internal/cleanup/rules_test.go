package cleanup

import (
	"errors"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/kube"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/record"
)

type objects = []*unstructured.Unstructured

// wantReason checks a rule's answer. An empty want means that the rule must have no objection.
func wantReason(t *testing.T, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("reason is %q, want %q", got, want)
	}
}

func release(owned ...manifest.Owned) map[string]Release {
	return map[string]Release{"cafe": {Owned: owned}}
}

func TestReferenced(t *testing.T) {
	custom := func(namespace, spec string) objects {
		return objects{parse("{apiVersion: brew.test/v1, kind: Brew, metadata: {name: drip, namespace: %q}, spec: %s}", namespace, spec)}
	}
	history := objects{replicaSet(1, 0, oldName), replicaSet(2, 0, "other"), replicaSet(10, 1, newName)}
	revisions := objects{statefulRevision(1, oldName), statefulRevision(2, newName)}
	partitioned := parse("{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: till, namespace: cafe}, status: {currentRevision: till-1}}")
	foreign := replicaSet(1, 0, oldName)
	foreign.SetOwnerReferences(parse("{metadata: {%s}}", ownedBy("argoproj.io/v1alpha1", "Deployment")).GetOwnerReferences())
	lastApplied := deployment(newName)
	lastApplied.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": oldName})

	for name, c := range map[string]struct {
		objects objects
		keep    *int
		want    string
	}{
		"nothing names it":             {objects: objects{deployment(newName)}},
		"the workload comes first":     {objects: objects{replicaSet(1, 1, oldName), deployment(oldName)}, want: "used by Deployment/till and 1 more"},
		"an old ReplicaSet":            {objects: history, want: "roll back to ReplicaSet/till-1"},
		"within the revisions kept":    {objects: history, keep: new(2), want: "ReplicaSet/till-1"},
		"past the revisions kept":      {objects: history, keep: new(1)},
		"an old revision with Pods":    {objects: objects{replicaSet(1, 1, oldName), replicaSet(2, 1, newName)}, keep: new(0), want: "used by"},
		"the newest, scaled to zero":   {objects: objects{replicaSet(1, 0, oldName)}, keep: new(0), want: "used by"},
		"another controller's history": {objects: objects{foreign, replicaSet(2, 1, newName)}, keep: new(0), want: "ReplicaSet/till-1"},
		"an old ControllerRevision":    {objects: revisions, want: "roll back to ControllerRevision/till-1"},
		"a waived ControllerRevision":  {objects: revisions, keep: new(0)},
		"the revision of a partition":  {objects: append(objects{partitioned}, revisions...), keep: new(0), want: "ControllerRevision/till-1"},
		"any field":                    {objects: custom("cafe", "{steps: [{from: "+oldName+"}]}"), want: "used by Brew/drip"},
		"a key":                        {objects: custom("cafe", "{"+oldName+": true}"), want: "Brew/drip"},
		"an argument":                  {objects: custom("cafe", "{run: 'pour --menu=${M:-"+oldName+"}'}"), want: "Brew/drip"},
		"a file's name":                {objects: custom("cafe", "{path: /etc/v1."+oldName+".yaml}"), want: "Brew/drip"},
		"a longer family":              {objects: custom("cafe", "{from: lunch-"+oldName+"}")},
		"another namespace's own":      {objects: custom("bar", "{from: "+oldName+"}")},
		"across namespaces, by field":  {objects: custom("bar", "{name: "+oldName+", sourceNamespace: cafe}"), want: "in namespace bar"},
		"across namespaces, by slash":  {objects: custom("bar", "{from: cafe/"+oldName+"}"), want: "in namespace bar"},
		"a cluster-scoped object":      {objects: custom("", "{from: "+oldName+"}"), want: "Brew/drip"},
		"an object that it owns": {objects: objects{parse("{apiVersion: v1, kind: Service, metadata: {name: till, namespace: cafe, ownerReferences: [%s]}}",
			"{apiVersion: v1, kind: ConfigMap, name: "+oldName+"}")}, want: "would delete Service/till too"},
		"what kubectl last applied":   {objects: objects{lastApplied}},
		"its own content":             {objects: objects{parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: cafe}, data: {me: %[1]s}}", oldName)}},
		"another ConfigMap's content": {objects: objects{parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: index, namespace: cafe}, data: {a: %s}}", oldName)}, want: "named by ConfigMap/index"},
	} {
		t.Run(name, func(t *testing.T) {
			m := orphan(configMapRef(oldName))
			wantReason(t, factsOf(Options{KeepRevisions: c.keep}, []*candidate{m}, c.objects...).referenced(m), c.want)
		})
	}
}

func TestWhyObsolete(t *testing.T) {
	old, current := configMapRef(oldName), configMapRef(newName)
	annotated := deployment("other")
	annotated.SetAnnotations(map[string]string{"note": newName})
	for name, c := range map[string]struct {
		options Options
		objects objects
		want    string
	}{
		"no member in use":          {},
		"--unused":                  {options: Options{Unused: true}, want: "none of its family"},
		"a sibling in use":          {objects: objects{deployment(newName)}, want: "superseded by " + newName},
		"a sibling that is absent":  {objects: objects{deployment("menu-5555555555")}},
		"a sibling only mentioned":  {objects: objects{annotated}},
		"a sibling only in history": {objects: objects{replicaSet(1, 0, newName), replicaSet(2, 1, "other")}},
		"a sibling rendered":        {options: Options{Releases: release(manifest.Owned{Ref: current, Generated: true, Rendered: true})}, want: "superseded by " + newName},
		"no longer rendered":        {options: Options{Releases: release(manifest.Owned{Ref: old, Generated: true})}, want: "release cafe no longer"},
		"left to --prune":           {options: Options{Releases: release(manifest.Owned{Ref: old})}},
	} {
		t.Run(name, func(t *testing.T) {
			candidates := []*candidate{orphan(old), orphan(current)}
			wantReason(t, factsOf(c.options, candidates, c.objects...).whyObsolete(candidates[0]), c.want)
		})
	}
}

func TestClaimed(t *testing.T) {
	const applied = "managedFields: [{manager: kz/cafe, operation: Apply}]"
	known := release(manifest.Owned{Ref: configMapRef(newName), Generated: true, Rendered: true})
	sameName := release(manifest.Owned{Ref: manifest.NewRef(manifest.ConfigMap, "bar", newName), Generated: true, Rendered: true})
	for name, c := range map[string]struct {
		metadata string
		options  Options
		want     string
	}{
		"nobody's":                   {},
		"marked to keep":             {metadata: "annotations: {kubectl-kz/keep: ''}", want: "kubectl-kz/keep"},
		"owned":                      {metadata: ownedBy("apps/v1", "Deployment"), want: "owned by Deployment/till"},
		"Helm's":                     {metadata: "annotations: {meta.helm.sh/release-name: x}", want: "Helm"},
		"with only Helm's label":     {metadata: "labels: {app.kubernetes.io/managed-by: Helm}", want: "Helm"},
		"from an inflated chart":     {metadata: "labels: {app.kubernetes.io/managed-by: Helm}, " + applied, options: Options{Releases: known}},
		"with a finalizer":           {metadata: "finalizers: [brew.test/hold]", want: "brew.test/hold"},
		"a known release's":          {metadata: applied, options: Options{Releases: known}},
		"an unknown release's":       {metadata: applied, want: "may still render it"},
		"a same-named release's":     {metadata: applied, options: Options{Releases: sameName}, want: "may still render it"},
		"in a busy release's family": {options: Options{Releases: map[string]Release{"cafe": {Owned: known["cafe"].Owned, Busy: true}}}, want: "being changed now"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newCandidate(manifest.ConfigMap, parse("{metadata: {name: %s, namespace: cafe, %s}}", oldName, c.metadata))
			wantReason(t, factsOf(c.options, []*candidate{m}).claimed(m), c.want)
		})
	}
}

func TestTooYoung(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		age, minAge time.Duration
		want        string
	}{
		{age: 119 * time.Second, minAge: 2 * time.Minute, want: "only 119s old"},
		{age: 2 * time.Minute, minAge: 2 * time.Minute},
		{age: -time.Hour, minAge: time.Second, want: "only 0s old"},
		{age: -time.Hour},
	} {
		f := facts{now: now, options: Options{MinAge: c.minAge}}
		wantReason(t, f.tooYoung(&candidate{created: now.Add(-c.age)}), c.want)
	}
}

func TestBesideKindsThatCannotBeListed(t *testing.T) {
	forbidden := func(group, kind string, namespaced bool) unlistedKind {
		name := schema.GroupVersionResource{Group: group, Resource: strings.ToLower(kind) + "s"}
		return unlistedKind{
			Resource: kube.Resource{GroupVersionResource: name, Kind: kind, Namespaced: namespaced},
			err:      apierrors.NewForbidden(name.GroupResource(), "", errors.New("no")),
		}
	}
	brews, roasters, accounts := forbidden("brew.test", "Brew", true), forbidden("brew.test", "Roaster", false), forbidden("", "ServiceAccount", true)
	elsewhere, broken := brews, brews
	elsewhere.elsewhere, broken.err = true, errors.New("the conversion webhook is down")
	old, secret := configMapRef(oldName), manifest.NewRef(manifest.Secret, "cafe", oldName)
	shipped := []manifest.Owned{{Ref: old, Generated: true}, {Ref: secret, Generated: true}}
	known := Options{Releases: release(shipped...)}
	pod := func(owner, configMap string) *unstructured.Unstructured {
		return parse("{apiVersion: v1, kind: Pod, metadata: {name: till, namespace: cafe, %s}, spec: %s}", ownedBy("brew.test/v1", owner), podSpec(configMap))
	}
	order := parse("{apiVersion: brew.test/v1, kind: Order, metadata: {name: till, namespace: cafe, %s}}", ownedBy("brew.test/v1", "Brew"))

	for name, c := range map[string]struct {
		unlisted unlistedKind
		ref      manifest.Ref
		options  Options
		objects  objects
		want     string
		asks     bool
	}{
		"a release's ConfigMap": {unlisted: brews, ref: old, options: known},
		"the release has such an object": {
			unlisted: brews, ref: old, want: "release cafe has shipped that kind",
			options: Options{Releases: release(append(shipped, manifest.Owned{Ref: manifest.NewRef(brews.GroupKind(), "cafe", "drip")})...)},
		},
		"the release once had one": {
			unlisted: brews, ref: old, want: "release cafe has shipped that kind",
			options: Options{Releases: map[string]Release{"cafe": {Owned: shipped, CustomKinds: []schema.GroupKind{brews.GroupKind()}}}},
		},
		"one owns a Pod of the family":       {unlisted: brews, ref: old, options: known, objects: objects{pod("Brew", newName)}, want: "one of them owns"},
		"one owns it through another object": {unlisted: brews, ref: old, options: known, objects: objects{pod("Order", newName), order}, want: "one of them owns"},
		"a cluster-scoped one owns it":       {unlisted: roasters, ref: old, options: known, objects: objects{pod("Roaster", newName)}, want: "one of them owns"},
		"one owns a Pod of another family":   {unlisted: brews, ref: old, options: known, objects: objects{pod("Brew", "hours-4444444444")}},
		"the list fails for another reason":  {unlisted: broken, ref: old, options: known, want: "cannot list brews.brew.test"},

		"kubectl's ConfigMap":           {unlisted: brews, ref: old, want: "cannot list brews.brew.test", asks: true},
		"kubectl's, with such an owner": {unlisted: brews, ref: old, objects: objects{pod("Brew", newName)}, want: "one of them owns"},
		"kubectl's, after a yes":        {unlisted: brews, ref: old, options: Options{Confirmed: []manifest.Ref{old}}},
		"a release's Secret":            {unlisted: brews, ref: secret, options: known, want: "--ignore-unseen"},
		"--ignore-unseen":               {unlisted: brews, ref: secret, options: Options{IgnoreUnseen: true}},

		"only in other namespaces":         {unlisted: elsewhere, ref: old},
		"a cluster-scoped kind":            {unlisted: roasters, ref: old},
		"ServiceAccounts, for a Secret":    {unlisted: accounts, ref: secret, want: "serviceaccounts"},
		"ServiceAccounts, for a ConfigMap": {unlisted: accounts, ref: old},
	} {
		t.Run(name, func(t *testing.T) {
			candidates := []*candidate{orphan(c.ref)}
			c.options.Secrets, c.options.Unused = true, true
			f := factsOf(c.options, candidates, c.objects...)
			f.unlisted = []unlistedKind{c.unlisted}
			wantReason(t, f.maybeReferenced(candidates[0]), c.want)
			candidates[0].action, candidates[0].reason = f.decide(candidates[0])
			if question := f.question(candidates); (question != nil) != c.asks {
				t.Errorf("the question is %v", question)
			}
		})
	}
}

func TestOneRuleIsEnoughToKeep(t *testing.T) {
	for want, spoil := range map[string]func(*candidate, *facts){
		"":        func(*candidate, *facts) {},
		"used by": func(m *candidate, f *facts) { f.referrers[m.Ref] = []referrer{{}} },
		"rendered": func(m *candidate, f *facts) {
			f.releases = newInventories(Options{Releases: release(manifest.Owned{Ref: m.Ref, Rendered: true})})
		},
		"by hand":   func(m *candidate, _ *facts) { m.origin = handMade },
		"theirs":    func(m *candidate, _ *facts) { m.claim = "theirs" },
		"--unused":  func(_ *candidate, f *facts) { f.options.Unused = false },
		"--min-age": func(_ *candidate, f *facts) { f.options.MinAge = time.Second },
		"list brews": func(_ *candidate, f *facts) {
			brews := schema.GroupVersionResource{Group: "brew.test", Resource: "brews"}
			f.unlisted = []unlistedKind{{Resource: kube.Resource{GroupVersionResource: brews, Namespaced: true}}}
		},
		"gc again": func(m *candidate, _ *facts) { m.content = nil },
	} {
		m := orphan(configMapRef(oldName))
		f := factsOf(Options{Unused: true}, []*candidate{m})
		spoil(m, f)
		if action, reason := f.decide(m); (action == record.ToDelete) != (want == "") || !strings.Contains(reason, want) {
			t.Errorf("got %s because %q, want the reason %q", action, reason, want)
		}
	}
}

func TestShippedByRecord(t *testing.T) {
	live := func(kind, uid, value, lastWriter string) *unstructured.Unstructured {
		return parse(`{apiVersion: v1, kind: %s, data: {a: %s},
			metadata: {name: %s, namespace: cafe, uid: %s, managedFields: [{manager: %s, operation: Apply}]}}`, kind, value, oldName, uid, lastWriter)
	}
	for _, kind := range []string{"ConfigMap", "Secret"} {
		shipped := live(kind, "first", "dGVh", "kz/cafe")
		releases := newInventories(Options{Secrets: true, Releases: release(manifest.Owned{
			Ref: manifest.RefOf(shipped), UID: "first", Generated: true, LiveDigest: manifest.Digest(shipped),
		})})
		if !releases.shipped(shipped) {
			t.Errorf("an untouched %s is not recognised", kind)
		}
		if releases.shipped(live(kind, "second", "dGVh", "kz/cafe")) {
			t.Errorf("a %s that was made again passes for the shipped one", kind)
		}
		if releases.shipped(live(kind, "first", "cnVt", "kubectl")) {
			t.Errorf("an edited %s passes for the shipped one", kind)
		}
	}
}
