package readiness

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-kz/kubectl-kz/pkg/internal/manifest"
	"github.com/kubectl-kz/kubectl-kz/pkg/internal/settings"
)

var stateNames = map[State]string{Unobserved: "Unobserved", InProgress: "InProgress", Failed: "Failed", Ready: "Ready", Held: "Held", Unknown: "Unknown"}

// sample is one entry of testdata/statuses.yaml.
type sample struct {
	Want        string            `json:"want"`
	Says        string            `json:"says"`
	Annotations map[string]string `json:"annotations"`
	Spec        map[string]any    `json:"spec"`
	Status      map[string]any    `json:"status"`
	Conditions  []string          `json:"conditions"`
}

var shortCondition = regexp.MustCompile(`^(\w+)(?:=(\w+))?(?: (\w+))?(?: @(\d+))?(?:: (.*))?$`)

func (s sample) object(kind string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{Object: map[string]any{}}
	if s.Spec != nil {
		object.Object["spec"] = s.Spec
	}
	if s.Status != nil {
		object.Object["status"] = s.Status
	}
	var conditions []any
	for _, short := range s.Conditions {
		parts, fields := shortCondition.FindStringSubmatch(short), map[string]any{}
		for i, name := range []string{"type", "status", "reason", "observedGeneration", "message"} {
			if part := parts[i+1]; part != "" && name == "observedGeneration" {
				fields[name] = number(part)
			} else if part != "" {
				fields[name] = part
			}
		}
		conditions = append(conditions, fields)
	}
	if conditions != nil {
		_ = unstructured.SetNestedSlice(object.Object, conditions, "status", "conditions")
	}
	object.SetGroupVersionKind(schema.ParseGroupKind(kind).WithVersion("v1"))
	object.SetName("shop")
	object.SetGeneration(2)
	object.SetAnnotations(s.Annotations)
	return object
}

func (s sample) check(t *testing.T, rules *Rules, kind string) Status {
	t.Helper()
	object := s.object(kind)
	got := rules.For(manifest.RefOf(object)).Status(object)
	if stateNames[got.State] != s.Want || !strings.Contains(got.Detail+got.Unchecked, s.Says) {
		t.Errorf("%s %+v:\ngot %s %q %q", kind, s, stateNames[got.State], got.Detail, got.Unchecked)
	}
	return got
}

// parse keeps whole numbers whole, as the client does.
func parse[T any](t *testing.T, text []byte) (parsed T) {
	t.Helper()
	encoded, err := yaml.YAMLToJSONStrict(text)
	if err == nil {
		err = json.Unmarshal(encoded, &parsed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestBuiltInRulesAndStandardConditions(t *testing.T) {
	text, err := os.ReadFile("testdata/statuses.yaml")
	if err != nil {
		t.Fatal(err)
	}
	rules, reached := NewRules(nil), map[*Rule][]Status{}
	for kind, samples := range parse[map[string][]sample](t, text) {
		rule := rules.For(manifest.NewRef(schema.ParseGroupKind(kind), "", ""))
		for _, s := range samples {
			reached[rule] = append(reached[rule], s.check(t, rules, kind))
		}
	}
	for _, builtIn := range builtInRules() {
		wanted := []Status{{State: Ready}, {State: InProgress}}
		if builtIn.Failed != "" {
			wanted = append(wanted, Status{State: Failed})
		}
		for _, hold := range builtIn.Holds {
			wanted = append(wanted, Status{State: Held, Unchecked: hold.Note})
		}
		for _, want := range wanted {
			if !slices.ContainsFunc(reached[rules.compiled[builtIn]], func(got Status) bool { return got.State == want.State && got.Unchecked == want.Unchecked }) {
				t.Errorf("%v %v: no status is %s %s", builtIn.Groups, builtIn.Kinds, stateNames[want.State], want.Unchecked)
			}
		}
	}
}

func TestOnlyTheRulesInUseAreCompiled(t *testing.T) {
	rules := NewRules(nil)
	for _, kind := range []string{"Deployment.apps", "Queue.example.com", "Certificate.cert-manager.io", "Certificate.cert-manager.io"} {
		rules.For(manifest.NewRef(schema.ParseGroupKind(kind), "prod", "shop"))
	}
	if len(rules.compiled) != 1 {
		t.Errorf("%d rules were compiled, want only the one for Certificate", len(rules.compiled))
	}
}

func TestOwnRule(t *testing.T) {
	rules := NewRules([]settings.Health{{
		Position: manifest.Position{File: "kz.yaml", Line: 2}, Target: settings.Target{Kind: "Rollout"},
		Ready: `object.status.up`, Failed: `object.status.error != ""`,
	}})
	for _, s := range parse[[]sample](t, []byte(`
- {want: Ready, status: {up: true, phase: Degraded}, conditions: [Ready=False @1]}
- {want: Failed, status: {up: true, error: full}}
- {want: InProgress, status: {up: false}, says: "kz.yaml:2: object.status.up is false"}
- {want: InProgress, says: 'it has no field "status"'}
- {want: InProgress, status: {up: "yes"}, says: is of type string}
- {want: Unobserved, status: {up: true, observedGeneration: 1}}
- {want: Held, spec: {suspend: true}}
- {want: Failed, spec: {suspend: true}, status: {error: full}}
`)) {
		s.check(t, rules, "Rollout.argoproj.io")
	}
}

func TestTheMostSpecificOwnRuleCounts(t *testing.T) {
	rules := NewRules([]settings.Health{
		{Target: settings.Target{Name: "spare"}, Skip: true},
		{Target: settings.Target{Group: "apps", Kind: "Deployment"}, Ready: "true"},
	})
	if !rules.For(manifest.NewRef(manifest.Deployment, "prod", "spare")).Skip || rules.For(manifest.NewRef(manifest.Deployment, "prod", "web")).Skip {
		t.Error("a rule for a name must win over a later one for a kind, for that name alone")
	}
	if rule := rules.For(manifest.NewRef(manifest.StatefulSet, "prod", "db")); rule != nil {
		t.Errorf("a built-in kind without a rule got %+v", rule)
	}
}
