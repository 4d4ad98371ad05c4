package cleanup

import (
	"strings"
	"testing"
	"time"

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

func release(owned ...manifest.Owned) map[string][]manifest.Owned {
	return map[string][]manifest.Owned{"cafe": owned}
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
		"what kubectl last applied":    {objects: objects{lastApplied}},
		"its own content":              {objects: objects{parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: cafe}, data: {me: %[1]s}}", oldName)}},
		"another ConfigMap's content":  {objects: objects{parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: index, namespace: cafe}, data: {a: %s}}", oldName)}, want: "named by ConfigMap/index"},
	} {
		t.Run(name, func(t *testing.T) {
			m := orphan(configMapRef(oldName))
			wantReason(t, factsOf(Options{KeepRevisions: c.keep}, []*member{m}, c.objects...).referenced(m), c.want)
		})
	}
}

func TestSupersession(t *testing.T) {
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
			members := []*member{orphan(old), orphan(current)}
			wantReason(t, factsOf(c.options, members, c.objects...).supersession(members[0]), c.want)
		})
	}
}

func TestSomebodyElses(t *testing.T) {
	const applied = "managedFields: [{manager: kz/cafe, operation: Apply}]"
	known := release(manifest.Owned{Ref: configMapRef(newName), Generated: true, Rendered: true})
	namesake := release(manifest.Owned{Ref: manifest.NewRef(manifest.ConfigMap, "bar", newName), Generated: true, Rendered: true})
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
		"a namesake release's":       {metadata: applied, options: Options{Releases: namesake}, want: "may still render it"},
		"in a busy release's family": {options: Options{Releases: known, Busy: []string{"cafe"}}, want: "being changed now"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMember(manifest.ConfigMap, parse("{metadata: {name: %s, namespace: cafe, %s}}", oldName, c.metadata))
			wantReason(t, factsOf(c.options, []*member{m}).somebodyElses(m), c.want)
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
		wantReason(t, f.tooYoung(&member{created: now.Add(-c.age)}), c.want)
	}
}

func TestWhatCannotBeSeen(t *testing.T) {
	resource := func(group, kind string, namespaced bool) kube.Resource {
		return kube.Resource{GroupVersionResource: schema.GroupVersionResource{Group: group, Resource: strings.ToLower(kind) + "s"}, Kind: kind, Namespaced: namespaced}
	}
	brews, accounts := resource("brew.test", "Brew", true), resource("", "ServiceAccount", true)
	for name, c := range map[string]struct {
		gap    gap
		kind   schema.GroupKind
		ignore bool
		want   string
	}{
		"a custom kind":                    {gap: gap{Resource: brews}, kind: manifest.ConfigMap, want: "cannot list brews.brew.test"},
		"--ignore-unseen":                  {gap: gap{Resource: brews}, kind: manifest.ConfigMap, ignore: true},
		"only in other namespaces":         {gap: gap{Resource: brews, elsewhere: true}, kind: manifest.ConfigMap},
		"a cluster-scoped kind":            {gap: gap{Resource: resource("brew.test", "Roaster", false)}, kind: manifest.ConfigMap},
		"ServiceAccounts, for a Secret":    {gap: gap{Resource: accounts}, kind: manifest.Secret, want: "serviceaccounts"},
		"ServiceAccounts, for a ConfigMap": {gap: gap{Resource: accounts}, kind: manifest.ConfigMap},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFacts(Options{Secrets: true, IgnoreUnseen: c.ignore}, time.Time{}, nil, newReferences(nil), []gap{c.gap})
			wantReason(t, f.perhapsReferenced(orphan(manifest.NewRef(c.kind, "cafe", oldName))), c.want)
		})
	}
}

func TestOneRuleIsEnoughToKeep(t *testing.T) {
	for want, spoil := range map[string]func(*member, *facts){
		"":        func(*member, *facts) {},
		"used by": func(m *member, f *facts) { f.referrers[m.Ref] = []referrer{{}} },
		"rendered": func(m *member, f *facts) {
			f.releases = newLedger(Options{Releases: release(manifest.Owned{Ref: m.Ref, Rendered: true})})
		},
		"by hand":    func(m *member, _ *facts) { m.origin = handMade },
		"theirs":     func(m *member, _ *facts) { m.claim = "theirs" },
		"--unused":   func(_ *member, f *facts) { f.options.Unused = false },
		"--min-age":  func(_ *member, f *facts) { f.options.MinAge = time.Second },
		"list brews": func(m *member, f *facts) { f.unseen[m.Kind] = []string{"brews"} },
		"gc again":   func(m *member, _ *facts) { m.content = nil },
	} {
		m := orphan(configMapRef(oldName))
		f := factsOf(Options{Unused: true}, []*member{m})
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
		releases := newLedger(Options{Secrets: true, Releases: release(manifest.Owned{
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
